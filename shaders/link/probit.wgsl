// The normal quantile of a share. The smaller tail is found without its factor exp(-eta^2 / 2).

fn link_probit(eta: f32) -> Curve {
    let size = abs(eta);
    let scaled = 0.5 * scaled_erfc(0.70710678 * size);
    let bell = exp(-0.5 * size * size);
    let tail = scaled * bell;
    // Each side's density over its share. Far out, the first exceeds `size` by too little to subtract.
    let hazard = 0.39894228 / scaled;
    let far = max(size, 6.0);
    let fraction = 1.0 / (far + 2.0 / (far + 3.0 / (far + 4.0 / (far + 5.0 / (far + 6.0 / far)))));
    let excess = select(hazard - size, fraction, size > 6.0);
    let other = 0.39894228 * bell / (1.0 - tail);
    let small = vec3f(log(scaled) - 0.5 * size * size, -hazard, -hazard * excess);
    let large = vec3f(-log1p(tail / (1.0 - tail)), other, -other * (other + size));
    if eta > 0.0 {
        return Curve(1.0 - tail, large, small);
    }
    let mirror = vec3f(1.0, -1.0, 1.0);
    return Curve(tail, small * mirror, large * mirror);
}

// exp(x^2) erfc(x) for x of 0 or more, to 1e-7: a Chebyshev fit of its logarithm.
fn scaled_erfc(x: f32) -> f32 {
    let t = 2.0 / (2.0 + x);
    let u = 2.0 * t - 1.0;
    let high = 0.00870381204 + u * (0.00177656463 + u * (-0.00204873476 + u * (-0.000207909121 + u * 0.000333735894)));
    let middle = 0.0473431063 + u * (-0.0468748882 + u * (-0.00987376875 + u * high));
    return t * exp(-0.671794076 + u * (0.672642217 + u * middle));
}
