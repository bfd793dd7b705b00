// Turns the linear predictor of one output into a weighted residual, and sums the loss and the weight.
// For a product with the Hessian, the planes of the changes follow those of the queries, and the
// residual's change takes its place.
// The grid is (slots, queries). Constants from the host: THREADS, IS_PRODUCT.

#import shared/eta
#import shared/loss
#import shared/partials

var<workgroup> room: array<vec4f, THREADS>;

fn run_residual(group: vec3u, groups: vec3u, thread: u32) {
    let record = group.y * (COEFFICIENTS + job.vectors);
    let query = theta[record];
    var totals = vec2f();
    let first = group.x * THREADS + thread;
    for (var index = first; index < job.span.count; index += groups.x * THREADS) {
        let seen = observe(job.span, index, query);
        let row = group.y * job.span.count + index;
        if IS_PRODUCT {
            let change = row_curvature(row, seen.y, seen.offset, 0u, 0u) * get_output(row, job.items);
            set_output(row, 0u, select(0.0, seen.weight * change, seen.weight > 0.0));
        } else {
            totals.x += weighted_loss(row, seen);
        }
        totals.y += seen.weight;
    }
    let all = sum_over_teams(vec4f(totals, 0.0, 0.0), thread, 1u, THREADS);
    if thread == 0u {
        // The rows are counted with the gradient, which comes last.
        add_header(group.x, record, all.x, all.y, 0.0);
    }
}
