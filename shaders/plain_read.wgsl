// A plain read of device memory: the ceiling for the fused pass, with as many loads in flight.
// The span counts vec4s, a multiple of 4 THREADS. Constants from the host: THREADS.

#import shared/partials
#import shared/rows

var<workgroup> room: array<vec4f, THREADS>;

fn run_plain_read(group: vec3u, groups: vec3u, thread: u32) {
    var sum = vec4f();
    var count = 0.0;
    let first = group.x * 4u * THREADS + thread;
    for (var at = first; at < job.span.count; at += groups.x * 4u * THREADS) {
        sum += features[at] + features[at + THREADS]
            + features[at + 2u * THREADS] + features[at + 3u * THREADS];
        count += 4.0;
    }
    let totals = sum_over_teams(vec4f(dot(sum, sum), 0.0, count, 0.0), thread, 1u, THREADS);
    if thread == 0u {
        add_header(group.x, 0u, totals.x, totals.y, totals.z);
    }
}
