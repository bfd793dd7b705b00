// Sums across the LANES threads that share a row, by shuffles. LANES is a power of two that fits
// in the smallest subgroup. The twin is lanes_portable.wgsl.

var<private> dots: array<f32, DOTS>;

fn sum_dots_over_lanes(thread: u32) {
    for (var level = 0u; level < firstTrailingBit(LANES); level++) {
        for (var d = 0u; d < DOTS; d++) {
            dots[d] += subgroupShuffleXor(dots[d], 1u << level);
        }
    }
}
