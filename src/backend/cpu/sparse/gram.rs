//! Sums of outer products among some parameters, by blocks: the front with itself as a matrix
//! product, each scattered entry with the front as a vector, and scattered entries in pairs.

use ndarray::{Array2, s};
use rayon::prelude::*;

use super::batch::{Batch, matrix};
use super::products::{Bends, sums_of};
use super::shares;
use super::source::SparseSource;
use crate::backend::cpu::CpuBackend;
use crate::backend::cpu::schedule::Rows;
use crate::backend::{Gram, GramSums, LossSums, Query, Sample, Subset};
use crate::math::line::Line;
use crate::math::product::add_product;

/// The most entries in the matrices of all the tasks together.
const MOST_ENTRIES: usize = 1 << 25;

/// The order in which parameters are summed: first the front of each output, then the scattered.
struct Slots {
    /// The output of each, and its column in a batch's front. An output's first is its constant.
    front: Vec<(usize, usize)>,
    /// Where each output's front starts, and where the last ends.
    fronts: Vec<usize>,
    /// The place and the output of each, in that order.
    scattered: Vec<(usize, usize)>,
    /// Where each place starts among the scattered, and where the last ends.
    starts: Vec<u32>,
    /// The slot of each parameter that was asked for.
    wanted: Vec<usize>,
}

struct Sums {
    front: Array2<f64>,
    /// Scattered x front.
    mixed: Array2<f64>,
    /// Each pair is added once, on either side of the diagonal.
    pairs: Array2<f64>,
}

impl Slots {
    fn new(source: &SparseSource<'_>, outputs: usize, parameters: &[usize]) -> Self {
        let width = 1 + source.inverse.len();
        let mut in_front = vec![None; width];
        in_front[0] = Some(0);
        (source.full.iter().zip(1_u32..)).for_each(|(j, at)| in_front[1 + j] = Some(at));
        let mut front = Vec::from_iter((0..outputs).map(|output| (output, 0)));
        let mut scattered = Vec::new();
        for (output, j) in parameters.iter().map(|flat| (flat / width, flat % width)) {
            match in_front[j] {
                Some(0) => {}
                Some(at) => front.push((output, at as usize)),
                None => scattered.push((j - 1, output)),
            }
        }
        front.sort_unstable();
        scattered.sort_unstable();
        let slot = |flat: &usize| {
            let (output, j) = (flat / width, flat % width);
            match in_front[j] {
                Some(at) => front.partition_point(|&own| own < (output, at as usize)),
                None => front.len() + scattered.partition_point(|&own| own < (j - 1, output)),
            }
        };
        let mut starts = vec![0; width];
        (scattered.iter()).for_each(|&(place, _)| starts[place + 1] += 1);
        (1..width).for_each(|at| starts[at] += starts[at - 1]);
        Self {
            wanted: parameters.iter().map(slot).collect(),
            fronts: Vec::from_iter((0..=outputs).map(|a| front.partition_point(|own| own.0 < a))),
            front,
            scattered,
            starts,
        }
    }
}

struct Task<'t> {
    source: &'t SparseSource<'t>,
    bends: &'t Bends<'t>,
    slots: &'t Slots,
    sums: Sums,
    /// Rows x front slots, and for each output the same times the rows' matrices.
    z: Vec<f64>,
    bent: Vec<Vec<f64>>,
}

impl Task<'_> {
    fn add(&mut self, batch: &Batch<'_>, factors: &[Line]) {
        let (slots, outputs) = (self.slots, self.bends.outputs());
        let (width, size) = (slots.front.len(), slots.scattered.len());
        let (mut own, mut entries) = (vec![0.0; outputs * outputs], Vec::new());
        let mixed = self.sums.mixed.as_slice_mut().unwrap_or_default();
        let pairs = self.sums.pairs.as_slice_mut().unwrap_or_default();
        self.z.clear();
        self.bent.iter_mut().for_each(Vec::clear);
        let fronts = batch.front.chunks_exact(self.source.front());
        for (index, (&row, z)) in batch.rows.iter().zip(fronts).enumerate() {
            self.bends.matrix(factors, index, &mut own);
            self.z.extend(slots.front.iter().map(|&(_, j)| z[j]));
            for (bent, own) in self.bent.iter_mut().zip(own.chunks_exact(outputs)) {
                bent.extend(slots.front.iter().map(|&(other, j)| own[other] * z[j]));
            }
            entries.clear();
            self.source.parts.each_scattered(row, |place, value| {
                for slot in slots.starts[place]..slots.starts[place + 1] {
                    entries.push((slot as usize, value));
                }
            });
            for (count, &(slot, value)) in entries.iter().enumerate() {
                let output = if outputs == 1 {
                    0
                } else {
                    slots.scattered[slot].1
                };
                let sums = mixed[slot * width..][..width].iter_mut();
                let bent = &self.bent[output][index * width..];
                sums.zip(bent).for_each(|(sum, bent)| *sum += value * bent);
                let (sums, earlier) = (&mut pairs[slot * size..][..size], &entries[..=count]);
                if let [own] = own[..] {
                    let bent = own * value;
                    earlier
                        .iter()
                        .for_each(|&(other, x)| sums[other] += bent * x);
                    continue;
                }
                for &(other, x) in earlier {
                    sums[other] += own[output * outputs + slots.scattered[other].1] * value * x;
                }
            }
        }
        for (bent, ends) in self.bent.iter().zip(slots.fronts.windows(2)) {
            let z = matrix(&self.z, width).slice_move(s![.., ends[0]..ends[1]]);
            let sums = self.sums.front.slice_mut(s![ends[0]..ends[1], ..]);
            add_product(sums, 1.0, z.t(), matrix(bent, width));
        }
    }
}

impl SparseSource<'_> {
    /// The matrix of this `kind` among `parameters`, which are distinct places in flattened
    /// `theta`. Without them, among all.
    pub fn gram(
        &self,
        backend: &CpuBackend<'_>,
        (kind, query, sample): (Gram, &Query, Sample),
        parameters: Option<&[usize]>,
    ) -> GramSums {
        let bends = &Bends::new((self, backend), kind, (query, sample));
        let all = || Vec::from_iter(0..bends.outputs() * (1 + self.inverse.len()));
        let parameters = parameters.map_or_else(all, <[usize]>::to_vec);
        let slots = &Slots::new(self, bends.outputs(), &parameters);
        let (width, size) = (slots.front.len(), slots.scattered.len());
        let task = |rows: &Rows<'_>| {
            let mut task = Task {
                source: self,
                bends,
                slots,
                sums: Sums {
                    front: Array2::zeros((width, width)),
                    mixed: Array2::zeros((size, width)),
                    pairs: Array2::zeros((size, size)),
                },
                z: Vec::new(),
                bent: vec![Vec::new(); bends.outputs()],
            };
            let weight = bends.walk(rows, &mut |batch, factors| task.add(batch, factors));
            (weight, task.sums)
        };
        let (entries, cells) = (
            shares::entries(self.parts, &bends.rows),
            (width + size).pow(2),
        );
        let each = (entries / bends.rows.len().max(1)).min(width + size);
        let tasks = shares::tasks(entries.saturating_mul(1 + each / 2), cells);
        let at = (&bends.rows, tasks.min(MOST_ENTRIES / cells));
        let (weight, sums) = shares::reduce(self.parts, at, &task, &|all, part| {
            all.0 += part.0;
            all.1.front += &part.1.front;
            all.1.mixed += &part.1.mixed;
            all.1.pairs += &part.1.pairs;
        });
        sums_of(weight, self.centred(slots, &sums))
    }

    /// A pass costs no more for having every column, so the gradient has them all.
    pub fn subset_sums(
        &self,
        backend: &CpuBackend<'_>,
        subset: &Subset,
    ) -> (LossSums, Array2<f64>) {
        let (query, parameters) = (&subset.query, &subset.parameters[..]);
        let losses = backend
            .fused_losses(std::slice::from_ref(query), Sample::ALL)
            .pop();
        let losses = losses.unwrap_or_else(|| LossSums::zero(query.theta.dim()));
        if subset.known == parameters.len() {
            return (losses, Array2::zeros((0, subset.known)));
        }
        let sums = self.gram(
            backend,
            (Gram::Hessian, query, Sample::ALL),
            Some(parameters),
        );
        (losses, sums.matrix.slice_move(s![subset.known.., ..]))
    }

    /// The wanted entries in the frame, exactly symmetric.
    fn centred(&self, slots: &Slots, sums: &Sums) -> Array2<f64> {
        let Sums {
            front,
            mixed,
            pairs,
        } = sums;
        let width = slots.front.len();
        // Each scattered slot's centre and inverse scale, and the slot of its output's constant.
        let units = Vec::from_iter(
            slots
                .scattered
                .iter()
                .map(|&(j, output)| (self.frame.center[j], self.inverse[j], slots.fronts[output])),
        );
        let half_centred = |p: usize, other: usize| {
            let (center, _, constant) = units[p];
            mixed[[p, other]] - center * front[[constant, other]]
        };
        let entry = |low: usize, high: usize| match [low, high].map(|at| at.checked_sub(width)) {
            [_, None] => front[[high, low]],
            [None, Some(p)] => half_centred(p, low) * units[p].1,
            [Some(q), Some(p)] => {
                let ((center, inverse, constant), other) = (units[p], units[q]);
                let stored = pairs[[p, q]] + if p == q { 0.0 } else { pairs[[q, p]] };
                let moved = center * mixed[[q, constant]] + other.0 * half_centred(p, other.2);
                (stored - moved) * inverse * other.1
            }
        };
        let (wanted, size) = (&slots.wanted, slots.wanted.len());
        let mut matrix = Array2::zeros((size, size));
        let rows = (matrix.as_slice_mut().unwrap_or_default()).par_chunks_mut(size.max(1));
        rows.zip(wanted).with_min_len(64).for_each(|(row, &a)| {
            (row.iter_mut().zip(wanted)).for_each(|(out, &b)| *out = entry(a.min(b), a.max(b)));
        });
        matrix
    }
}
