//! The fused pass: prediction, loss and gradient of each tile while it is in the cache.

use std::sync::Mutex;

use fearless_simd::{dispatch, f64x8, prelude::*};
use ndarray::{Array2, ArrayView2, Axis};

use super::bends::Softmax;
use super::lookahead::Lookahead;
use super::narrow::{self, Narrow};
use super::reader::{Blocks, Chosen, Reader};
use super::responses::Responses;
use super::schedule::{Rows, least_rows};
use super::squares::{self, SPAN_LINES, Span};
use super::stored::Stored;
use super::tile::group_of;
use super::{CpuBackend, Record, products, wide};
use crate::backend::{LossSums, Query, Sample, View};
use crate::data::Block;
use crate::math::line::{LANES, Line};
use crate::math::simd::prefetch;

/// From this many columns, a single output is summed without tiles.
const WIDE_COLUMNS: usize = 512;
/// From this many outputs of all the queries, and this many columns, a pass goes by squares.
const MANY_PLANES: (usize, usize) = (8, 64);

/// The sums of several queries. Weights and losses have a line for each, to be added up at the end.
pub struct Sums {
    weight: Vec<Line>,
    loss: Vec<Line>,
    pub gradient: Vec<Line>,
}

/// One thread's share of a pass.
pub struct Pass<'p> {
    walker: Walker<'p>,
    pub terms: Terms<'p>,
}

enum Walker<'p> {
    Tiles(Reader<'p>),
    /// One output, straight from the source: of narrow rows, or else of wide ones.
    Direct(Blocks, Lookahead, Option<Box<Narrow>>),
}

/// The terms of the rows in hand, and the sums of all those so far.
pub struct Terms<'p> {
    backend: &'p CpuBackend<'p>,
    views: &'p [View],
    responses: Vec<Responses>,
    /// The linear predictors, and then the weighted residuals.
    pub eta: Vec<Line>,
    pub record: Option<&'p Record>,
    pub sums: Sums,
}

impl<'p> Pass<'p> {
    pub fn new(backend: &'p CpuBackend<'p>, views: &'p [View], rows: usize) -> Self {
        let (problem, source) = (&backend.problem, &backend.source);
        let columns = problem.features.columns();
        // A short batch would not repay the preparing of its parameters.
        let is_narrow = narrow::COLUMNS.contains(&columns) && rows >= narrow::RUN;
        let is_direct = is_narrow || columns >= WIDE_COLUMNS;
        Self {
            walker: match is_direct && problem.outputs * views.len() == 1 {
                true => Walker::Direct(
                    Blocks::default(),
                    Lookahead::default(),
                    is_narrow.then(Box::default),
                ),
                false => Walker::Tiles(Reader::new(source, rows)),
            },
            terms: Terms::new(backend, views, problem.outputs * views.len() * source.lines),
        }
    }

    /// Adds these rows to the sums. `theta` holds the packed parameters of every query.
    pub fn add(&mut self, theta: &[Line], rows: &Rows<'_>) {
        let (problem, views, terms) = (
            self.terms.backend.problem,
            self.terms.views,
            &mut self.terms,
        );
        let keep = &|rows: &mut _| problem.keep(rows, views);
        match &mut self.walker {
            Walker::Tiles(reader) => reader.walk(rows, keep, &mut |tile| {
                products::predict(tile, theta, &mut terms.eta);
                terms.weigh(tile.rows);
                products::accumulate(tile, &terms.eta, &mut terms.sums.gradient);
            }),
            Walker::Direct(blocks, ahead, Some(narrow)) => {
                narrow.aim(&terms.backend.source, theta);
                blocks.walk(
                    problem.features,
                    rows,
                    keep,
                    &mut |block, chosen| match block {
                        Block::F32(x) => terms.add_narrow(narrow, x, chosen, ahead),
                        Block::F64(x) => terms.add_narrow(narrow, x, chosen, ahead),
                    },
                );
            }
            Walker::Direct(blocks, ahead, None) => {
                blocks.walk(
                    problem.features,
                    rows,
                    keep,
                    &mut |block, chosen| match block {
                        Block::F32(x) => terms.add_wide(theta, x, chosen, ahead),
                        Block::F64(x) => terms.add_wide(theta, x, chosen, ahead),
                    },
                );
            }
        }
    }
}

impl<'p> Terms<'p> {
    pub fn new(backend: &'p CpuBackend<'p>, views: &'p [View], gradient_lines: usize) -> Self {
        let zeros = |lines: usize| vec![Line::default(); lines];
        Self {
            backend,
            views,
            responses: Vec::new(),
            eta: zeros(1),
            record: None,
            sums: Sums {
                weight: zeros(views.len()),
                loss: zeros(views.len()),
                gradient: zeros(gradient_lines),
            },
        }
    }

    /// Like [`Pass::add`], with the parameters and the gradient laid out for squares.
    fn add_squares(&mut self, theta: &[Span], rows: &Rows<'_>, bends: Option<&Softmax<'_, f32>>) {
        let mut tape = bends
            .map(|bends| bends.tape(rows))
            .filter(|tape| tape.is_recording());
        let (backend, views) = (self.backend, self.views);
        let planes = backend.problem.outputs * views.len();
        let mut spans = vec![Span::default(); planes];
        let keep = &|rows: &mut _| backend.problem.keep(rows, views);
        squares::walk::<f64>(&backend.source, rows, keep, &mut |sheet| {
            sheet.predict(theta, &mut spans);
            let groups = 0..sheet.rows.len().div_ceil(LANES);
            self.eta.clear();
            groups.for_each(|group| self.eta.extend(spans.iter().map(|span| span[group])));
            self.weigh(sheet.rows);
            if let Some((bends, tape)) = bends.zip(tape.as_mut()) {
                bends.keep(tape, sheet, &self.eta);
            }
            for (group, residuals) in self.eta.chunks(planes).enumerate() {
                let each = spans.iter_mut().zip(residuals);
                each.for_each(|(span, residual)| span[group] = *residual);
            }
            sheet.accumulate(&spans, self.sums.gradient.as_chunks_mut().0);
        });
        tape.map(|tape| tape.finish());
    }

    fn add_narrow<T: Stored>(
        &mut self,
        narrow: &mut Narrow,
        x: ArrayView2<'_, T>,
        chosen: Chosen<'_>,
        ahead: &Lookahead,
    ) {
        let source = &self.backend.source;
        chosen.runs(x, narrow::RUN, ahead, |rows, _| {
            let run = Chosen { rows, ..chosen };
            dispatch!(source.level, s => narrow.predict(s, x, run, &mut self.eta, ahead));
            if let Some(targets) = self.backend.problem.plain_targets(rows, self.views[0]) {
                self.record.inspect(|record| record.write(rows, &self.eta));
                dispatch!(source.level, s => self.weigh_plain(s, targets, narrow, ahead));
            } else {
                (rows.chunks(LANES)).for_each(|_| narrow.prefetch_group(ahead));
                self.weigh(rows);
            }
            let sums = &mut self.sums.gradient;
            dispatch!(source.level, s => narrow.accumulate(s, source, &self.eta, sums));
        });
    }

    /// [`Self::weigh`] with nothing but targets. In so short a loop, the groups' losses overlap.
    #[inline(always)]
    fn weigh_plain<S: Simd>(
        &mut self,
        simd: S,
        targets: &[[f64; LANES]],
        narrow: &Narrow,
        ahead: &Lookahead,
    ) {
        let (loss, zero) = (self.backend.problem.loss, f64x8::splat(simd, 0.0));
        let mut sum = self.sums.loss[0].load(simd);
        for (y, eta) in targets.iter().zip(self.eta.chunks_exact_mut(1)) {
            narrow.prefetch_group(ahead);
            prefetch(y.as_ptr().addr() + 4 * size_of_val(targets));
            sum += loss.losses(eta, f64x8::load_array_ref(simd, y), zero);
        }
        self.sums.loss[0].store(sum);
        let weight = &mut self.sums.weight[0];
        weight.store(weight.load(simd) + targets.len() as f64);
    }

    fn add_wide<T: Stored>(
        &mut self,
        theta: &[Line],
        x: ArrayView2<'_, T>,
        chosen: Chosen<'_>,
        ahead: &Lookahead,
    ) {
        let source = &self.backend.source;
        chosen.runs(x, LANES, ahead, |rows, _| {
            let group = &group_of(&x, rows, chosen.first);
            self.eta[0] = dispatch!(source.level, s => wide::predict(s, source, group, theta, ahead));
            self.weigh(rows);
            let (residuals, sums) = (&self.eta[0], &mut self.sums.gradient);
            dispatch!(source.level, s => wide::accumulate(s, source, group, residuals, sums, ahead));
        });
    }

    /// Replaces `eta` by weighted residuals, and adds up weights and losses.
    pub fn weigh(&mut self, rows: &[usize]) {
        Responses::gather(&self.backend.problem, rows, View::ALL, &mut self.responses);
        if let Some(record) = self.record {
            record.write(rows, &self.eta);
        }
        dispatch!(self.backend.source.level, simd => self.weigh_with(simd, rows));
    }

    #[inline(always)]
    fn weigh_with<S: Simd>(&mut self, simd: S, rows: &[usize]) {
        let (problem, zero) = (&self.backend.problem, f64x8::splat(simd, 0.0));
        let mut eta = self.eta.chunks_exact_mut(problem.outputs);
        let mut own = Responses::default();
        for (shared, rows) in self.responses.iter().zip(rows.chunks(LANES)) {
            for ((query, &view), eta) in self.views.iter().enumerate().zip(&mut eta) {
                let (group, weight) = if problem.has_own_column(view) {
                    own.observe(problem, rows, view);
                    (&own, own.weight.load(simd))
                } else {
                    (shared, shared.weight_in(simd, view.weights))
                };
                let loss = group.losses(simd, problem.loss, eta);
                // A row that this query leaves out may have overflowed, and 0 times that is NaN.
                let counts = weight.simd_gt(0.0);
                for residual in eta {
                    residual.store(counts.select(residual.load(simd) * weight, zero));
                }
                let (weights, losses) = (&mut self.sums.weight[query], &mut self.sums.loss[query]);
                weights.store(weights.load(simd) + weight);
                losses.store(losses.load(simd) + counts.select(loss * weight, zero));
            }
        }
    }
}

impl CpuBackend<'_> {
    pub(super) fn fused_losses(&self, queries: &[Query], sample: Sample) -> Vec<LossSums> {
        let Some(first) = queries.first() else {
            return Vec::new();
        };
        let views: Vec<View> = queries.iter().map(|query| query.view).collect();
        let rows = Rows::sampled(sample, self.problem.features.rows());
        let is_whole = views == [View::ALL] && sample == Sample::ALL;
        let slot = self.record.as_ref().filter(|_| is_whole);
        let record = slot.map(|_| Record::new(&first.theta, rows.len(), self.take_record()));
        let planes = first.theta.nrows() * queries.len();
        let (sums, gradients) = if let Some(sparse) = &self.sparse {
            sparse.losses(self, (queries, &views), &rows, record.as_ref())
        } else if planes >= MANY_PLANES.0 && self.problem.features.columns() >= MANY_PLANES.1 {
            self.sums_by_squares(queries, &views, &rows, record.as_ref())
        } else {
            let pack = |query: &Query| self.source.pack(&query.theta);
            let theta: Vec<Line> = queries.iter().flat_map(pack).collect();
            let sums = self.recorded_sums(&theta, &views, &rows, record.as_ref());
            let gradients = self.source.unpack(&sums.gradient);
            (sums, gradients)
        };
        if let Some(Ok(mut slot)) = slot.map(Mutex::lock) {
            *slot = record;
        }
        let gradients = gradients.axis_chunks_iter(Axis(0), first.theta.nrows());
        (sums.weight.iter().zip(&sums.loss).zip(gradients))
            .map(|((weight, loss), gradient)| LossSums {
                weight: weight.0.iter().sum(),
                loss: loss.0.iter().sum(),
                gradient: gradient.to_owned(),
            })
            .collect()
    }

    /// The sums, and their gradients one under the other.
    fn sums_by_squares(
        &self,
        queries: &[Query],
        views: &[View],
        rows: &Rows<'_>,
        record: Option<&Record>,
    ) -> (Sums, Array2<f64>) {
        let planes = queries.iter().flat_map(|query| query.theta.outer_iter());
        let bends = match (queries, rows) {
            ([only], &Rows::Sampled(sample, _)) => Softmax::listening(self, (only, sample)),
            _ => None,
        };
        let theta = squares::pack::<f64>(&self.source, &Vec::from_iter(planes));
        let task = |rows: &Rows<'_>| {
            let mut terms = Terms::new(self, views, theta.len() * SPAN_LINES);
            terms.record = record;
            terms.add_squares(&theta, rows, bends.as_ref());
            terms.sums
        };
        let sums = rows.reduce(squares::least_rows(rows.len()), &task, &Sums::merge);
        let gradients = squares::unpack::<f64>(&self.source, sums.gradient.as_chunks().0, 1.0);
        (sums, gradients)
    }

    /// The sums over `rows`, on all threads.
    pub(super) fn fused_sums(&self, theta: &[Line], views: &[View], rows: &Rows<'_>) -> Sums {
        self.recorded_sums(theta, views, rows, None)
    }

    fn recorded_sums(
        &self,
        theta: &[Line],
        views: &[View],
        rows: &Rows<'_>,
        record: Option<&Record>,
    ) -> Sums {
        let task = |rows: &Rows<'_>| {
            let mut pass = Pass::new(self, views, rows.len());
            pass.terms.record = record;
            pass.add(theta, rows);
            pass.terms.sums
        };
        rows.reduce(least_rows(theta.len() * LANES), &task, &Sums::merge)
    }
}

impl Sums {
    pub fn merge(&mut self, other: Self) {
        Line::add_all(&mut self.weight, &other.weight);
        Line::add_all(&mut self.loss, &other.loss);
        Line::add_all(&mut self.gradient, &other.gradient);
    }
}
