// The rows, their response and the parameters.

// Row-major, padded with zeros to whole vec4s, and always finite.
@group(0) @binding(0) var<storage, read> features: array<vec4f>;
@group(0) @binding(1) var<storage, read> response: array<f32>;

// Parameters and partial sums have one record for each output of each query: a header, the
// intercept in `x` of a vec4, then the coefficients. Only a query's first header is used.
// Here it holds a fold, the factor on that fold's weights, and the factor on all the others.
@group(1) @binding(1) var<storage, read_write> theta: array<vec4f>;

const INTERCEPT = 1u;
const COEFFICIENTS = 2u;

struct Observation {
    y: f32,
    weight: f32,
    offset: f32,
}

// The weight is 0 past the end of the span, and where the query leaves the row's fold out.
fn observe(span: Span, index: u32, query: vec4f) -> Observation {
    let at = row_of(span, index) * job.fields.stride;
    var seen = Observation(response[at], 1.0, 0.0);
    var fold = 0.0;
    if job.fields.weight != 0u {
        seen.weight = response[at + job.fields.weight];
    }
    if job.fields.offset != 0u {
        seen.offset = response[at + job.fields.offset];
    }
    if job.fields.fold != 0u {
        fold = response[at + job.fields.fold];
    }
    seen.weight *= select(0.0, select(query.z, query.y, fold == query.x), index < span.count);
    return seen;
}
