// Which thread this is, in a kernel that uses no subgroups.

struct Invocation {
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
}

fn thread_of(id: Invocation) -> u32 {
    return id.thread;
}
