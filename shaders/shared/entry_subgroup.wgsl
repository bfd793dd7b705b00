// The entry point of a kernel that uses subgroups. The twin is entry_portable.wgsl.

var<private> subgroup_index: u32;

@compute @workgroup_size(THREADS)
fn KERNEL(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_size) lanes: u32,
    @builtin(subgroup_invocation_id) lane: u32,
) {
    subgroup_index = subgroup;
    // Nothing promises that local_invocation_index follows the subgroups.
    run_KERNEL(group, groups, subgroup * lanes + lane);
}
