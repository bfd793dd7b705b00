// A thread's share of the gradient. It stays in registers only while every index is a constant.

var<private> gradient: array<vec4f, ACCUMULATORS>;

// Hands out the entries in turn and leaves zeros, for loops that a compiler may not unroll.
fn take_gradient() -> vec4f {
    let first = gradient[0];
    // In two halves, since Mesa unrolls at most 32 iterations.
    for (var i = 0u; i < ACCUMULATORS / 2u; i++) {
        gradient[i] = gradient[i + 1u];
    }
    for (var i = ACCUMULATORS / 2u; i < ACCUMULATORS - 1u; i++) {
        gradient[i] = gradient[i + 1u];
    }
    gradient[ACCUMULATORS - 1u] = vec4f();
    return first;
}
