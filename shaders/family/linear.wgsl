// The normal distribution.

fn family_linear(mean: f32, log_mean: f32, y: f32, parameter: f32) -> vec4f {
    let error = mean - y;
    return vec4f(0.5 * error * error, error * mean, (error + mean) * mean, mean * mean);
}
