// Counts, with a log link. Above 88 the mean overflows, and so does the loss.

fn row_loss(row: u32, y: f32, offset: f32) -> f32 {
    let log_mean = get_output(row, 0u) + offset;
    let mean = exp(log_mean);
    set_output(row, 0u, mean - y);
    return mean - y * log_mean;
}

fn row_curvature(row: u32, y: f32, offset: f32, a: u32, b: u32) -> f32 {
    return exp(get_output(row, 0u) + offset);
}
