// Least squares. Like its twin in src/family/canonical/, a loss has two functions:
//   row_loss       returns the loss, and replaces the linear predictors by the residuals;
//   row_curvature  returns the second derivative in outputs `a` and `b`.

fn row_loss(row: u32, y: f32, offset: f32) -> f32 {
    let residual = get_output(row, 0u) + offset - y;
    set_output(row, 0u, residual);
    return 0.5 * residual * residual;
}

fn row_curvature(row: u32, y: f32, offset: f32, a: u32, b: u32) -> f32 {
    return 1.0;
}
