// The fused pass for several outputs (classes, folds or both), from one read of the rows.
//
// A team of LANES threads holds four rows in registers, SLICE vec4s a lane, beside its slice of
// every output's gradient. Partial dot products meet in workgroup memory, ROUND outputs at a
// time. One thread then takes each row's loss, where fused.wgsl has every lane repeat it.
// Constants from the host: THREADS, VECTORS, LANES, SLICE, TEAMS, ROUND, OUTPUTS, and QUERIES,
// the most queries that a job may hold.

#import shared/gradient
#import shared/loss
#import shared/partials

const TURN = TEAMS * 4u;
// The padding puts neighbouring planes on different banks.
const PLANE = TURN + 4u;
const RECORD = COEFFICIENTS + VECTORS;
const PLANES = QUERIES * OUTPUTS;
const ACCUMULATORS = PLANES * SLICE;
const FAN = min(LANES, 8u);
// The threads that share a query's losses, and an output's intercept.
const QUERY_THREADS = THREADS / QUERIES;
const PLANE_THREADS = THREADS / PLANES;

var<workgroup> room: array<vec4f, ROUND * THREADS>;
// A plane of TURN rows for each output: linear predictors, and then residuals.
var<workgroup> outputs: array<f32, PLANES * PLANE>;
var<private> z: array<mat4x4f, SLICE>;

fn get_output(row: u32, k: u32) -> f32 {
    return outputs[row + k * PLANE];
}

fn set_output(row: u32, k: u32, value: f32) {
    outputs[row + k * PLANE] = value;
}

fn team_outputs(plane: u32, team: u32) -> vec4f {
    let at = plane * PLANE + team * 4u;
    return vec4f(outputs[at], outputs[at + 1u], outputs[at + 2u], outputs[at + 3u]);
}

fn record_of(plane: u32) -> u32 {
    return (job.first_item * OUTPUTS + plane) * RECORD;
}

// Fills `count` planes, from `first` on, with the linear predictors of the rows in `z`.
fn predict_round(first: u32, count: u32, thread: u32) {
    for (var k = 0u; k < ROUND; k++) {
        let record = record_of(first + min(k, count - 1u));
        var dots = vec4f();
        for (var s = 0u; s < SLICE; s++) {
            let column = thread % LANES + s * LANES;
            let stored = theta[record + COEFFICIENTS + min(column, VECTORS - 1u)];
            dots += select(vec4f(), stored, column < VECTORS) * z[s];
        }
        room[k * THREADS + thread] = dots;
    }
    workgroupBarrier();
    if LANES > FAN {
        for (var item = thread; item < count * TEAMS * FAN; item += THREADS) {
            let lane = item % FAN;
            let at = item / (TEAMS * FAN) * THREADS + item / FAN % TEAMS * LANES;
            var sum = vec4f();
            for (var i = lane; i < LANES; i += FAN) {
                sum += room[at + i];
            }
            room[at + lane] = sum;
        }
        workgroupBarrier();
    }
    for (var item = thread; item < count * TEAMS; item += THREADS) {
        let k = item / TEAMS;
        let team = item % TEAMS;
        var sum = vec4f();
        for (var i = 0u; i < FAN; i++) {
            // Starting at different lanes keeps neighbouring threads on different banks.
            sum += room[k * THREADS + team * LANES + (i + item) % FAN];
        }
        sum += theta[record_of(first + k) + INTERCEPT].x;
        for (var r = 0u; r < 4u; r++) {
            set_output(team * 4u + r, first + k, sum[r]);
        }
    }
    workgroupBarrier();
}

// A quarter of the planes. Compilers do not unroll a loop over all, and `gradient` then spills.
fn add_gradients(quarter: u32, planes: u32, team: u32) {
    for (var k = quarter * PLANES / 4u; k < (quarter + 1u) * PLANES / 4u; k++) {
        if QUERIES == 1u || k < planes {
            let residuals = team_outputs(k, team);
            for (var s = 0u; s < SLICE; s++) {
                for (var r = 0u; r < 4u; r++) {
                    gradient[k * SLICE + s] += z[s][r] * residuals[r];
                }
            }
        }
    }
}

// Sums this workgroup's share of the span into its slot.
fn sum_rows(span: Span, slot: u32, slots: u32, thread: u32) {
    let planes = job.items * OUTPUTS;
    let lane = thread % LANES;
    // Threads past the last team repeat its work, and nothing reads their sums.
    let team = min(thread / LANES, TEAMS - 1u);
    let query = thread % QUERIES;
    let first_row = thread / QUERIES;
    let takes_losses = query < job.items && first_row < QUERY_THREADS;
    let header = theta[record_of(min(query, job.items - 1u) * OUTPUTS)];
    let plane = thread % PLANES;

    // Loss, weight and rows of `query`, and the gradient of `plane`'s intercept.
    var totals = vec4f();
    var intercept = vec4f();
    for (var start = slot * TURN; start < span.count; start += slots * TURN) {
        for (var r = 0u; r < 4u; r++) {
            let at = row_of(span, start + team * 4u + r) * VECTORS;
            for (var s = 0u; s < SLICE; s++) {
                z[s][r] = features[at + min(lane + s * LANES, VECTORS - 1u)];
            }
        }
        var seen = observe(span, start + first_row, header);
        for (var first = 0u; first < planes; first += ROUND) {
            predict_round(first, min(ROUND, planes - first), thread);
        }
        if takes_losses {
            for (var row = first_row; row < TURN; row += QUERY_THREADS) {
                if row != first_row {
                    seen = observe(span, start + row, header);
                }
                let loss = weighted_loss(query * OUTPUTS * PLANE + row, seen);
                totals += vec4f(loss, seen.weight, f32(start + row < span.count), 0.0);
            }
        }
        workgroupBarrier();
        add_gradients(0u, planes, team);
        add_gradients(1u, planes, team);
        add_gradients(2u, planes, team);
        add_gradients(3u, planes, team);
        if plane < planes {
            for (var other = thread / PLANES; other < TEAMS; other += PLANE_THREADS) {
                intercept += team_outputs(plane, other);
            }
        }
    }

    for (var i = 0u; i < planes * SLICE; i++) {
        let column = lane + i % SLICE * LANES;
        let sum = sum_over_teams(take_gradient(), thread, LANES, TEAMS);
        if thread < LANES && column < VECTORS {
            add_partial(slot, record_of(i / SLICE) + COEFFICIENTS + column, sum);
        }
    }
    intercept = sum_over_teams(intercept, thread, PLANES, PLANE_THREADS);
    if thread < planes {
        let sum = dot(intercept, vec4f(1.0));
        add_partial(slot, record_of(thread) + INTERCEPT, vec4f(sum, 0.0, 0.0, 0.0));
    }
    totals = sum_over_teams(totals, thread, QUERIES, QUERY_THREADS);
    if thread < job.items {
        add_header(slot, record_of(thread * OUTPUTS), totals.x, totals.y, totals.z);
    }
}

fn run_fused_many(group: vec3u, groups: vec3u, thread: u32) {
    sum_rows(job.span, group.x, groups.x, thread);
}
