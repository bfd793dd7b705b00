//! A matrix of features, as a source of row blocks that can be read again and again.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, ArrayBase, ArrayView2, Data, Ix2, s};

use super::Generator;
use super::gather::gather;
use super::groups::Groups;
use super::parts::PartsOf;
use crate::base::work::Meter;

/// Rows x columns of `f32` or `f64`, borrowed or owned, and never copied whole.
///
/// Made with `into()` from any two-dimensional ndarray array or view, in any memory order, or
/// from [`SparseRows`](crate::SparseRows). Cloning shares the rows.
#[derive(Clone)]
pub struct Features<'a> {
    pub(crate) source: Arc<dyn RowSource + 'a>,
    /// Counts the reads of these rows, and the work of the backends on them.
    pub(crate) meter: Arc<Meter>,
    /// Those of each fixed effect.
    pub(super) groups: Arc<[Groups]>,
}

/// Where rows come from: an array, a mapped file or a generator.
pub trait RowSource: Send + Sync {
    /// Rows and columns.
    fn shape(&self) -> (usize, usize);

    /// The given rows, borrowed where each is already contiguous, else written to `scratch`.
    fn read<'s>(&'s self, rows: Range<usize>, scratch: &'s mut Scratch) -> Block<'s>;

    /// All the rows, if they can be borrowed as they are. Scattered reads can then look ahead.
    fn resident(&self) -> Option<Block<'_>> {
        None
    }

    /// All the rows in any memory order, even one in which a row is not contiguous.
    fn whole(&self) -> Option<Block<'_>> {
        self.resident()
    }

    /// The recipe of generated rows, which a device can follow in place of an upload.
    fn generator(&self) -> Option<&Generator> {
        None
    }

    /// The rows as they are stored, if some of their zeros are not.
    fn parts(&self) -> Option<&Parts<'_>> {
        None
    }
}

/// Rows as a dense part, a sparse part and factor codes.
pub type Parts<'a> = PartsOf<'a, Arc<dyn RowSource + 'a>>;

/// Consecutive rows. Each row is contiguous, but there may be a gap between rows.
#[derive(Clone, Copy, Debug)]
pub enum Block<'s> {
    F32(ArrayView2<'s, f32>),
    F64(ArrayView2<'s, f64>),
}

/// One thread's reusable room for rows that have to be gathered or generated.
#[derive(Default)]
pub struct Scratch {
    single: Array2<f32>,
    double: Array2<f64>,
}

/// A number type that rows can be stored in.
pub trait Element: Copy + Default + Into<f64> + Send + Sync + 'static {
    fn block(rows: ArrayView2<'_, Self>) -> Block<'_>;
    fn storage(scratch: &mut Scratch) -> &mut Array2<Self>;
    fn gather(from: ArrayView2<'_, Self>, to: &mut Array2<Self>);
}

impl Element for f32 {
    fn block(rows: ArrayView2<'_, Self>) -> Block<'_> {
        Block::F32(rows)
    }

    fn storage(scratch: &mut Scratch) -> &mut Array2<Self> {
        &mut scratch.single
    }

    fn gather(from: ArrayView2<'_, Self>, to: &mut Array2<Self>) {
        gather(from, to);
    }
}

impl Element for f64 {
    fn block(rows: ArrayView2<'_, Self>) -> Block<'_> {
        Block::F64(rows)
    }

    fn storage(scratch: &mut Scratch) -> &mut Array2<Self> {
        &mut scratch.double
    }

    fn gather(from: ArrayView2<'_, Self>, to: &mut Array2<Self>) {
        gather(from, to);
    }
}

impl Scratch {
    /// A row-major array of this shape, with arbitrary contents.
    pub fn array<T: Element>(&mut self, shape: (usize, usize)) -> &mut Array2<T> {
        let array = T::storage(self);
        if array.dim() != shape {
            *array = Array2::default(shape);
        }
        array
    }
}

impl<'s> Block<'s> {
    /// Borrows `rows` if each is contiguous.
    pub fn borrowed<T: Element>(rows: ArrayView2<'s, T>) -> Option<Self> {
        (rows.ncols() <= 1 || rows.strides()[1] == 1).then(|| T::block(rows))
    }

    /// Borrows `rows` if each is contiguous, and gathers them into `scratch` if not.
    pub fn of<T: Element>(rows: ArrayView2<'s, T>, scratch: &'s mut Scratch) -> Self {
        if let Some(block) = Self::borrowed(rows) {
            return block;
        }
        let gathered = scratch.array(rows.dim());
        T::gather(rows, gathered);
        T::block(gathered.view())
    }

    pub fn shape(self) -> (usize, usize) {
        match self {
            Self::F32(rows) => rows.dim(),
            Self::F64(rows) => rows.dim(),
        }
    }

    /// Calls `visit` with the column and the value of each cell of a row.
    #[inline]
    pub fn each_in_row(self, row: usize, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::F32(x) => (x.row(row).iter().enumerate()).for_each(|(j, &x)| visit(j, x.into())),
            Self::F64(x) => (x.row(row).iter().enumerate()).for_each(|(j, &x)| visit(j, x)),
        }
    }

    /// A float64 copy.
    pub fn to_f64(self) -> Array2<f64> {
        match self {
            Self::F32(rows) => rows.mapv(f64::from),
            Self::F64(rows) => rows.to_owned(),
        }
    }
}

impl<S> RowSource for ArrayBase<S, Ix2>
where
    S: Data<Elem: Element> + Send + Sync,
{
    fn shape(&self) -> (usize, usize) {
        self.dim()
    }

    fn read<'s>(&'s self, rows: Range<usize>, scratch: &'s mut Scratch) -> Block<'s> {
        Block::of(self.slice(s![rows, ..]), scratch)
    }

    fn resident(&self) -> Option<Block<'_>> {
        Block::borrowed(self.view())
    }

    fn whole(&self) -> Option<Block<'_>> {
        Some(Element::block(self.view()))
    }
}

impl RowSource for Generator {
    fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns.len())
    }

    fn read<'s>(&'s self, rows: Range<usize>, scratch: &'s mut Scratch) -> Block<'s> {
        let array = scratch.array((rows.len(), self.columns.len()));
        self.fill(rows.start, array.as_slice_mut().unwrap_or_default());
        Block::F32(array.view())
    }

    fn generator(&self) -> Option<&Generator> {
        Some(self)
    }
}

impl<'a, S> From<ArrayBase<S, Ix2>> for Features<'a>
where
    S: Data<Elem: Element> + Send + Sync + 'a,
{
    fn from(array: ArrayBase<S, Ix2>) -> Self {
        Self::from_source(array)
    }
}

impl<'a, S> From<&'a ArrayBase<S, Ix2>> for Features<'a>
where
    S: Data<Elem: Element>,
{
    fn from(array: &'a ArrayBase<S, Ix2>) -> Self {
        Self::from_source(array.view())
    }
}

impl<'a> Features<'a> {
    #[doc(hidden)]
    pub fn from_source(source: impl RowSource + 'a) -> Self {
        Self {
            source: Arc::new(source),
            meter: Arc::default(),
            groups: Arc::default(),
        }
    }

    /// The same rows, counted by `meter`.
    pub(crate) fn metered(&self, meter: &Arc<Meter>) -> Self {
        Self {
            meter: meter.clone(),
            ..self.clone()
        }
    }

    /// The groups of each fixed effect.
    #[doc(hidden)]
    pub fn groups(&self) -> &[Groups] {
        &self.groups
    }

    #[doc(hidden)]
    pub fn with_groups(mut self, groups: impl IntoIterator<Item = Groups>) -> Self {
        self.groups = groups.into_iter().collect();
        self
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.source.shape().0
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.source.shape().1
    }

    /// A float64 copy of all the rows.
    pub(crate) fn to_dense(&self) -> Array2<f64> {
        self.read(0..self.rows(), &mut Scratch::default()).to_f64()
    }

    /// A float64 copy of one row, or `None` past the end.
    pub fn row(&self, index: usize) -> Option<Vec<f64>> {
        let scratch = &mut Scratch::default();
        let row = (index < self.rows()).then(|| self.read(index..index + 1, scratch).to_f64())?;
        Some(row.into_iter().collect())
    }

    pub(crate) fn read<'s>(&'s self, rows: Range<usize>, scratch: &'s mut Scratch) -> Block<'s> {
        self.meter.host_rows.add(rows.len());
        self.source.read(rows, scratch)
    }

    /// The size of one value, as it is stored.
    #[doc(hidden)]
    pub fn value_bytes(&self) -> usize {
        match self.read(0..self.rows().min(1), &mut Scratch::default()) {
            Block::F32(_) => size_of::<f32>(),
            Block::F64(_) => size_of::<f64>(),
        }
    }

    pub(crate) fn resident(&self) -> Option<Block<'_>> {
        self.source.resident()
    }

    #[doc(hidden)]
    pub fn generator(&self) -> Option<&Generator> {
        self.source.generator()
    }
}

impl fmt::Debug for Features<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Features({} x {})", self.rows(), self.columns())
    }
}
