//! The logarithm of the rising factorial, `Γ(x + n) / Γ(x)`, and its derivatives in `x`.

/// From here up, the series below are right to the last digit or two.
const LARGE: f64 = 16.0;
/// The Bernoulli numbers B2 to B10.
const BERNOULLI: [f64; 5] = [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0];

/// `ln(Γ(x + n) / Γ(x) / xⁿ)`, and the differences of digamma and of trigamma from `x` to `x + n`.
/// Subtracting the functions themselves would leave no digits once `x` is large.
pub fn log_rising(x: f64, n: f64) -> [f64; 3] {
    let mut sums = [0.0; 3];
    if n <= LARGE && n.fract() == 0.0 {
        for step in (0..n as u32).map(f64::from) {
            let inverse = (x + step).recip();
            sums[0] += (step / x).ln_1p();
            sums[1] += inverse;
            sums[2] -= inverse * inverse;
        }
        return sums;
    }
    let mut low = x;
    while low < LARGE {
        let (near, far) = (low.recip(), (low + n).recip());
        sums[0] -= (n * near).ln_1p();
        sums[1] += n * near * far;
        sums[2] -= n * near * far * (near + far);
        low += 1.0;
    }
    let (near, far, log_ratio) = (low.recip(), (low + n).recip(), (n / low).ln_1p());
    sums[0] += (low + n - 0.5) * log_ratio - n + n * (low / x).ln();
    sums[1] += log_ratio + 0.5 * n * near * far;
    sums[2] -= n * near * far * (1.0 + 0.5 * (near + far));
    for (order, bernoulli) in (2..).step_by(2).zip(BERNOULLI) {
        let change = |power: i32| bernoulli * (far.powi(power) - near.powi(power));
        sums[0] += change(order - 1) / f64::from(order * (order - 1));
        sums[1] -= change(order) / f64::from(order);
        sums[2] += change(order + 1);
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::log_rising;

    #[test]
    fn the_series_match_the_plain_sums() {
        for x in [1e-3, 0.7, 15.5, 300.0, 1e7] {
            for n in [17u32, 40, 1000] {
                let sum = |term: &dyn Fn(f64) -> f64| (0..n).map(f64::from).map(term).sum::<f64>();
                let plain = [
                    sum(&|step| (step / x).ln_1p()),
                    sum(&|step| (x + step).recip()),
                    sum(&|step| -(x + step).powi(-2)),
                ];
                let found = log_rising(x, n.into());
                assert!((found[0] - plain[0]).abs() < 1e-12 * (1.0 + plain[0]));
                for k in 1..3 {
                    assert!((found[k] / plain[k] - 1.0).abs() < 1e-12, "{x} {n} {k}");
                }
            }
        }
    }
}
