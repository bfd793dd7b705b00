// Synthetic rows, made in device memory. The twin is src/data/generator.rs, and the values
// are the same to the bit until they are centred and scaled. A chain runs along each row, so a
// thread makes a whole row. The span's rows are written side by side, from row `span.first` on.
// Constants from the host: THREADS.

#import shared/job

struct Column {
    key: u32,
    gain: i32,
    kind: u32,
    shift: i32,
    scale: f32,
    // The centre in two parts, since it may be large beside the spread.
    center: f32,
    center_rest: f32,
    // 0 for the columns that pad a row.
    inverse_spread: f32,
}

struct Recipe {
    seed: vec2u,
    carry: i32,
    @align(16) columns: array<Column>,
}

@group(1) @binding(1) var<storage, read_write> recipe: Recipe;
@group(1) @binding(3) var<storage, read_write> generated: array<vec4f>;

const MIX = vec2u(0x7feb352du, 0x846ca68bu);
const NOISE_MEAN = 510 * 256 + 128;
const INDICATOR = 1u;
const HEAVY = 2u;

var<private> chain: i32;

fn scramble(x: u32) -> u32 {
    let first = (x ^ (x >> 16u)) * MIX.x;
    let second = (first ^ (first >> 15u)) * MIX.y;
    return second ^ (second >> 16u);
}

fn next_value(keys: vec2u, column: Column) -> f32 {
    let first = (keys.x ^ column.key) * MIX.x;
    let middle = (first ^ (first >> 15u)) + keys.y;
    let second = middle * MIX.y;
    let bits = second ^ (second >> 16u);
    let pairs = (bits & 0x00ff00ffu) + ((bits >> 8u) & 0x00ff00ffu);
    let bytes = (pairs & 0xffffu) + (pairs >> 16u);
    let noise = i32((bytes << 8u) + (middle & 0xffu)) - NOISE_MEAN;
    chain = ((chain + 0x2000) >> 14u) * recipe.carry + noise * column.gain;

    var whole = (chain >> 8u) + column.shift;
    if column.kind == INDICATOR {
        whole = i32(whole > 0);
    } else if column.kind == HEAVY {
        let logarithm = clamp((whole >> 6u) + 0x8000, 0, 0xffff);
        whole = ((logarithm & 0xfff) + 0x1000) << u32(logarithm >> 12u);
    }
    let value = f32(whole) * column.scale;
    return (value - column.center - column.center_rest) * column.inverse_spread;
}

fn run_generate(group: vec3u, groups: vec3u, thread: u32) {
    let index = group.x * THREADS + thread;
    if index >= job.span.count {
        return;
    }
    let low = job.origin_low + distance_in(job.span, index);
    let high = job.origin_high + u32(low < job.origin_low);
    let first_key = scramble(low + recipe.seed.x);
    let keys = vec2u(first_key, scramble((first_key ^ recipe.seed.y) + high));
    var values: vec4f;
    for (var vector = 0u; vector < job.vectors; vector++) {
        for (var i = 0u; i < 4u; i++) {
            values[i] = next_value(keys, recipe.columns[vector * 4u + i]);
        }
        generated[(job.span.first + index) * job.vectors + vector] = values;
    }
}
