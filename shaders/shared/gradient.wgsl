// A thread's share of the gradient. It stays in registers only while every index is a constant.

var<private> gradient: array<vec4f, ACCUMULATORS>;

// Hands out the entries in turn and leaves zeros, for loops that a compiler may not unroll.
fn take_gradient() -> vec4f {
    let first = gradient[0];
    for (var i = 1u; i < ACCUMULATORS; i++) {
        gradient[i - 1u] = gradient[i];
    }
    gradient[ACCUMULATORS - 1u] = vec4f();
    return first;
}
