// The mean itself.

fn link_identity(eta: f32) -> Curve {
    return Curve(eta, logarithm(vec3f(eta, 1.0, 0.0)), logarithm(vec3f(1.0 - eta, -1.0, 0.0)));
}
