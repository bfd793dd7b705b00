// A plain read of device memory: the ceiling for the fused pass, with as many loads in flight.
// The span counts vec4s, a multiple of 4 THREADS. Constants from the host: THREADS.

var<workgroup> room: array<vec4f, THREADS>;

@compute @workgroup_size(THREADS)
fn plain_read(id: Invocation) {
    var sum = vec4f();
    var count = 0.0;
    let first = id.group.x * 4u * THREADS + id.thread;
    for (var at = first; at < job.span.count; at += id.groups.x * 4u * THREADS) {
        sum += features[at] + features[at + THREADS]
            + features[at + 2u * THREADS] + features[at + 3u * THREADS];
        count += 4.0;
    }
    let totals = sum_over_teams(vec4f(dot(sum, sum), 0.0, count, 0.0), id.thread, 1u, THREADS);
    if id.thread == 0u {
        add_header(id.group.x, 0u, totals.x, totals.y, totals.z);
    }
}
