// Linear predictors of rows of any width, for any number of outputs.
//
// A team of LANES threads walks along four rows, for BLOCK outputs at once.
// The grid is (blocks of outputs, rows), so that the blocks find the rows in the cache.
// Constants from the host: THREADS, LANES, BLOCK, HOLE.

#import shared/eta
#import shared/rows
#import {lanes}

const TEAMS = THREADS / LANES;
const DOTS = 4u * BLOCK;
// Marks a row that has a hole, and cannot overflow when the lanes are summed.
const UNKNOWN = 1e35;

fn run_predict(group: vec3u, groups: vec3u, thread: u32) {
    let lane = thread % LANES;
    let first_row = group.y * 4u * TEAMS + thread / LANES;
    let first_output = group.x * BLOCK;
    var starts: vec4u;
    for (var r = 0u; r < 4u; r++) {
        starts[r] = row_of(job.span, first_row + r * TEAMS) * job.vectors;
    }
    var records: array<u32, BLOCK>;
    for (var k = 0u; k < BLOCK; k++) {
        let output = job.first_item + min(first_output + k, job.items - 1u);
        records[k] = output * (COEFFICIENTS + job.vectors);
    }

    var sums: array<vec4f, BLOCK>;
    var largest = vec4f();
    for (var column = lane; column < job.vectors; column += LANES) {
        let at = starts + column;
        let z = mat4x4f(features[at.x], features[at.y], features[at.z], features[at.w]);
        for (var k = 0u; k < BLOCK; k++) {
            sums[k] += theta[records[k] + COEFFICIENTS + column] * z;
        }
        let t = transpose(z);
        largest = max(largest, max(max(abs(t[0]), abs(t[1])), max(abs(t[2]), abs(t[3]))));
    }

    for (var d = 0u; d < DOTS; d++) {
        dots[d] = select(sums[d / 4u][d % 4u], UNKNOWN, largest[d % 4u] >= HOLE);
    }
    sum_dots_over_lanes(thread);
    for (var d = 0u; d < DOTS; d++) {
        let row = first_row + d % 4u * TEAMS;
        let output = first_output + d / 4u;
        if lane == 0u && row < job.span.count && output < job.items {
            set_output(row, output, dots[d] + theta[records[d / 4u] + INTERCEPT].x);
        }
    }
    // After the last plane, a sign that the dispatch got to its end.
    if thread == 0u && all(group + 1u == groups) {
        set_output(0u, job.items, f32(job.stamp));
    }
}
