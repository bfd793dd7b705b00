//! The distributions that test statistics follow.

use std::f64::consts::SQRT_2;

use statrs::distribution::{ChiSquared, ContinuousCDF, FisherSnedecor, StudentsT};

/// The upper tail of Student's t, or of the normal distribution.
pub struct Tail(Option<StudentsT>);

impl Tail {
    /// Beyond this many degrees of freedom, t is normal to eight digits near its 95% point.
    const NORMAL: f64 = 1e8;

    pub fn new(degrees_of_freedom: Option<f64>) -> Self {
        let freedom = degrees_of_freedom.filter(|&freedom| freedom < Self::NORMAL);
        Self(freedom.and_then(|freedom| StudentsT::new(0.0, 1.0, freedom).ok()))
    }

    pub fn beyond(&self, x: f64) -> f64 {
        match &self.0 {
            Some(t) if x < 1e150 => t.sf(x),
            _ => 0.5 * libm::erfc(x / SQRT_2),
        }
    }

    /// By bisection: statrs's own inverse is wrong, or hangs, for millions of degrees of freedom.
    pub fn quantile(&self, tail: f64) -> f64 {
        let (mut low, mut high) = (1.0f64, 1e100f64);
        for _ in 0..64 {
            let middle = (low * high).sqrt();
            *if self.beyond(middle) > tail {
                &mut low
            } else {
                &mut high
            } = middle;
        }
        high
    }
}

/// The upper tail of χ² with `df` degrees of freedom. With a `denominator`, that of F at `chi_squared / df`.
pub fn joint_tail(chi_squared: f64, df: usize, denominator: Option<f64>) -> f64 {
    let df = df as f64;
    let f = denominator.filter(|&freedom| freedom < Tail::NORMAL);
    match (
        f.and_then(|freedom| FisherSnedecor::new(df, freedom).ok()),
        ChiSquared::new(df),
    ) {
        (Some(f), _) if chi_squared < 1e150 => f.sf(chi_squared / df),
        (_, Ok(plain)) if chi_squared > 0.0 => plain.sf(chi_squared),
        _ => 1.0,
    }
}

#[cfg(test)]
mod tests {
    use super::Tail;

    #[test]
    fn the_95_percent_point_is_right_from_one_row_to_a_billion() {
        // From scipy.stats.t.isf(0.025, freedom).
        let known = [
            (1.0, 12.706204736),
            (30.0, 2.042272456),
            (1e7, 1.959964222),
            (9.9e7, 1.959964009),
            (1e9, 1.959963987),
        ];
        for (freedom, expected) in known {
            let found = Tail::new(Some(freedom)).quantile(0.025);
            assert!((found - expected).abs() < 1e-6, "{freedom}: {found}");
        }
    }
}
