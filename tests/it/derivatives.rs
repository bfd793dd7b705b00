//! The reference's gradients and Hessians are the derivatives of its loss.

use gradfit::internal::backend::reference::Reference;
use gradfit::internal::backend::{
    Backend, Gram, Precision, Problem, Query, Resamples, Sample, View,
};
use gradfit::internal::data::Frame;
use gradfit::ndarray::{Array1, Array2};
use gradfit::{Family, Response, Synthetic};

#[test]
fn gradients_and_hessians_match_finite_differences() {
    let losses = Family::ALL
        .iter()
        .flat_map(|&family| family.losses().map(move |loss| (family, loss)))
        .filter(|(_, loss)| loss.is_convex() && !loss.has_walls());
    for (family, loss) in losses {
        let (features, mut response) = Synthetic::new(40, 3).family(family).generate().unwrap();
        if loss.is_binary() {
            let shares = (0..40).map(|i| f64::from(i % 5) / 4.0);
            response = Response::new(shares.collect::<Vec<_>>());
        }
        let response = response
            .with_weights((0..40).map(|i| f64::from(i % 4)).collect::<Vec<_>>())
            .with_offsets((0..40).map(|i| f64::from(i).sin()).collect::<Vec<_>>());
        let problem = Problem {
            features: &features,
            response: &response,
            targets: &[],
            resamples: Resamples::None,
            loss,
            outputs: loss.outputs(3),
            frame: &Frame::identity(3),
        };
        let backend = Reference::new(problem);
        let theta =
            Array2::from_shape_fn(problem.shape(), |(k, j)| ((k * 7 + j) as f64).cos() / 2.0);
        let query = |theta| Query {
            theta,
            view: View::ALL,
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

#[test]
fn a_share_costs_what_its_successes_and_failures_do() {
    let loss = Family::Logistic.loss();
    for (eta, share) in [(-40.0, 0.3), (-0.5, 0.9), (0.0, 0.2), (3.0, 0.25)] {
        let [failure, success, mixed] = [0.0, 1.0, share].map(|y| loss.loss(&[eta], y, &mut [0.0]));
        assert!((share * success + (1.0 - share) * failure - mixed).abs() < 1e-14);
        // The share's own log odds fit it perfectly, so no direction helps for ever.
        let perfect = loss.misfit(&[(share / (1.0 - share)).ln()], share, &mut [0.0]);
        assert!(perfect.half_deviance.abs() < 1e-15);
        assert_eq!(loss.margin_range(&[eta], share).1, -eta.abs());
    }
}
