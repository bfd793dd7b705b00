// Any family with any link, as `job.law` chooses them. The twin is src/family/composed.rs.
// The host adds every file of family/ and link/, and `family_terms` and `link_curve` to choose by.
// A family returns its loss, two derivatives in the log of the mean, and the expected second one.

struct Curve {
    mean: f32,
    // The logarithm of the mean's size, with its two derivatives in the linear predictor.
    log_mean: vec3f,
    // The same of one less the mean, for a share.
    log_rest: vec3f,
}

// The logarithm of a value that comes with its derivatives.
fn logarithm(of_value: vec3f) -> vec3f {
    let rate = of_value.y / of_value.x;
    return vec3f(log(abs(of_value.x)), rate, of_value.z / of_value.x - rate * rate);
}

// Stops short of overflow, so that its product with 0 is 0.
fn finite_exp(x: f32) -> f32 {
    return exp(min(x, 80.0));
}

// (exp(rate x) - 1) / rate, which is x at a rate of 0.
fn growth(x: f32, rate: f32) -> f32 {
    let t = rate * x;
    if abs(t) >= 0.5 {
        return (finite_exp(t) - 1.0) / rate;
    }
    let high = 1.0 / 120.0 + t * (1.0 / 720.0 + t * (1.0 / 5040.0 + t * (1.0 / 40320.0)));
    return x * (1.0 + t * (0.5 + t * (1.0 / 6.0 + t * (1.0 / 24.0 + t * high))));
}

// log(1 + t) for any t of 0 or more.
fn wide_log1p(t: f32) -> f32 {
    return select(log(1.0 + t), log1p(min(t, 1.0)), t < 1.0);
}

fn side_terms(mean: f32, log_mean: vec3f, y: f32) -> vec4f {
    let own = family_terms(mean, log_mean.x, y, job.law.parameter);
    let square = log_mean.y * log_mean.y;
    return vec4f(own.x, own.y * log_mean.y, own.z * square + own.y * log_mean.z, own.w * square);
}

// The loss, its slope and the curvature that is given. Out of range, the loss overflows.
fn composed(eta: f32, y: f32) -> vec3f {
    if !(eta > job.law.lowest && eta < job.law.highest) {
        return vec3f(exp(200.0 + abs(eta)), 0.0, 0.0);
    }
    let curve = link_curve(eta);
    var terms = side_terms(curve.mean, curve.log_mean, y);
    if job.law.is_share != 0u {
        // A share's loss is linear in each side's logarithm.
        terms = vec4f(terms.xyz - (1.0 - y) * curve.log_rest, -curve.log_mean.y * curve.log_rest.y);
    }
    return vec3f(terms.xy, max(select(terms.z, terms.w, job.law.is_expected != 0u), 0.0));
}

fn row_loss(row: u32, y: f32, offset: f32) -> f32 {
    let terms = composed(get_output(row, 0u) + offset, y);
    set_output(row, 0u, terms.y);
    return terms.x;
}

fn row_curvature(row: u32, y: f32, offset: f32, a: u32, b: u32) -> f32 {
    return composed(get_output(row, 0u) + offset, y).z;
}
