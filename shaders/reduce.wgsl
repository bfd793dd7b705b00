// Sums the used slots down to the first few, in place and in a fixed order.
// The grid is (blocks of job.lanes columns, slots to keep). Constants from the host: THREADS.

#import shared/partials

var<workgroup> room: array<vec4f, THREADS>;

fn run_reduce(group: vec3u, groups: vec3u, thread: u32) {
    let teams = THREADS / job.lanes;
    let team = thread / job.lanes;
    let kept = groups.y;
    let stride = groups.x * job.lanes;
    for (var first = group.x * job.lanes; first < job.slot_width; first += stride) {
        let column = min(first + thread % job.lanes, job.slot_width - 1u);
        var sum = vec4f();
        for (var slot = group.y + team * kept; slot < job.used_slots; slot += teams * kept) {
            sum += partials[slot * job.slot_width + column];
        }
        sum = sum_over_teams(sum, thread, job.lanes, teams);
        if team == 0u && first + thread < job.slot_width {
            partials[group.y * job.slot_width + column] = sum;
        }
    }
}
