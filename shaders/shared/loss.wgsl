// What the families share. A kernel says where a row's OUTPUTS numbers live, by defining
// `get_output(row, k)` and `set_output(row, k, value)`.
// Constants from the host: OUTPUTS, and TARGET_ONLY if a row's response is one number.

#import shared/draws
#import shared/job
#import shared/rows
#import {family}

struct Observation {
    y: f32,
    weight: f32,
    offset: f32,
}

// A row's response as a query sees it. The weight is 0 past the end of the span. The header holds
//   x  the query's resample, or -1 - resample where rows hold a share for each in place of a fold;
//   y  the factor on the weight that the resample leaves out, and z on the weight that it keeps;
//   w  how far from the end of the row its target is, or 0 for the first.
// For a bootstrap replicate y is -1, and x and z are the halves of its salt. Rows then hold their
// key and their count in place of a fold.
fn observe(span: Span, index: u32, query: vec4f) -> Observation {
    let fields = job.fields;
    var seen = Observation(0.0, 1.0, 0.0);
    var kept = f32(query.x != 0.0);
    if TARGET_ONLY {
        seen.y = response[row_of(span, index)];
    } else {
        // An absent field loads the target again. A branch would wait for each load in turn.
        let at = row_of(span, index) * fields.stride;
        seen.y = response[at + select(0u, fields.stride - u32(query.w), query.w > 0.0)];
        seen.weight = select(1.0, response[at + fields.weight], fields.weight != 0u);
        seen.offset = select(0.0, response[at + fields.offset], fields.offset != 0u);
        let stored = response[at + fields.fold + u32(max(-1.0 - query.x, 0.0))];
        kept = select(kept, select(f32(stored != query.x), stored, query.x < 0.0), fields.fold != 0u);
        if query.y < 0.0 {
            let salt = u32(query.x) | (u32(query.z) << 16u);
            let share = drawn_share(bitcast<u32>(stored), response[at + fields.fold + 1u], salt);
            seen.weight *= select(0.0, share, index < span.count);
            return seen;
        }
    }
    seen.weight *= select(0.0, query.y + (query.z - query.y) * kept, index < span.count);
    return seen;
}

// Replaces a row's linear predictors by its weighted residuals, and returns its weighted loss.
fn weighted_loss(row: u32, seen: Observation) -> f32 {
    let loss = row_loss(row, seen.y, seen.offset);
    // A row of weight 0 may have overflowed, and 0 times infinity is NaN.
    let counts = seen.weight > 0.0;
    for (var k = 0u; k < OUTPUTS; k++) {
        set_output(row, k, select(0.0, seen.weight * get_output(row, k), counts));
    }
    return select(0.0, seen.weight * loss, counts);
}

// The root of |weight x curvature| in a pair of outputs, and the weight.
fn root_and_weight(row: u32, seen: Observation, pair: vec2u) -> vec2f {
    let root = sqrt(seen.weight * abs(row_curvature(row, seen.y, seen.offset, pair.x, pair.y)));
    return vec2f(select(0.0, root, seen.weight > 0.0), seen.weight);
}

// log(1 + t) for t in [0, 1], as 2 atanh(t / (2 + t)). A GPU's own log is poor near 1.
fn log1p(t: f32) -> f32 {
    let s = t / (2.0 + t);
    let q = s * s;
    let high = 2.0 / 7.0 + q * (2.0 / 9.0 + q * (2.0 / 11.0 + q * (2.0 / 13.0)));
    return s * (2.0 + q * (2.0 / 3.0 + q * (2.0 / 5.0 + q * high)));
}
