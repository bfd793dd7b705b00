// One proximal descent step, from the partial sums of a pass. The twin is Penalty::step.
//
// The parameters are a base, fixed for the run, plus a displacement that starts at 0, so that a
// small step is not rounded away. They live in the problem's frame, where a column is
// `stretch * stored column + shift`; the step writes them to `theta` in the stored frame.
// One workgroup steps one output.

#import shared/partials
#import shared/rows

// Planes laid out like `theta`, and then for each step a header and each output's (rate, penalty).
@group(1) @binding(4) var<storage, read_write> state: array<vec4f>;

const BASE = 0u;
const STORED_BASE = 1u;
const L1 = 2u;
const L2 = 3u;
const FREE = 4u;
const STRETCH = 5u;
const SHIFT = 6u;
const DISPLACEMENT = 7u;
const LOG = 8u;

fn take_step(output: u32, step_number: u32, slots: u32, thread: u32) {
    let width = COEFFICIENTS + job.vectors;
    let plane = OUTPUTS * width;
    let record = output * width;
    let entry = LOG * plane + step_number * (1u + OUTPUTS);
    let rate = state[entry + 1u + output].x;

    // The stored intercept's displacement, and the penalty before the step.
    var totals = vec4f();
    for (var place = thread; place < width; place += THREADS) {
        let at = record + place;
        var sum = vec4f();
        var residual_sum = 0.0;
        for (var slot = 0u; slot < slots; slot++) {
            sum += partials[slot * job.slot_width + at];
            residual_sum += partials[slot * job.slot_width + record + INTERCEPT].x;
        }
        if place < INTERCEPT {
            if output == 0u {
                state[entry] = sum;
            }
            continue;
        }
        let base = state[BASE * plane + at];
        let l1 = state[L1 * plane + at];
        let l2 = state[L2 * plane + at];
        let stretch = state[STRETCH * plane + at];
        let shift = state[SHIFT * plane + at];
        let before = state[DISPLACEMENT * plane + at];

        let value = base + before;
        let slope = (stretch * sum + shift * residual_sum) * job.gradient_scale;
        let moved = value - rate * slope;
        let pull = slope + select(l1, -l1, moved < vec4f()) + l2 * value;
        let shrunk = before - rate * pull / (1.0 + rate * l2);
        let stepped = select(shrunk, -base, abs(moved) < rate * l1);
        let after = select(vec4f(), stepped, state[FREE * plane + at] > vec4f());
        state[DISPLACEMENT * plane + at] = after;

        totals.y += dot(l1 + 0.5 * l2 * abs(value), abs(value));
        if place == INTERCEPT {
            totals.x += after.x;
        } else {
            totals.x += dot(shift, after);
            theta[at] = state[STORED_BASE * plane + at] + stretch * after;
        }
    }
    totals = sum_over_teams(totals, thread, 1u, THREADS);
    if thread == 0u {
        theta[record + INTERCEPT] = state[STORED_BASE * plane + record + INTERCEPT]
            + vec4f(totals.x, 0.0, 0.0, 0.0);
        state[entry + 1u + output] = vec4f(rate, totals.y, 0.0, 0.0);
    }
}
