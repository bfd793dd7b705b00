// One round of the sums over sparse rows: of each row times the parameters if BY_ROWS, and
// otherwise of each column times the residuals. src/backend/gpu/rows/layout/slices.rs lays them out.
//
// A thread sums one piece of a row or column, four entries at a step, for BLOCK planes. The pieces
// of a slice are equally long and interleaved. No two threads of a round have the same goal.
// The grid is (slices, blocks of planes). Constants from the host: THREADS, LANES, BLOCK, BY_ROWS, HOLE.

#import shared/eta

@group(0) @binding(0) var<storage, read> words: array<vec4u>;
@group(1) @binding(1) var<storage, read_write> theta: array<f32>;
// Laid out like the records of `theta`. Its first number counts the rounds that got to their end.
@group(1) @binding(4) var<storage, read_write> gradient: array<f32>;

const HAS_INDICES = 256u;
const HAS_VALUES = 512u;
// Marks a goal that is a partial sum, which a later round takes up.
const PARTIAL = 0x80000000u;
const NONE = 0xffffffffu;
const INTERCEPT = 4u;
const WITNESS_BASE = 0x800000u;
// Marks a row that has a hole.
const UNKNOWN = 1e32;

// The inverse of `row_of`. For a row outside the span it is the span's count or more.
fn indices_in(span: Span, rows: vec4u) -> vec4u {
    let distances = rows - span.first;
    if span.gap == 0u {
        return distances;
    }
    let period = RUN + min(span.gap, 1u << 30u);
    let along = distances + span.phase;
    let is_sampled = max(along % period, distances >> vec4u(24u)) < vec4u(RUN);
    return select(vec4u(NONE), along / period * RUN + along % period - span.phase, is_sampled);
}

fn record_of(plane: u32) -> u32 {
    return plane * job.round.record_width;
}

fn partials_of(plane: u32) -> u32 {
    return job.round.first_partial + (plane - job.first_item) * job.round.partials;
}

// What some entries are multiplied by: parameters, residuals or partial sums.
fn factors(indices: vec4u, plane: u32) -> vec4f {
    if BY_ROWS && job.round.reads_partials == 0u {
        let at = job.round.first_record + record_of(plane) + indices;
        return vec4f(theta[at.x], theta[at.y], theta[at.z], theta[at.w]);
    }
    let at = select(plane * job.span.count, partials_of(plane), job.round.reads_partials != 0u) + indices;
    return vec4f(eta[at.x], eta[at.y], eta[at.z], eta[at.w]);
}

// A slice's header holds its start, its steps, its lanes with the flags above, and its first index.
fn sum_piece(header: vec4u, lane: u32, first_plane: u32) {
    let lanes = header.z & 255u;
    let goal = words[header.x + lane / 4u][lane % 4u];
    let row = indices_in(job.span, vec4u(goal)).x;
    if BY_ROWS && goal < PARTIAL && row >= job.span.count {
        return;
    }
    let last_plane = job.first_item + job.items - 1u;
    let reads_rows = !BY_ROWS && job.round.reads_partials == 0u;

    var sums: array<vec4f, BLOCK>;
    var largest = vec4f();
    var at = header.x + (lanes + 3u) / 4u + lane;
    for (var step = 0u; step < header.y; step++) {
        // The dense part has no indices, and indicators have no values.
        let places = 4u * step + vec4u(0u, 1u, 2u, 3u);
        var indices = header.w + select(places * lanes + lane, places, BY_ROWS);
        var values = vec4f(1.0);
        if (header.z & HAS_INDICES) != 0u {
            indices = words[at];
            at += lanes;
        }
        if (header.z & HAS_VALUES) != 0u {
            values = bitcast<vec4f>(words[at]);
            at += lanes;
        }
        if reads_rows {
            indices = indices_in(job.span, indices);
        }
        let counts = indices < vec4u(select(NONE, job.span.count, reads_rows));
        indices = select(vec4u(), indices, counts);
        for (var k = 0u; k < BLOCK; k++) {
            sums[k] += values * select(vec4f(), factors(indices, min(first_plane + k, last_plane)), counts);
        }
        largest = max(largest, abs(values));
    }

    for (var k = 0u; k < BLOCK; k++) {
        let plane = first_plane + k;
        let sum = select(dot(sums[k], vec4f(1.0)), UNKNOWN, BY_ROWS && any(largest >= vec4f(HOLE)));
        if plane <= last_plane {
            deliver(sum, goal, row, plane);
        }
    }
}

fn deliver(sum: f32, goal: u32, row: u32, plane: u32) {
    if goal >= PARTIAL {
        eta[partials_of(plane) + (goal - PARTIAL)] = sum;
    } else if !BY_ROWS {
        gradient[record_of(plane) + goal] += sum;
    } else if job.round.is_first != 0u {
        set_output(row, plane, theta[job.round.first_record + record_of(plane) + INTERCEPT] + sum);
    } else {
        set_output(row, plane, get_output(row, plane) + sum);
    }
}

fn run_sparse_sums(group: vec3u, groups: vec3u, thread: u32) {
    let slice = (group.x * THREADS + thread) / LANES;
    if slice < job.round.slices {
        let header = words[job.round.first_slice + slice];
        if thread % LANES < (header.z & 255u) {
            sum_piece(header, thread % LANES, job.first_item + group.y * BLOCK);
        }
    }
    if thread == 0u && all(group + 1u == groups) {
        gradient[0] = f32((u32(gradient[0]) + job.stamp) % WITNESS_BASE);
    }
}
