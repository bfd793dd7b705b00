// Many descent steps in one dispatch, where a batch is too small to occupy more than a workgroup.
// It follows fused.wgsl or fused_many.wgsl. The span holds the batches, one after another.

#import shared/step
#import {pass}

fn run_small_batches(group: vec3u, groups: vec3u, thread: u32) {
    var step_number = job.first_step;
    for (var start = 0u; start < job.span.count; start += job.batch_size) {
        let count = min(job.batch_size, job.span.count - start);
        sum_rows(Span(job.span.first + start, 0u, 0u, count), 0u, 1u, thread);
        storageBarrier();
        for (var k = 0u; k < OUTPUTS; k++) {
            take_step(k, step_number, 1u, thread);
        }
        storageBarrier();
        step_number++;
    }
}
