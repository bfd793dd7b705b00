// What every kernel is told. The twins of these structs are in src/backend/gpu/kernels/job.rs.

// Rows of one buffer: runs of RUN rows, with `gap` rows skipped after each run.
struct Span {
    first: u32,
    // The place of `first` within its run.
    phase: u32,
    gap: u32,
    count: u32,
}

// Where each number sits in a row of the response. The target is at 0, so 0 means "absent".
struct Fields {
    stride: u32,
    weight: u32,
    offset: u32,
    fold: u32,
}

// One round of sparse_sums.wgsl.
struct Round {
    // Where the headers of its slices are.
    first_slice: u32,
    slices: u32,
    is_first: u32,
    reads_partials: u32,
    // In numbers: where the records start in `theta`, and the length of one.
    first_record: u32,
    record_width: u32,
    // Where the partial sums start in `eta`, and how many a plane has.
    first_partial: u32,
    partials: u32,
}

// What shaders/family/composed.wgsl is told: places in the lists of families and of links, the
// power or theta, and the range of the linear predictor.
struct Law {
    family: u32,
    link: u32,
    parameter: f32,
    lowest: f32,
    highest: f32,
    is_share: u32,
    is_expected: u32,
    unused: u32,
}

struct Job {
    span: Span,
    fields: Fields,
    law: Law,
    round: Round,
    // The vec4s in a row.
    vectors: u32,
    // The queries, outputs or tiles to work on.
    first_item: u32,
    items: u32,
    // The vec4s in a slot of partial sums, and how many slots hold sums already.
    slot_width: u32,
    used_slots: u32,
    // Joins the row count, so that the sums of an earlier pass cannot stand in for this one's.
    stamp: u32,
    // The vec4 columns that a workgroup of reduce.wgsl sums.
    lanes: u32,
    first_step: u32,
    batch_size: u32,
    // Turns a batch's sum into its mean.
    gradient_scale: f32,
    // The index of the span's first row in the whole data set.
    origin_low: u32,
    origin_high: u32,
}

@group(1) @binding(0) var<uniform> job: Job;

const RUN = 64u;

// How far the span's row number `index` is from its first row.
fn distance_in(span: Span, index: u32) -> u32 {
    return index + (span.phase + index) / RUN * span.gap;
}

// Past the end this repeats the last row, so that loads need no branch.
fn row_of(span: Span, index: u32) -> u32 {
    return span.first + distance_in(span, min(index, span.count - 1u));
}
