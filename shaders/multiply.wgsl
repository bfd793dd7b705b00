// Nothing but multiply-adds: the ceiling for the Hessian. The span counts each thread's rounds
// of 64. Constants from the host: THREADS.

#import shared/partials

var<workgroup> room: array<vec4f, THREADS>;

fn run_multiply(group: vec3u, groups: vec3u, thread: u32) {
    // Unknown to the compiler, so that it can fold nothing away.
    let factor = job.gradient_scale;
    var sums: array<vec4f, 4>;
    for (var i = 0u; i < 4u; i++) {
        sums[i] = vec4f(vec4u(0u, 1u, 2u, 3u) + 4u * i + thread);
    }
    for (var round = 0u; round < job.span.count; round++) {
        for (var i = 0u; i < 16u; i++) {
            sums[i % 4u] = fma(sums[i % 4u], vec4f(factor), vec4f(factor));
        }
    }
    let mean = dot(sums[0] + sums[1] + sums[2] + sums[3], vec4f(1.0 / 16.0));
    let totals = sum_over_teams(vec4f(mean, 0.0, 1.0, 0.0), thread, 1u, THREADS);
    if thread == 0u {
        add_header(group.x, 0u, totals.x, totals.y, totals.z);
    }
}
