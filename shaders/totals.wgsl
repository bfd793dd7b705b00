// Sums the losses and weights that softmax.wgsl has left.
// The grid is (slots, queries). Constants from the host: THREADS, OUTPUTS.

#import shared/eta
#import shared/partials
#import shared/rows

var<workgroup> room: array<vec4f, THREADS>;

fn run_totals(group: vec3u, groups: vec3u, thread: u32) {
    let plane = job.first_item + 2u * group.y;
    var sum = vec2f();
    for (var row = group.x * THREADS + thread; row < job.span.count; row += groups.x * THREADS) {
        sum += vec2f(get_output(row, plane), get_output(row, plane + 1u));
    }
    let all = sum_over_teams(vec4f(sum, 0.0, 0.0), thread, 1u, THREADS);
    if thread == 0u {
        add_header(group.x, group.y * OUTPUTS * (COEFFICIENTS + job.vectors), all.x, all.y, 0.0);
    }
}
