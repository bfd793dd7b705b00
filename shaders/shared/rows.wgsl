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
