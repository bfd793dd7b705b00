//! The statistics of generated data.

use gradfit::{Family, Synthetic};
use ndarray::{Array1, Array2, Axis, s};

fn rows(recipe: &Synthetic, count: usize) -> (Array2<f64>, Vec<f64>) {
    let (x, y) = recipe.blocks().unwrap().read(0..count);
    (x.mapv(f64::from), y)
}

#[test]
fn columns_are_standard_with_the_asked_correlation() {
    let n = 40_000;
    for rho in [0.0, 0.9, -0.6, 0.999] {
        let (x, _) = rows(&Synthetic::new(n, 20).correlation(rho).seed(3), n);
        let noise = 5.0 * (2.0 / n as f64).sqrt();
        for mean in x.mean_axis(Axis(0)).unwrap() {
            assert!(mean.abs() < noise, "mean {mean} at {rho}");
        }
        for ((a, b), product) in (x.t().dot(&x) / n as f64).indexed_iter() {
            let expected = rho.powi(a.abs_diff(b) as i32);
            assert!((product - expected).abs() < noise, "{a}, {b} at {rho}");
        }
        let next_row = x.slice(s![1.., ..]).t().dot(&x.slice(s![..-1, ..])) / n as f64;
        assert!(next_row.iter().all(|product| product.abs() < noise));
    }
}

#[test]
fn any_block_can_be_made_alone() {
    let recipe = Synthetic::new(3000, 37).family(Family::Linear).messy(true);
    let (features, response) = recipe.generate().unwrap();
    let (x, y) = recipe.blocks().unwrap().read(1001..2503);
    assert_eq!(y, response.target()[1001..2503]);
    for (i, row) in x.outer_iter().enumerate() {
        let expected = features.row(1001 + i).unwrap();
        assert_eq!(row.mapv(f64::from).to_vec(), expected);
    }
    let (other, _) = recipe.seed(1).generate().unwrap();
    assert_ne!(other.row(0), features.row(0));
}

#[test]
fn targets_follow_the_true_parameters() {
    let n = 40_000;
    for family in [Family::Linear, Family::Logistic, Family::Poisson] {
        let recipe = Synthetic::new(n, 6).family(family);
        let (x, y) = rows(&recipe, n);
        let truth = recipe.parameters().unwrap();
        let eta: Array1<f64> = x.dot(&truth.slice(s![0, 1..])) + truth[[0, 0]];
        let mean = eta.mapv(|eta| match family {
            Family::Linear => eta,
            Family::Logistic => 1.0 / (1.0 + (-eta).exp()),
            _ => eta.exp(),
        });
        let residual = Array1::from(y) - mean;
        assert!(residual.mean().unwrap().abs() < 0.03, "{family}");
        let scores = x.t().dot(&residual) / n as f64;
        assert!(scores.iter().all(|score| score.abs() < 0.03), "{family}");
    }
}

#[test]
fn messy_data_have_rare_indicators_heavy_tails_and_few_positives() {
    let n = 40_000;
    let (x, y) = rows(&Synthetic::new(n, 32).messy(true), n);
    let positives = y.iter().sum::<f64>() / n as f64;
    assert!((0.01..0.1).contains(&positives), "{positives}");
    let (mean, sd) = (x.mean_axis(Axis(0)).unwrap(), x.std_axis(Axis(0), 0.0));
    assert!(x.column(1).iter().all(|&v| v == 0.0 || v == 1.0));
    assert!((0.001..0.03).contains(&mean[1]), "{}", mean[1]);
    assert!(x.column(3).iter().any(|&v| v > mean[3] + 10.0 * sd[3]));
    let (low, high) = sd.fold((f64::MAX, 0.0), |(l, h), &s| (s.min(l), s.max(h)));
    assert!(high / low > 1e4);
}

#[test]
fn impossible_recipes_are_refused() {
    let multinomial = Synthetic::new(5, 5).family(Family::Multinomial);
    for recipe in [
        Synthetic::new(0, 5),
        Synthetic::new(5, 0),
        Synthetic::new(5, usize::MAX),
        Synthetic::new(usize::MAX, 5),
        Synthetic::new(5, 5).correlation(1.0),
        Synthetic::new(5, 5).correlation(f64::NAN),
        multinomial.clone().classes(1),
        multinomial.classes(usize::MAX),
    ] {
        assert!(recipe.generate().is_err(), "{recipe:?}");
    }
}

#[test]
fn words_and_levels_follow_zipfs_law() {
    let recipe = Synthetic::new(4000, 999).nonzeros(1).factors([99]);
    let (features, response) = recipe.generate().unwrap();
    let mut counts = vec![0.0; features.columns()];
    features.each_row(0..4000, |_, cells| {
        cells.iter().for_each(|&(j, x)| counts[j] += x)
    });
    // Each tenfold range of ranks is as common as the next. The first level has no column.
    for (places, share) in [
        (0..9, 1.0 / 3.0),
        (9..99, 1.0 / 3.0),
        (99..999, 1.0 / 3.0),
        (1007..1097, 0.5),
    ] {
        assert!((counts[places].iter().sum::<f64>() / 4000.0 - share).abs() < 0.03);
    }
    let positive = response.target().iter().sum::<f64>() / 4000.0;
    assert!((0.4..0.7).contains(&positive));
}
