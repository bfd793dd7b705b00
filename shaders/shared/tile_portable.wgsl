// One tile of a matrix product: LONG vec4s of rows or columns, by BROAD vec4s of outputs.
//
// DEPTH terms of both factors are staged while the next ones load, and a thread keeps an 8 x 8
// block in registers. A kernel provides `load_stage`, `store_stage` (which calls `put`) and `take`.
// The twin is tile_tensor.wgsl. Constants from the host: THREADS, DEPTH, LONG, BROAD.

// The padding puts neighbouring terms on different banks.
var<workgroup> stage: array<array<vec4f, LONG + BROAD + 1u>, DEPTH>;

// The outputs' places follow the long side's.
fn put(term: u32, place: u32, value: vec4f) {
    stage[term][place] = value;
}

fn plus_outer(sum: mat4x4f, a: vec4f, b: vec4f) -> mat4x4f {
    return mat4x4f(sum[0] + a.x * b, sum[1] + a.y * b, sum[2] + a.z * b, sum[3] + a.w * b);
}

fn multiply_tile(stages: u32, thread: u32) {
    const HALF = vec2u(BROAD, LONG) / 2u;
    let low = vec2u(thread / HALF.y, thread % HALF.y);
    let high = low + HALF;
    var low_low = mat4x4f();
    var low_high = mat4x4f();
    var high_low = mat4x4f();
    var high_high = mat4x4f();
    load_stage(0u, thread);
    for (var turn = 0u; turn < stages; turn++) {
        store_stage(turn, thread);
        workgroupBarrier();
        load_stage(turn + 1u, thread);
        for (var i = 0u; i < DEPTH; i++) {
            let a_low = stage[i][LONG + low.x];
            let a_high = stage[i][LONG + high.x];
            let b_low = stage[i][low.y];
            let b_high = stage[i][high.y];
            low_low = plus_outer(low_low, a_low, b_low);
            low_high = plus_outer(low_high, a_low, b_high);
            high_low = plus_outer(high_low, a_high, b_low);
            high_high = plus_outer(high_high, a_high, b_high);
        }
        workgroupBarrier();
    }
    take_four(low.x, low.y, low_low);
    take_four(low.x, high.y, low_high);
    take_four(high.x, low.y, high_low);
    take_four(high.x, high.y, high_high);
}

fn take_four(outputs: u32, place: u32, sums: mat4x4f) {
    for (var i = 0u; i < 4u; i++) {
        take(4u * outputs + i, place, sums[i]);
    }
}
