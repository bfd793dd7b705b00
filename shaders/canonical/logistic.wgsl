// The log loss of a share `y`. Working from exp(-|eta|) keeps both tails accurate.

fn row_loss(row: u32, y: f32, offset: f32) -> f32 {
    let log_odds = get_output(row, 0u) + offset;
    let tail = exp(-abs(log_odds));
    let slope = select(-y, 1.0 - y, log_odds > 0.0);
    let rest = select(1.0 - y, -y, log_odds > 0.0);
    set_output(row, 0u, (slope + rest * tail) / (1.0 + tail));
    return log1p(tail) + slope * log_odds;
}

fn row_curvature(row: u32, y: f32, offset: f32, a: u32, b: u32) -> f32 {
    let tail = exp(-abs(get_output(row, 0u) + offset));
    return tail / ((1.0 + tail) * (1.0 + tail));
}
