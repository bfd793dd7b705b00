// The logarithm of the mean.

fn link_log(eta: f32) -> Curve {
    var curve = Curve(exp(eta), vec3f(eta, 1.0, 0.0), vec3f());
    if job.law.is_share != 0u {
        let odds = 1.0 / growth(-eta, 1.0);
        curve.log_rest = -vec3f(wide_log1p(odds), odds, odds * (1.0 + odds));
    }
    return curve;
}
