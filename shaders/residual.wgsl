// Turns the output of predict.wgsl into weighted residuals, and sums the loss and the weight.
// With gradient.wgsl, this is the pass for rows or classes that do not fit in registers.
// The grid is (slots, queries). Constants from the host: THREADS, OUTPUTS.

#import shared/eta
#import shared/loss
#import shared/partials

var<workgroup> room: array<vec4f, THREADS>;

fn run_residual(group: vec3u, groups: vec3u, thread: u32) {
    let record = (job.first_item + group.y) * OUTPUTS * (COEFFICIENTS + job.vectors);
    let query = theta[record];
    var totals = vec4f();
    let first = group.x * THREADS + thread;
    for (var row = first; row < job.span.count; row += groups.x * THREADS) {
        let seen = observe(job.span, row, query);
        let loss = weighted_loss(group.y * OUTPUTS * job.span.count + row, seen);
        totals += vec4f(loss, seen.weight, 0.0, 0.0);
    }
    totals = sum_over_teams(totals, thread, 1u, THREADS);
    if thread == 0u {
        // The rows are counted by gradient.wgsl, which runs last.
        add_header(group.x, record, totals.x, totals.y, 0.0);
    }
}
