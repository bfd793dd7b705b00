// Turns the output of predict.wgsl into weighted residuals, and sums the loss and the weight.
// With gradient.wgsl, this is the pass for rows or classes that do not fit in registers.
// The grid is (slots, queries). Constants from the host: THREADS, OUTPUTS.

var<workgroup> room: array<vec4f, THREADS>;

@compute @workgroup_size(THREADS)
fn residual(id: Invocation) {
    let record = (job.first_item + id.group.y) * OUTPUTS * (COEFFICIENTS + job.vectors);
    let query = theta[record];
    var totals = vec4f();
    let first = id.group.x * THREADS + id.thread;
    for (var row = first; row < job.span.count; row += id.groups.x * THREADS) {
        let seen = observe(job.span, row, query);
        let loss = weighted_loss(id.group.y * OUTPUTS * job.span.count + row, seen);
        totals += vec4f(loss, seen.weight, 0.0, 0.0);
    }
    totals = sum_over_teams(totals, id.thread, 1u, THREADS);
    if id.thread == 0u {
        // The rows are counted by gradient.wgsl, which runs last.
        add_header(id.group.x, record, totals.x, totals.y, 0.0);
    }
}
