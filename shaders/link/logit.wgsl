// The log odds of a share.

fn link_logit(eta: f32) -> Curve {
    let tail = exp(-abs(eta));
    let shares = select(vec2f(tail, 1.0), vec2f(1.0, tail), eta > 0.0) / (1.0 + tail);
    let logs = min(vec2f(eta, -eta), vec2f()) - log1p(tail);
    let bend = -shares.x * shares.y;
    return Curve(shares.x, vec3f(logs.x, shares.y, bend), vec3f(logs.y, -shares.x, bend));
}
