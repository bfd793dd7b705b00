// The log loss of a softmax. An offset moves every class alike, so it changes nothing.
// Summing the other classes' shares avoids the cancellation in 1 - p.

fn top_output(row: u32) -> f32 {
    var top = get_output(row, 0u);
    for (var k = 1u; k < OUTPUTS; k++) {
        top = max(top, get_output(row, k));
    }
    return top;
}

fn row_loss(row: u32, y: f32, offset: f32) -> f32 {
    let label = u32(y);
    let top = top_output(row);
    let lag = top - get_output(row, label);
    var others = 0.0;
    for (var k = 0u; k < OUTPUTS; k++) {
        let share = exp(get_output(row, k) - top);
        set_output(row, k, share);
        others += select(share, 0.0, k == label);
    }
    let total = others + get_output(row, label);
    set_output(row, label, -others);
    let inverse = 1.0 / total;
    for (var k = 0u; k < OUTPUTS; k++) {
        set_output(row, k, get_output(row, k) * inverse);
    }
    return lag + select(log(total), log1p(others), lag == 0.0 && others < 1.0);
}

fn row_curvature(row: u32, y: f32, offset: f32, a: u32, b: u32) -> f32 {
    let top = top_output(row);
    var others = 0.0;
    for (var k = 0u; k < OUTPUTS; k++) {
        others += select(exp(get_output(row, k) - top), 0.0, k == a);
    }
    let share = exp(get_output(row, a) - top);
    let total = others + share;
    return share * select(-exp(get_output(row, b) - top), others, a == b) / (total * total);
}
