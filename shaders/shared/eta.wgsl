// Linear predictors or residuals in device memory: one plane for each output, a span long.

#import shared/job

@group(1) @binding(3) var<storage, read_write> eta: array<f32>;

fn get_output(row: u32, k: u32) -> f32 {
    return eta[row + k * job.span.count];
}

fn set_output(row: u32, k: u32, value: f32) {
    eta[row + k * job.span.count] = value;
}
