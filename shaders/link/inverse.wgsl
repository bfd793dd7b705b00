// One over the mean.

fn link_inverse(eta: f32) -> Curve {
    return Curve(1.0 / eta, -logarithm(vec3f(eta, 1.0, 0.0)), vec3f());
}
