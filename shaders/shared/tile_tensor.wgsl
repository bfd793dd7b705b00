// The product of tile_portable.wgsl on tensor cores: factors in f16, and sums in f32.
//
// A tile is 8 x 8 fragments of SIDE x SIDE, and each of the eight subgroups keeps 2 x 4 of them.
// Constants from the host: THREADS, DEPTH, LONG, BROAD, SIDE, and the fragments Left, Right and Sum.

enable f16;
enable wgpu_cooperative_matrix;

// In vec4s. The padding puts neighbouring terms on different banks.
const STAGE_WIDTH = LONG + BROAD + 2u;
const FRAGMENT = SIDE * SIDE;
const ACROSS = SIDE / 4u;
const LARGEST_HALF = vec4f(65504.0);

var<workgroup> stage: array<array<f16, 4>, DEPTH * STAGE_WIDTH>;
var<workgroup> fragments: array<f32, 8u * FRAGMENT>;

// A hole must stay finite, so that it vanishes times 0.
fn put(term: u32, place: u32, value: vec4f) {
    let rounded = vec4h(clamp(value, -LARGEST_HALF, LARGEST_HALF));
    stage[term * STAGE_WIDTH + place] = array(rounded.x, rounded.y, rounded.z, rounded.w);
}

// Where each subgroup's fragments start, among the outputs and along the long side.
fn corner_of(subgroup: u32) -> vec2u {
    return vec2u(subgroup / 2u * 2u, subgroup % 2u * 4u);
}

// Hands over one fragment of every subgroup. Only a copy in memory can be taken apart.
@diagnostic(off, derivative_uniformity)
fn take_fragments(sum: Sum, place: vec2u, thread: u32) {
    coopStoreT(sum, &fragments[subgroup_index * FRAGMENT], SIDE);
    workgroupBarrier();
    for (var i = 4u * thread; i < 8u * FRAGMENT; i += 4u * THREADS) {
        let at = (corner_of(i / FRAGMENT) + place) * SIDE + vec2u(i / SIDE % SIDE, i % SIDE);
        let four = vec4f(fragments[i], fragments[i + 1u], fragments[i + 2u], fragments[i + 3u]);
        take(at.x, at.y / 4u, four);
    }
    workgroupBarrier();
}

// naga takes every argument for non-uniform, though `stages` is the same throughout a workgroup.
@diagnostic(off, derivative_uniformity)
fn multiply_tile(stages: u32, thread: u32) {
    const STRIDE = 4u * STAGE_WIDTH;
    let first = corner_of(subgroup_index) * ACROSS + vec2u(LONG, 0u);
    var top_0 = Sum();
    var top_1 = Sum();
    var top_2 = Sum();
    var top_3 = Sum();
    var bottom_0 = Sum();
    var bottom_1 = Sum();
    var bottom_2 = Sum();
    var bottom_3 = Sum();
    load_stage(0u, thread);
    for (var turn = 0u; turn < stages; turn++) {
        store_stage(turn, thread);
        workgroupBarrier();
        load_stage(turn + 1u, thread);
        for (var term = 0u; term < DEPTH; term += SIDE) {
            let at = term * STAGE_WIDTH + first;
            let top = coopLoad<Left>(&stage[at.x][0], STRIDE);
            let bottom = coopLoad<Left>(&stage[at.x + ACROSS][0], STRIDE);
            let right_0 = coopLoadT<Right>(&stage[at.y][0], STRIDE);
            top_0 = coopMultiplyAdd(top, right_0, top_0);
            bottom_0 = coopMultiplyAdd(bottom, right_0, bottom_0);
            let right_1 = coopLoadT<Right>(&stage[at.y + ACROSS][0], STRIDE);
            top_1 = coopMultiplyAdd(top, right_1, top_1);
            bottom_1 = coopMultiplyAdd(bottom, right_1, bottom_1);
            let right_2 = coopLoadT<Right>(&stage[at.y + 2u * ACROSS][0], STRIDE);
            top_2 = coopMultiplyAdd(top, right_2, top_2);
            bottom_2 = coopMultiplyAdd(bottom, right_2, bottom_2);
            let right_3 = coopLoadT<Right>(&stage[at.y + 3u * ACROSS][0], STRIDE);
            top_3 = coopMultiplyAdd(top, right_3, top_3);
            bottom_3 = coopMultiplyAdd(bottom, right_3, bottom_3);
        }
        workgroupBarrier();
    }
    take_fragments(top_0, vec2u(0u, 0u), thread);
    take_fragments(top_1, vec2u(0u, 1u), thread);
    take_fragments(top_2, vec2u(0u, 2u), thread);
    take_fragments(top_3, vec2u(0u, 3u), thread);
    take_fragments(bottom_0, vec2u(1u, 0u), thread);
    take_fragments(bottom_1, vec2u(1u, 1u), thread);
    take_fragments(bottom_2, vec2u(1u, 2u), thread);
    take_fragments(bottom_3, vec2u(1u, 3u), thread);
}
