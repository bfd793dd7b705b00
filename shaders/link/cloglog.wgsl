// The complementary log-log of a share: the logarithm of its cumulative hazard.

fn link_cloglog(eta: f32) -> Curve {
    let hazard = finite_exp(eta);
    let rest = exp(-hazard);
    // The mean over the hazard, which does not underflow.
    let ratio = growth(1.0, -hazard);
    let mean = ratio * hazard;
    let log_mean = select(eta + log(ratio), -wide_log1p(rest / max(mean, 0.5)), mean > 0.5);
    let slope = rest / ratio;
    let series = hazard * (0.5 + hazard * (1.0 / 12.0 - hazard * hazard / 720.0));
    let bend = -slope * select(hazard + slope - 1.0, series, hazard < 0.25);
    return Curve(mean, vec3f(log_mean, slope, bend), vec3f(-hazard));
}
