// Turns the output of predict.wgsl into what hessian.wgsl multiplies each row by.
// The grid is (rows, pairs of outputs). Constants from the host: THREADS, OUTPUTS.

#import shared/eta
#import shared/loss
#import shared/triangle

// For each pair and row: the root of |weight x curvature|, and the weight.
@group(1) @binding(4) var<storage, read_write> roots: array<vec2f>;

fn run_curvature(group: vec3u, groups: vec3u, thread: u32) {
    let row = group.x * THREADS + thread;
    if row >= job.span.count {
        return;
    }
    let pair = triangle_place(job.first_item + group.y);
    let seen = observe(job.span, row, theta[0]);
    roots[group.y * job.span.count + row] = root_and_weight(row, seen, pair);
}
