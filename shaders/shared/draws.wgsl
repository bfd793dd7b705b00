// How often a bootstrap replicate draws a row. src/backend/draws.rs is the twin, and explains it.

fn mix_bits(bits: u32) -> u32 {
    let first = (bits ^ (bits >> 16u)) * 0x7feb352du;
    let second = (first ^ (first >> 15u)) * 0x846ca68bu;
    return second ^ (second >> 16u);
}

fn times_drawn(key: u32, salt: u32) -> f32 {
    let bits = vec4u(mix_bits(key ^ salt));
    let low = vec4f(bits > vec4u(0x5e2d58d8u, 0xbc5ab1b1u, 0xeb715e1du, 0xfb239797u));
    let high = vec4f(bits > vec4u(0xff1025f5u, 0xffd90f3bu, 0xfffa8b71u, 0xffff540cu));
    return dot(low + high, vec4f(1.0));
}

fn times_in_turn(key: u32, salt: u32, turn: u32, turns: f32) -> f32 {
    return select(0.0, times_drawn(key, mix_bits(salt + 0x9e3779b9u * (turn + 1u))), f32(turn) < turns);
}

// It has no loop, since some drivers cap the iterations of a whole invocation.
fn drawn_share(key: u32, count: f32, salt: u32) -> f32 {
    if count <= 1.0 {
        return times_drawn(key, salt);
    }
    let singly = min(floor(count), 4.0);
    let drawn = times_in_turn(key, salt, 0u, singly) + times_in_turn(key, salt, 1u, singly)
        + times_in_turn(key, salt, 2u, singly) + times_in_turn(key, salt, 3u, singly);
    if count == singly {
        return drawn / singly;
    }
    let skewed = min(pow(singly / count, 1.0 / 3.0), 1.0);
    let heads = f32(countOneBits(mix_bits(key ^ salt)));
    let excess = (drawn - singly) * sqrt(skewed / singly) + (heads - 16.0) * sqrt((1.0 - skewed) / 8.0);
    return max(1.0 + excess / sqrt(count), 0.0);
}
