// The sums of gradient.wgsl for many outputs, as a matrix product.
//
// The slots take turns at the rows, DEPTH at a time. The intercepts' sums are made on the way in.
// The grid is (tiles of outputs x tiles of columns, slots). Constants from the host: OUTPUTS.

#import shared/eta
#import shared/partials
#import shared/rows
#import {tile}

const ROW_LOADS = (LONG * DEPTH + THREADS - 1u) / THREADS;
const PLANE_LOADS = (BROAD * DEPTH + THREADS - 1u) / THREADS;

var<workgroup> room: array<vec4f, THREADS>;
// The tile's first plane and first vec4 column.
var<private> corner: vec2u;
// This workgroup's, and the number of all.
var<private> slots: vec2u;
var<private> loaded_rows: array<vec4f, ROW_LOADS>;
var<private> loaded_planes: array<vec4f, PLANE_LOADS>;
var<private> border: array<vec4f, PLANE_LOADS>;

fn start_of(turn: u32) -> u32 {
    return (slots.x + turn * slots.y) * DEPTH;
}

// Whatever lies past the end repeats the last row, column or plane.
fn load_stage(turn: u32, thread: u32) {
    let column = min(corner.y + thread % LONG, job.vectors - 1u);
    for (var i = 0u; i < ROW_LOADS; i++) {
        let index = start_of(turn) + (thread + i * THREADS) / LONG;
        loaded_rows[i] = features[row_of(job.span, index) * job.vectors + column];
    }
    let row = min(start_of(turn) + thread % DEPTH, job.span.count - 1u);
    for (var i = 0u; i < PLANE_LOADS; i++) {
        let first = corner.x + (thread + i * THREADS) / DEPTH * 4u;
        for (var k = 0u; k < 4u; k++) {
            loaded_planes[i][k] = get_output(row, min(first + k, job.items * OUTPUTS - 1u));
        }
    }
}

fn store_stage(turn: u32, thread: u32) {
    for (var i = 0u; i < ROW_LOADS; i++) {
        let term = (thread + i * THREADS) / LONG;
        if term < DEPTH {
            put(term, thread % LONG, loaded_rows[i]);
        }
    }
    let inside = start_of(turn) + thread % DEPTH < job.span.count;
    for (var i = 0u; i < PLANE_LOADS; i++) {
        let place = (thread + i * THREADS) / DEPTH;
        let residuals = select(vec4f(), loaded_planes[i], inside);
        border[i] += residuals;
        if place < BROAD {
            put(thread % DEPTH, LONG + place, residuals);
        }
    }
}

fn record_of(output: u32) -> u32 {
    return (corner.x + output) * (COEFFICIENTS + job.vectors);
}

fn is_plane(output: u32) -> bool {
    return output < 4u * BROAD && corner.x + output < job.items * OUTPUTS;
}

fn take(output: u32, place: u32, sums: vec4f) {
    if is_plane(output) && corner.y + place < job.vectors {
        add_partial(slots.x, record_of(output) + COEFFICIENTS + corner.y + place, sums);
    }
}

fn take_intercept(output: u32, sum: f32, rows: f32) {
    add_partial(slots.x, record_of(output) + INTERCEPT, vec4f(sum, 0.0, 0.0, 0.0));
    if (corner.x + output) % OUTPUTS == 0u {
        let header = slots.x * job.slot_width + record_of(output);
        partials[header] = with_rows(partials[header], rows);
    }
}

fn run_tiled_gradient(group: vec3u, groups: vec3u, thread: u32) {
    let across = (job.vectors + LONG - 1u) / LONG;
    corner = vec2u(group.x / across * 4u * BROAD, group.x % across * LONG);
    slots = vec2u(group.y, groups.y);
    let stride = groups.y * DEPTH;
    let stages = (job.span.count - group.y * DEPTH + stride - 1u) / stride;
    multiply_tile(stages, thread);

    let rows = (stages - 1u) * DEPTH + min(DEPTH, job.span.count - start_of(stages - 1u));
    for (var i = 0u; i < PLANE_LOADS; i++) {
        room[thread] = border[i];
        workgroupBarrier();
        let k = thread % DEPTH;
        let output = (thread + i * THREADS) / DEPTH * 4u + k;
        if corner.y == 0u && k < 4u && is_plane(output) {
            var sum = vec4f();
            for (var term = 0u; term < DEPTH; term++) {
                sum += room[thread - k + term];
            }
            take_intercept(output, dot(sum, vec4f(vec4u(k) == vec4u(0u, 1u, 2u, 3u))), f32(rows));
        }
        workgroupBarrier();
    }
}
