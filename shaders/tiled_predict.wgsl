// The linear predictors of many outputs, as a matrix product. It does not mark rows with holes.
//
// A thread loads one vec4 of four rows, or of four outputs, and stages them transposed.
// The grid is (tiles of outputs, tiles of rows), so that the former find the rows in the cache.

#import shared/eta
#import shared/rows
#import {tile}

const DEEP = DEPTH / 4u;
const BLOCKS = (LONG + BROAD) * DEEP;
const LOADS = (BLOCKS + THREADS - 1u) / THREADS;

// The tile's first output and first row.
var<private> corner: vec2u;
var<private> starts: array<vec4u, LOADS>;
var<private> loaded: array<mat4x4f, LOADS>;

fn record_of(output: u32) -> u32 {
    return min(corner.x + output, job.items - 1u) * (COEFFICIENTS + job.vectors);
}

fn load_stage(turn: u32, thread: u32) {
    let column = min(turn * DEEP + thread % DEEP, job.vectors - 1u);
    for (var i = 0u; i < LOADS; i++) {
        let at = starts[i] + column;
        if thread + i * THREADS < LONG * DEEP {
            loaded[i] = mat4x4f(features[at.x], features[at.y], features[at.z], features[at.w]);
        } else {
            loaded[i] = mat4x4f(theta[at.x], theta[at.y], theta[at.z], theta[at.w]);
        }
    }
}

fn store_stage(turn: u32, thread: u32) {
    let inside = turn * DEEP + thread % DEEP < job.vectors;
    for (var i = 0u; i < LOADS; i++) {
        let block = thread + i * THREADS;
        let terms = transpose(loaded[i]);
        if block < BLOCKS {
            for (var d = 0u; d < 4u; d++) {
                put(d * DEEP + thread % DEEP, block / DEEP, select(vec4f(), terms[d], inside));
            }
        }
    }
}

fn take(output: u32, place: u32, sums: vec4f) {
    let intercept = theta[record_of(output) + INTERCEPT].x;
    for (var r = 0u; r < 4u; r++) {
        let row = corner.y + 4u * place + r;
        if row < job.span.count && corner.x + output < job.items {
            set_output(row, corner.x + output, sums[r] + intercept);
        }
    }
}

fn run_tiled_predict(group: vec3u, groups: vec3u, thread: u32) {
    corner = group.xy * 4u * vec2u(BROAD, LONG);
    for (var i = 0u; i < LOADS; i++) {
        let place = (thread + i * THREADS) / DEEP;
        for (var r = 0u; r < 4u; r++) {
            let row = row_of(job.span, corner.y + 4u * place + r) * job.vectors;
            let record = record_of(4u * (max(place, LONG) - LONG) + r) + COEFFICIENTS;
            starts[i][r] = select(record, row, place < LONG);
        }
    }
    multiply_tile((job.vectors + DEEP - 1u) / DEEP, thread);
}
