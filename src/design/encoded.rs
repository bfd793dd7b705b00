//! A model's features: numbers where they lie in the table, and a code a row for each factor.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, ArrayView2, s};

use crate::data::{Block, DensePart, Element, Factor, Parts, RowSource, Scratch};
use crate::table::{Table, with_cells};
use crate::{Features, Result, SparseRows};

/// Some adjacent features that are numbers.
enum Run {
    /// Adjacent columns of the table's matrix.
    Columns(Range<usize>),
    Imputed {
        at: usize,
        value: f64,
    },
    Computed(Array2<f64>),
}

impl Run {
    fn width(&self) -> usize {
        match self {
            Self::Columns(run) => run.len(),
            Self::Imputed { .. } => 1,
            Self::Computed(values) => values.ncols(),
        }
    }
}

/// A factor times several numbers, as with a spline for each level.
pub struct Spread {
    /// For each row, the place of its first number within the term, or [`Factor::NONE`].
    pub codes: Vec<u32>,
    /// How far after the first each number lies, in rising order.
    pub shifts: Vec<u32>,
    pub values: Array2<f64>,
}

/// Takes the features from first to last.
pub struct Encoder {
    numbers: Numbers,
    factors: Vec<Factor<'static>>,
    spreads: Vec<(usize, Spread)>,
    /// The place among the features of each of the table's sparse columns.
    sparse_places: Vec<Option<u32>>,
    width: usize,
}

impl Encoder {
    pub fn new(table: &Arc<Table>) -> Self {
        Self {
            numbers: Numbers {
                table: table.clone(),
                runs: Vec::new(),
                width: 0,
            },
            factors: Vec::new(),
            spreads: Vec::new(),
            sparse_places: Vec::new(),
            width: 0,
        }
    }

    pub fn push_column(&mut self, at: usize, impute: Option<f64>) {
        if let Some(j) = self.numbers.table.sparse_place(at) {
            (self.sparse_places).resize(self.sparse_places.len().max(j + 1), None);
            self.sparse_places[j] = Some(self.width as u32);
            self.width += 1;
            return;
        }
        match (self.numbers.runs.last_mut(), impute) {
            (_, Some(value)) => self.push(Run::Imputed { at, value }),
            (Some((place, Run::Columns(run))), None)
                if run.end == at && *place + run.len() == self.width =>
            {
                run.end += 1;
                self.numbers.width += 1;
                self.width += 1;
            }
            (_, None) => self.push(Run::Columns(at..at + 1)),
        }
    }

    /// Rows x features.
    pub fn push_computed(&mut self, values: Array2<f64>) {
        self.push(Run::Computed(values));
    }

    fn push(&mut self, run: Run) {
        let width = run.width();
        self.numbers.runs.push((self.width, run));
        self.numbers.width += width;
        self.width += width;
    }

    pub fn push_factor(&mut self, codes: Vec<u32>, times: Option<Vec<f64>>, width: usize) {
        let mut factor = Factor::new(self.width..self.width + width, codes);
        factor.values = times.map(Into::into);
        self.factors.extend((width > 0).then_some(factor));
        self.width += width;
    }

    pub fn push_spread(&mut self, spread: Spread, width: usize) {
        self.spreads.push((self.width, spread));
        self.width += width;
    }

    pub fn finish(self) -> Result<Features<'static>> {
        if self.numbers.width == self.width {
            return Ok(Features::from_source(self.numbers));
        }
        let mut parts = Parts::new(self.numbers.table.rows(), self.width);
        let borrows = self.takes_sparse_columns_as_they_are();
        parts.sparse = if borrows { None } else { self.sparse()? };
        parts.factors = self.factors;
        let numbers = Arc::new(self.numbers);
        let places = numbers
            .runs
            .iter()
            .flat_map(|(place, run)| *place..place + run.width());
        parts.dense = (numbers.width > 0).then(|| DensePart {
            source: numbers.clone() as Arc<dyn RowSource>,
            places: places.collect(),
        });
        Ok(Features::from_source(Encoded::new(numbers, |numbers| {
            let mut parts: Parts<'_> = parts;
            if let Some(own) = numbers.table.sparse.as_ref().filter(|_| borrows) {
                parts.sparse = Some(own.slice(0..parts.rows));
            }
            parts
        })))
    }

    fn takes_sparse_columns_as_they_are(&self) -> bool {
        let stored = self.numbers.table.sparse.as_ref().map(|own| own.shape().1);
        stored == Some(self.width)
            && (self.sparse_places.iter().copied()).eq((0..self.width as u32).map(Some))
    }

    fn sparse(&self) -> Result<Option<SparseRows<'static>>> {
        let place = |j: usize| Some((*self.sparse_places.get(j)?)? as usize);
        let own = (self.numbers.table.sparse.as_ref()).filter(|_| !self.sparse_places.is_empty());
        let own = own.map(|own| own.moved(self.width, place));
        if self.spreads.is_empty() {
            return Ok(own);
        }
        let (mut starts, mut places, mut values) = (vec![0i64], Vec::<u32>::new(), Vec::new());
        for row in 0..self.numbers.table.rows() {
            for (first, spread) in self
                .spreads
                .iter()
                .filter(|s| s.1.codes[row] != Factor::NONE)
            {
                let first = *first as u32 + spread.codes[row];
                places.extend(spread.shifts.iter().map(|shift| first + shift));
                values.extend(spread.values.row(row).iter().copied());
            }
            if let Some(own) = &own {
                own.each(row, |place, value| {
                    places.push(place as u32);
                    values.push(value);
                });
            }
            starts.push(places.len() as i64);
        }
        SparseRows::new(self.width, starts, places, values).map(Some)
    }
}

/// The features that are numbers, side by side.
struct Numbers {
    table: Arc<Table>,
    /// Each with its place among all the features.
    runs: Vec<(usize, Run)>,
    width: usize,
}

impl Numbers {
    /// Writes the rows out: alone, or in their places among `parts`.
    fn write<'s>(
        &self,
        rows: Range<usize>,
        parts: Option<&Parts<'_>>,
        scratch: &'s mut Scratch,
    ) -> Block<'s> {
        // Only what is computed needs more digits than the file has.
        let is_as_read = || {
            let is_plain = |parts: &Parts<'_>| {
                parts.sparse.is_none() && parts.factors.iter().all(|f| f.values.is_none())
            };
            (self.runs.iter()).all(|(_, run)| matches!(run, Run::Columns(_)))
                && parts.is_none_or(is_plain)
        };
        match self.table.matrix.view() {
            Block::F32(x) if is_as_read() => self.write_as(x, rows, parts, scratch, |x| x as f32),
            Block::F32(x) => self.write_as(x, rows, parts, scratch, |x| x),
            Block::F64(x) => self.write_as(x, rows, parts, scratch, |x| x),
        }
    }

    fn write_as<'s, T: Element, Out: Element>(
        &self,
        cells: ArrayView2<'_, T>,
        rows: Range<usize>,
        parts: Option<&Parts<'_>>,
        scratch: &'s mut Scratch,
        narrow: impl Fn(f64) -> Out,
    ) -> Block<'s> {
        let width = parts.map_or(self.width, |parts| parts.columns);
        let written = scratch.array::<Out>((rows.len(), width));
        let all = written.as_slice_mut().unwrap_or_default();
        for (out, index) in all.chunks_exact_mut(width.max(1)).zip(rows) {
            let (row, mut end) = (cells.row(index), 0);
            for (place, run) in &self.runs {
                let start = if parts.is_some() { *place } else { end };
                out[end..start].fill(Out::default());
                end = start + run.width();
                let out = out[start..end].iter_mut();
                let copy = |(out, x): (&mut Out, &T)| *out = narrow((*x).into());
                match run {
                    Run::Columns(run) => match row.as_slice() {
                        Some(row) => out.zip(&row[run.clone()]).for_each(copy),
                        None => out.zip(run.clone().map(|at| &row[at])).for_each(copy),
                    },
                    &Run::Imputed { at, value } => {
                        let cell: f64 = row[at].into();
                        out.for_each(|out| *out = narrow(if cell.is_nan() { value } else { cell }));
                    }
                    Run::Computed(values) => {
                        let values = values.row(index).to_slice().unwrap_or_default();
                        out.zip(values).for_each(|(out, &x)| *out = narrow(x));
                    }
                }
            }
            if let Some(parts) = parts {
                out[end..].fill(Out::default());
                parts.each_scattered(index, |place, value| out[place] = narrow(value));
            }
        }
        Out::block(written.view())
    }
}

impl RowSource for Numbers {
    fn shape(&self) -> (usize, usize) {
        (self.table.rows(), self.width)
    }

    fn read<'s>(&'s self, rows: Range<usize>, scratch: &'s mut Scratch) -> Block<'s> {
        let [(_, Run::Columns(run))] = &self.runs[..] else {
            return self.write(rows, None, scratch);
        };
        let part = s![rows, run.clone()];
        with_cells!(self.table.matrix, |x| Block::of(
            x.slice_move(part),
            scratch
        ))
    }

    fn resident(&self) -> Option<Block<'_>> {
        let [(_, Run::Columns(run))] = &self.runs[..] else {
            return None;
        };
        let part = s![.., run.clone()];
        with_cells!(self.table.matrix, |x| Block::borrowed(x.slice_move(part)))
    }
}

self_cell::self_cell!(
    /// Expands whole rows in one step, where the parts alone would copy the numbers twice.
    struct Encoded {
        owner: Arc<Numbers>,
        #[covariant]
        dependent: Parts,
    }
);

impl RowSource for Encoded {
    fn shape(&self) -> (usize, usize) {
        self.borrow_dependent().shape()
    }

    fn read<'s>(&'s self, rows: Range<usize>, scratch: &'s mut Scratch) -> Block<'s> {
        self.borrow_owner().write(rows, self.parts(), scratch)
    }

    fn parts(&self) -> Option<&Parts<'_>> {
        Some(self.borrow_dependent())
    }
}
