// What the families share. A kernel says where a row's OUTPUTS numbers live, by defining
// `get_output(row, k)` and `set_output(row, k, value)`.

// Replaces a row's linear predictors by its weighted residuals, and returns its weighted loss.
fn weighted_loss(row: u32, seen: Observation) -> f32 {
    let loss = row_loss(row, seen.y, seen.offset);
    // A row of weight 0 may have overflowed, and 0 times infinity is NaN.
    let counts = seen.weight > 0.0;
    for (var k = 0u; k < OUTPUTS; k++) {
        set_output(row, k, select(0.0, seen.weight * get_output(row, k), counts));
    }
    return select(0.0, seen.weight * loss, counts);
}

// log(1 + t) for t in [0, 1], as 2 atanh(t / (2 + t)). A GPU's own log is poor near 1.
fn log1p(t: f32) -> f32 {
    let s = t / (2.0 + t);
    let q = s * s;
    let high = 2.0 / 7.0 + q * (2.0 / 9.0 + q * (2.0 / 11.0 + q * (2.0 / 13.0)));
    return s * (2.0 + q * (2.0 / 3.0 + q * (2.0 / 5.0 + q * high)));
}
