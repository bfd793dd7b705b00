// The descent step that follows a pass.
// The grid is (outputs). Constants from the host: THREADS, OUTPUTS.

#import shared/step

var<workgroup> room: array<vec4f, THREADS>;

fn run_descent_step(group: vec3u, groups: vec3u, thread: u32) {
    take_step(group.x, job.first_step, job.used_slots, thread);
}
