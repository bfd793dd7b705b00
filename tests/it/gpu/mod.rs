//! The shaders against the plain reference, with no float64 correction in between.

mod descent;
mod extremes;
mod faults;
mod memory;
mod planted;
mod sparse;
mod sparse_fits;
mod sums;
mod tensor;
mod work;

use gradfit::internal::backend::gpu::{DeviceRows, Gpu, Tuning};
use gradfit::internal::backend::reference::Reference;
use gradfit::internal::backend::{Backend, Gram, Precision, Problem, Query, Resamples, Sample};
use gradfit::internal::data::Frame;
use ndarray::array;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::cases::{Case, Layout, Recipe, assert_close, normal};

/// The error allowed in a float32 sum, as a share of the largest entry.
const ROUNDING: f64 = 5e-6;
/// Rounding both factors to float16.
const HALF_ROUNDING: f64 = 1e-3;

/// A missing adapter fails the test, with a message that says what to install.
fn gpu() -> Gpu {
    Gpu::open(None).unwrap_or_else(|error| panic!("{error}"))
}

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    }
}

/// How the rows are put on the device.
#[derive(Clone, Copy, Debug, Default)]
struct Setup {
    portable: bool,
    groups: Option<u32>,
    chunk_rows: Option<u64>,
    /// The share of the rows that a memory limit leaves room for.
    resident: Option<f64>,
    /// Whether the stored frame differs from the problem's.
    other_frame: bool,
    without_folds: bool,
}

fn setups() -> impl Strategy<Value = Setup> {
    let groups = select(&[None, Some(1), Some(1056)]);
    let chunk_rows = select(&[None, Some(7), Some(100)]);
    let resident = select(&[None, None, Some(0.0), Some(0.6)]);
    (groups, chunk_rows, resident, any::<[bool; 3]>()).prop_map(
        |(groups, chunk_rows, resident, [portable, other_frame, without_folds])| Setup {
            portable,
            groups,
            chunk_rows,
            resident,
            other_frame,
            without_folds,
        },
    )
}

/// Each width compiles its own shaders, so only a few are drawn from.
fn recipes(widths: &'static [usize]) -> impl Strategy<Value = Recipe> {
    use gradfit::Family::*;
    let rows = prop_oneof![1..4usize, 4..300usize, 300..3000usize];
    let family = select(&[Linear, Logistic, Poisson, Multinomial]);
    let layout = select(&[Layout::WithGaps, Layout::Double, Layout::Generated]);
    ((rows, select(widths)), family, layout, any::<(bool, u64)>()).prop_map(
        |(shape, family, layout, (weighted, seed))| Recipe {
            shape,
            family,
            classes: 3,
            layout,
            weighted,
            seed,
        },
    )
}

impl Setup {
    fn upload(&self, case: &Case) -> DeviceRows<'static> {
        let (rows, columns) = (case.features.rows(), case.features.columns());
        let row_bytes = 16 * columns.div_ceil(4) as u64;
        let mut gpu = gpu().tuned(Tuning {
            chunk_bytes: self.chunk_rows.map(|rows| rows * row_bytes),
            groups: self.groups,
            portable: self.portable,
            always_tensor: true,
        });
        if let Some(share) = self.resident {
            let working = 192 << 10;
            gpu = gpu.with_memory_limit(working + (share * rows as f64) as u64 * row_bytes);
        }
        let identity = Frame::identity(columns);
        let storage = if self.other_frame {
            &identity
        } else {
            &case.frame
        };
        let uploaded = DeviceRows::upload(&gpu, &case.features, storage).unwrap();
        assert_eq!(uploaded.resident_rows() < rows, self.resident.is_some());
        uploaded
    }

    /// Shows `check` the shaders and the reference, on the same problem.
    fn compare(&self, case: &Case, check: impl FnOnce([&dyn Backend; 2])) {
        let problem = Problem {
            resamples: match self.without_folds {
                true => Resamples::None,
                false => case.problem().resamples,
            },
            ..case.problem()
        };
        let rows = self.upload(case);
        check([&*rows.bind(problem).unwrap(), &Reference::new(problem)]);
    }

    fn check_losses(&self, case: &Case, queries: std::ops::Range<usize>, sample: Sample) {
        let queries: Vec<Query> = queries.map(|index| case.query(index)).collect();
        self.compare(case, |both| {
            let [got, wanted] = both.map(|side| side.losses(&queries, sample).unwrap());
            assert_eq!(got.len(), queries.len());
            for (got, wanted) in got.iter().zip(&wanted) {
                let scalars = [got, wanted].map(|sums| array![[sums.weight, sums.loss]]);
                assert_close(&scalars[0], &scalars[1], ROUNDING);
                assert_close(&got.gradient, &wanted.gradient, ROUNDING);
            }
            assert!(
                got == both[0].losses(&queries, sample).unwrap(),
                "a rerun differs"
            );
        });
    }

    /// Says whether it ran on tensor cores.
    fn check_product(
        &self,
        case: &Case,
        query: usize,
        sample: Sample,
        precision: Precision,
    ) -> bool {
        let query = case.query(query);
        let vector = normal(query.theta.dim(), 5);
        let product = |side: &dyn Backend| {
            side.hessian_product(&query, &vector, sample, precision)
                .unwrap()
        };
        let mut is_half = false;
        self.compare(case, |both| {
            let [got, wanted] = both.map(product);
            is_half = got.is_half;
            assert_close(&array![[got.weight]], &array![[wanted.weight]], ROUNDING);
            assert_close(
                &got.matrix,
                &wanted.matrix,
                if is_half { HALF_ROUNDING } else { ROUNDING },
            );
            assert!(got == product(both[0]), "a rerun differs");
        });
        is_half
    }

    fn check_gram(&self, case: &Case, kind: Gram, query: usize, sample: Sample) {
        let query = case.query(query);
        let gram = |side: &dyn Backend| side.gram(kind, &query, sample, Precision::Single).unwrap();
        self.compare(case, |both| {
            let [got, wanted] = both.map(gram);
            assert_close(&array![[got.weight]], &array![[wanted.weight]], ROUNDING);
            assert_close(&got.matrix, &wanted.matrix, ROUNDING);
            assert_eq!(got.matrix, got.matrix.t());
            assert!(got == gram(both[0]), "a rerun differs");
        });
    }
}
