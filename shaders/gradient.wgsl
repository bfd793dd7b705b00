// Sums residual x row, from the output of residual.wgsl.
//
// A thread owns one vec4 column, or the intercept, for BLOCK outputs, and walks down the rows
// four at a time. The grid is (columns x blocks, slots).
// Constants from the host: THREADS, OUTPUTS, BLOCK.

#import shared/eta
#import shared/partials
#import shared/rows

var<workgroup> room: array<vec4f, 1>;

fn run_gradient(group: vec3u, groups: vec3u, thread: u32) {
    let span = job.span;
    let slot = group.y;
    let planes = job.items * OUTPUTS;
    let item = group.x * THREADS + thread;
    let column = item % (job.vectors + 1u);
    let first_plane = item / (job.vectors + 1u) * BLOCK;
    let is_intercept = column == job.vectors;
    if first_plane >= planes {
        return;
    }

    var sums: array<vec4f, BLOCK>;
    var z: mat4x4f;
    var residuals: vec4f;
    var rows = 0.0;
    for (var start = slot * 4u; start < span.count; start += groups.y * 4u) {
        for (var r = 0u; r < 4u; r++) {
            let at = row_of(span, start + r) * job.vectors + min(column, job.vectors - 1u);
            z[r] = select(features[at], vec4f(1.0, 0.0, 0.0, 0.0), is_intercept);
        }
        let inside = start + vec4u(0u, 1u, 2u, 3u) < vec4u(span.count);
        for (var k = 0u; k < BLOCK; k++) {
            for (var r = 0u; r < 4u; r++) {
                let row = min(start + r, span.count - 1u);
                residuals[r] = get_output(row, min(first_plane + k, planes - 1u));
            }
            sums[k] += z * select(vec4f(), residuals, inside);
        }
        rows += dot(vec4f(inside), vec4f(1.0));
    }

    for (var k = 0u; k < BLOCK; k++) {
        let plane = first_plane + k;
        if plane < planes {
            let record = (job.first_item * OUTPUTS + plane) * (COEFFICIENTS + job.vectors);
            let place = select(COEFFICIENTS + column, INTERCEPT, is_intercept);
            add_partial(slot, record + place, sums[k]);
            if is_intercept && plane % OUTPUTS == 0u {
                let header = slot * job.slot_width + record;
                partials[header] = with_rows(partials[header], rows);
            }
        }
    }
}
