// Sums across the LANES threads that share a row, by shuffles. LANES is a power of two that fits
// in the smallest subgroup. The twin is lanes_portable.wgsl.

struct Invocation {
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_size) subgroup_size: u32,
    @builtin(subgroup_invocation_id) lane: u32,
}

var<private> dots: array<f32, DOTS>;

// Nothing promises that local_invocation_index follows the subgroups.
fn thread_of(id: Invocation) -> u32 {
    return id.subgroup * id.subgroup_size + id.lane;
}

fn sum_dots_over_lanes(thread: u32) {
    for (var level = 0u; level < firstTrailingBit(LANES); level++) {
        for (var d = 0u; d < DOTS; d++) {
            dots[d] += subgroupShuffleXor(dots[d], 1u << level);
        }
    }
}
