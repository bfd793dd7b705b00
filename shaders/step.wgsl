// The descent step that follows a pass.
// The grid is (outputs). Constants from the host: THREADS, OUTPUTS.

var<workgroup> room: array<vec4f, THREADS>;

@compute @workgroup_size(THREADS)
fn descent_step(id: Invocation) {
    take_step(id.group.x, job.first_step, job.used_slots, id.thread);
}
