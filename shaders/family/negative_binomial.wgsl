// Counts whose variance is mean + mean^2 / size.

fn family_negative_binomial(mean: f32, log_mean: f32, y: f32, size: f32) -> vec4f {
    // A mean that has underflowed must leave a count of 0 a finite loss.
    let odds = mean / size + 1e-30;
    let damping = 1.0 / (1.0 + odds);
    let loss = size * wide_log1p(odds) + y * wide_log1p(1.0 / odds);
    return vec4f(loss, (mean - y) * damping, (y + size) * odds * damping * damping, mean * damping);
}
