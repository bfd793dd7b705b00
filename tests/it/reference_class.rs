//! A multinomial fit against a class of the user's choice.

use gradfit::{Covariance, Dataset, Error, Family, FitOptions, Synthetic};

use crate::fitting::{assert_close, devices, generate, parameters};

#[test]
fn naming_the_reference_equals_putting_it_first() {
    let (mut x, y) = generate(Synthetic::new(300, 3).family(Family::Multinomial));
    let twin = x.column(0).to_owned();
    x.column_mut(2).assign(&twin);
    let turned: Vec<f64> = y.iter().map(|class| (class + 1.0) % 3.0).collect();
    let plain = FitOptions::new(Family::Multinomial).tol(1e-10);
    let settings = [
        plain.clone().std_errors(Covariance::Classical),
        plain.clone().l2(0.1),
    ];
    for (options, device) in settings.into_iter().zip(devices()) {
        let fit = options
            .clone()
            .reference_class("2")
            .fit(Dataset::new(&x).on(device), &y)
            .unwrap();
        let first = options.reference_class("0").fit(&x, &turned).unwrap();
        let mut found = parameters(&fit);
        assert_eq!(found[8..], [0.0; 4]);
        found.rotate_right(4);
        assert_close(&found, &parameters(&first), 1e-7, "parameters");
        assert!(fit.summary().contains("each against 2"));
        if let Some((own, other)) = fit.report.inference.zip(first.report.inference) {
            let errors = [own.estimates[[0, 1]], other.estimates[[1, 1]]]
                .map(|known| [known.unwrap().std_error]);
            assert_close(&errors[0], &errors[1], 1e-7, "standard error");
        }
    }
    let unknown = plain.reference_class("bus").fit(&x, &y).unwrap_err();
    assert!(
        unknown.to_string().contains(r#"no class "bus""#),
        "{unknown}"
    );
    let linear = FitOptions::new(Family::Linear).reference_class("2");
    assert!(matches!(linear.validate(), Err(Error::Options(_))));
}
