// Sums the used slots down to the first few, in place and in a fixed order.
// The grid is (blocks of job.lanes columns, slots to keep). Constants from the host: THREADS.

var<workgroup> room: array<vec4f, THREADS>;

@compute @workgroup_size(THREADS)
fn reduce(id: Invocation) {
    let teams = THREADS / job.lanes;
    let team = id.thread / job.lanes;
    let kept = id.groups.y;
    let stride = id.groups.x * job.lanes;
    for (var first = id.group.x * job.lanes; first < job.slot_width; first += stride) {
        let column = min(first + id.thread % job.lanes, job.slot_width - 1u);
        var sum = vec4f();
        for (var slot = id.group.y + team * kept; slot < job.used_slots; slot += teams * kept) {
            sum += partials[slot * job.slot_width + column];
        }
        sum = sum_over_teams(sum, id.thread, job.lanes, teams);
        if team == 0u && first + id.thread < job.slot_width {
            partials[id.group.y * job.slot_width + column] = sum;
        }
    }
}
