// Counts whose variance is their mean.

fn family_poisson(mean: f32, log_mean: f32, y: f32, parameter: f32) -> vec4f {
    return vec4f(mean - y * log_mean, mean - y, mean, mean);
}
