// Sums across the LANES threads that share a row, through workgroup memory. LANES is a power of
// two. The twin is lanes_subgroup.wgsl.

const LANE_FAN = min(LANES, 8u);

var<private> dots: array<f32, DOTS>;
var<workgroup> exchange: array<f32, DOTS * THREADS>;

fn sum_dots_over_lanes(thread: u32) {
    if LANES == 1u {
        return;
    }
    let lane = thread % LANES;
    for (var d = 0u; d < DOTS; d++) {
        exchange[d * THREADS + thread] = dots[d];
    }
    workgroupBarrier();
    if LANES > LANE_FAN {
        if lane < LANE_FAN {
            for (var d = 0u; d < DOTS; d++) {
                for (var i = 1u; i < LANES / LANE_FAN; i++) {
                    dots[d] += exchange[d * THREADS + thread + i * LANE_FAN];
                }
                exchange[d * THREADS + thread] = dots[d];
            }
        }
        workgroupBarrier();
    }
    for (var d = 0u; d < DOTS; d++) {
        dots[d] = 0.0;
        for (var i = 0u; i < LANE_FAN; i++) {
            dots[d] += exchange[d * THREADS + thread - lane + i];
        }
    }
    workgroupBarrier();
}
