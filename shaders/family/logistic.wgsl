// Log loss. Working from the margin keeps both tails accurate.

fn row_loss(row: u32, y: f32, offset: f32) -> f32 {
    let side = 2.0 * y - 1.0;
    let margin = side * (get_output(row, 0u) + offset);
    let tail = exp(-abs(margin));
    set_output(row, 0u, -side * select(1.0, tail, margin > 0.0) / (1.0 + tail));
    // Not `max`, which would turn NaN into 0.
    return log1p(tail) + select(-margin, 0.0, margin > 0.0);
}

fn row_curvature(row: u32, offset: f32, a: u32, b: u32) -> f32 {
    let tail = exp(-abs(get_output(row, 0u) + offset));
    return tail / ((1.0 + tail) * (1.0 + tail));
}
