// The fused pass for one output: prediction, link, loss and gradient from one read of the rows.
//
// A team of LANES neighbouring threads shares a row. Each lane keeps SLICE vec4s of the
// coefficients and of the gradient in registers, and loads its slices of ROWS rows at a time.
// Constants from the host: THREADS, VECTORS, LANES, SLICE, ROWS.

#import shared/gradient
#import shared/loss
#import shared/partials
#import {lanes}

const TEAMS = THREADS / LANES;
const TURN = TEAMS * ROWS;
const DOTS = ROWS;
const ACCUMULATORS = SLICE;

var<workgroup> room: array<vec4f, THREADS>;
var<private> output: f32;

fn get_output(row: u32, k: u32) -> f32 {
    return output;
}

fn set_output(row: u32, k: u32, value: f32) {
    output = value;
}

// Sums this workgroup's share of the span into its slot.
fn sum_rows(span: Span, slot: u32, slots: u32, thread: u32) {
    let lane = thread % LANES;
    let team = thread / LANES;
    let record = job.first_item * (COEFFICIENTS + VECTORS);
    let query = theta[record];
    let intercept = theta[record + INTERCEPT].x;
    var coefficients: array<vec4f, SLICE>;
    for (var s = 0u; s < SLICE; s++) {
        let column = lane + s * LANES;
        let stored = theta[record + COEFFICIENTS + min(column, VECTORS - 1u)];
        coefficients[s] = select(vec4f(), stored, column < VECTORS);
    }

    // Loss, weight, rows, and the intercept's gradient.
    var totals = vec4f();
    var z: array<vec4f, ROWS * SLICE>;
    var seen: array<Observation, ROWS>;
    for (var start = slot * TURN; start < span.count; start += slots * TURN) {
        for (var r = 0u; r < ROWS; r++) {
            let at = row_of(span, start + r * TEAMS + team) * VECTORS;
            for (var s = 0u; s < SLICE; s++) {
                z[r * SLICE + s] = features[at + min(lane + s * LANES, VECTORS - 1u)];
            }
        }
        for (var r = 0u; r < ROWS; r++) {
            seen[r] = observe(span, start + r * TEAMS + team, query);
        }
        for (var r = 0u; r < ROWS; r++) {
            dots[r] = 0.0;
            for (var s = 0u; s < SLICE; s++) {
                dots[r] += dot(z[r * SLICE + s], coefficients[s]);
            }
        }
        sum_dots_over_lanes(thread);
        for (var r = 0u; r < ROWS; r++) {
            output = dots[r] + intercept;
            let loss = weighted_loss(0u, seen[r]);
            let rows = f32(start + r * TEAMS + team < span.count);
            totals += vec4f(loss, seen[r].weight, rows, output);
            for (var s = 0u; s < SLICE; s++) {
                gradient[s] += output * z[r * SLICE + s];
            }
        }
    }

    for (var s = 0u; s < SLICE; s++) {
        let column = lane + s * LANES;
        let sum = sum_over_teams(take_gradient(), thread, LANES, TEAMS);
        if team == 0u && column < VECTORS {
            add_partial(slot, record + COEFFICIENTS + column, sum);
        }
    }
    totals = sum_over_teams(totals, thread, LANES, TEAMS);
    if thread == 0u {
        add_partial(slot, record + INTERCEPT, vec4f(totals.w, 0.0, 0.0, 0.0));
        add_header(slot, record, totals.x, totals.y, totals.z);
    }
}

fn run_fused(group: vec3u, groups: vec3u, thread: u32) {
    sum_rows(job.span, group.x, groups.x, thread);
}
