// Amounts whose variance is a power of their mean.

fn family_tweedie(mean: f32, log_mean: f32, y: f32, power: f32) -> vec4f {
    let low = 1.0 - power;
    let high = 2.0 - power;
    let pull = y * finite_exp(low * log_mean);
    let higher = finite_exp(high * log_mean);
    let loss = growth(log_mean, high) - y * growth(log_mean, low);
    return vec4f(loss, higher - pull, high * higher - low * pull, higher);
}
