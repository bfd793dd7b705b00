//! The reference's gradients and Hessians are the derivatives of its loss.

use gradfit::Synthetic;
use gradfit::internal::backend::reference::Reference;
use gradfit::internal::backend::{Backend, Fold, Gram, Precision, Problem, Query, Sample};
use gradfit::internal::data::Frame;
use gradfit::ndarray::{Array1, Array2};

use crate::fitting::FAMILIES;

#[test]
fn gradients_and_hessians_match_finite_differences() {
    for family in FAMILIES {
        let (features, response) = Synthetic::new(40, 3).family(family).generate().unwrap();
        let response = response
            .with_weights((0..40).map(|i| f64::from(i % 4)).collect::<Vec<_>>())
            .with_offsets((0..40).map(|i| f64::from(i).sin()).collect::<Vec<_>>());
        let problem = Problem {
            features: &features,
            response: &response,
            folds: None,
            loss: family.loss(),
            outputs: family.loss().outputs(3),
            frame: &Frame::identity(3),
        };
        let backend = Reference::new(problem);
        let theta =
            Array2::from_shape_fn(problem.shape(), |(k, j)| ((k * 7 + j) as f64).cos() / 2.0);
        let query = |theta| Query {
            theta,
            fold: Fold::All,
        };
        let at = |theta| {
            backend
                .losses(&[query(theta)], Sample::ALL)
                .unwrap()
                .remove(0)
        };
        let gradient = at(theta.clone()).gradient;
        let hessian = backend.gram(
            Gram::Hessian,
            &query(theta.clone()),
            Sample::ALL,
            Precision::Double,
        );
        let hessian = hessian.unwrap().matrix;

        for (flat, (index, _)) in theta.indexed_iter().enumerate() {
            let mut nudge = Array2::zeros(theta.dim());
            nudge[index] = 1e-5;
            let (up, down) = (at(&theta + &nudge), at(&theta - &nudge));
            let slope = (up.loss - down.loss) / 2e-5;
            assert!((slope - gradient[index]).abs() < 1e-6, "{family} {index:?}");
            let bend = Array1::from_iter((up.gradient - down.gradient) / 2e-5);
            let gap = (bend - hessian.row(flat)).abs().sum();
            assert!(gap < 1e-5, "{family} {index:?}: {gap}");
        }
    }
}
