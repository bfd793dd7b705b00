// The successes of a binomial row.

fn family_logistic(mean: f32, log_mean: f32, y: f32, parameter: f32) -> vec4f {
    return vec4f(-y * log_mean, -y, 0.0, mean);
}
