// Copies listed rows of a chunk, and their response, to their places in a run of batches.
// A thread copies one vec4, or one row's response. Constants from the host: THREADS.

#import shared/job

@group(0) @binding(0) var<storage, read> features: array<vec4f>;
@group(0) @binding(1) var<storage, read> response: array<f32>;
// A row of the chunk, and where it goes. The span is a range of this list.
@group(1) @binding(1) var<storage, read_write> moves: array<vec2u>;
@group(1) @binding(3) var<storage, read_write> gathered_features: array<vec4f>;
@group(1) @binding(4) var<storage, read_write> gathered_response: array<f32>;

fn run_gather(group: vec3u, groups: vec3u, thread: u32) {
    let item = group.x * THREADS + thread;
    let index = item / (job.vectors + 1u);
    let column = item % (job.vectors + 1u);
    if index >= job.span.count {
        return;
    }
    let rows = moves[job.span.first + index];
    if column < job.vectors {
        gathered_features[rows.y * job.vectors + column] = features[rows.x * job.vectors + column];
    } else {
        let stride = job.fields.stride;
        for (var i = 0u; i < stride; i++) {
            gathered_response[rows.y * stride + i] = response[rows.x * stride + i];
        }
    }
}
