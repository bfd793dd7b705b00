// Positive amounts, whose standard deviation is in proportion to their mean.

fn family_gamma(mean: f32, log_mean: f32, y: f32, parameter: f32) -> vec4f {
    let ratio = y / mean;
    return vec4f(ratio + log_mean, 1.0 - ratio, ratio, 1.0);
}
