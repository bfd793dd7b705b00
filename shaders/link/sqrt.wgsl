// The square root of the mean.

fn link_sqrt(eta: f32) -> Curve {
    return Curve(eta * eta, 2.0 * logarithm(vec3f(eta, 1.0, 0.0)), vec3f());
}
