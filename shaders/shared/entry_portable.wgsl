// The entry point of a kernel that uses no subgroups. The host puts in the kernel's name.
// Builtins are separate parameters, since DXC and Tint reject them inside a struct.

@compute @workgroup_size(THREADS)
fn KERNEL(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    run_KERNEL(group, groups, thread);
}
