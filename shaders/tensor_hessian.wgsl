// The sums of hessian.wgsl on tensor cores: rows times their root are rounded to f16, and their
// products are added in f32.
//
// A tile is 8 x 8 fragments of SIDE x SIDE, and each of the eight subgroups keeps 2 x 4 of them.
// LANES neighbours load a row while the rows before it are multiplied. With OWN_ROOTS they hold
// the whole row, so they find its curvature themselves and nothing reads the rows before this.
//
// The grid is (tiles of every pair of outputs, slots). A tile's sums are a header, the intercept's
// row (for DIAGONAL tiles), and the whole square, row by row.
// Constants from the host: THREADS, DIAGONAL, OWN_ROOTS, PANELS, SIDE, LANES, ROWS, TILE_WIDTH,
// and the fragments Left, Right and Sum.

enable f16;
enable wgpu_cooperative_matrix;

#import shared/loss
#import shared/partials
#import shared/triangle
#import {lanes}

const PANEL = 2u * SIDE;
const SLICE = PANEL / LANES;
const SIDES = select(2u, 1u, DIAGONAL);
const TEAMS = THREADS / LANES;
const STAGE_ROWS = TEAMS * ROWS;
// In vec4s. The padding puts neighbouring rows on different banks.
const STAGE_WIDTH = SIDES * PANEL + 2u;
const TILES = PANELS * (PANELS + 1u) / 2u;
const FRAGMENT = SIDE * SIDE;
const DOTS = ROWS;
const BORDER = 1u;

@group(1) @binding(4) var<storage, read_write> roots: array<vec2f>;

var<workgroup> stage: array<array<f16, 4>, STAGE_ROWS * STAGE_WIDTH>;
var<workgroup> fragments: array<f32, 8u * FRAGMENT>;
var<workgroup> room: array<vec4f, THREADS>;
var<private> loaded: array<vec4f, ROWS * SIDES * SLICE>;
var<private> seen: array<Observation, ROWS>;
var<private> loaded_roots: array<vec2f, ROWS>;
var<private> output: f32;

fn get_output(row: u32, k: u32) -> f32 {
    return output;
}

fn set_output(row: u32, k: u32, value: f32) {
    output = value;
}

// Columns past the end repeat the last one, and the host ignores their sums.
fn load_stage(first_row: u32, columns: vec2u, first_root: u32) {
    for (var r = 0u; r < ROWS; r++) {
        let index = first_row + r * TEAMS;
        let at = row_of(job.span, index) * job.vectors;
        for (var i = 0u; i < SIDES * SLICE; i++) {
            let column = select(columns.y, columns.x, i < SLICE) + i % SLICE * LANES;
            loaded[r * SIDES * SLICE + i] = features[at + min(column, job.vectors - 1u)];
        }
        if OWN_ROOTS {
            seen[r] = observe(job.span, index, theta[0]);
        } else {
            loaded_roots[r] = roots[first_root + min(index, job.span.count - 1u)];
        }
    }
}

fn find_roots(thread: u32) {
    for (var r = 0u; r < ROWS; r++) {
        dots[r] = 0.0;
    }
    for (var s = 0u; s < SLICE; s++) {
        let column = thread % LANES + s * LANES;
        let stored = theta[COEFFICIENTS + min(column, job.vectors - 1u)];
        for (var r = 0u; r < ROWS; r++) {
            dots[r] += dot(loaded[r * SLICE + s], select(vec4f(), stored, column < job.vectors));
        }
    }
    sum_dots_over_lanes(thread);
    for (var r = 0u; r < ROWS; r++) {
        output = dots[r] + theta[INTERCEPT].x;
        loaded_roots[r] = root_and_weight(0u, seen[r], vec2u());
    }
}

// Where each subgroup's fragments start, down and across the tile.
fn corner_of(subgroup: u32) -> vec2u {
    return vec2u(subgroup / 2u * 2u, subgroup % 2u * 4u);
}

// Adds one fragment of every subgroup to the slot. Only a copy in memory can be taken apart.
fn add_fragments(sum: Sum, place: vec2u, slot: u32, square: u32, thread: u32) {
    coopStoreT(sum, &fragments[subgroup_index * FRAGMENT], SIDE);
    workgroupBarrier();
    for (var i = 4u * thread; i < 8u * FRAGMENT; i += 4u * THREADS) {
        let at = (corner_of(i / FRAGMENT) + place) * SIDE + vec2u(i / SIDE % SIDE, i % SIDE);
        let four = vec4f(fragments[i], fragments[i + 1u], fragments[i + 2u], fragments[i + 3u]);
        add_partial(slot, square + at.x * PANEL + at.y / 4u, four);
    }
    workgroupBarrier();
}

// naga takes every argument for non-uniform, though `group` is the same throughout a workgroup.
@diagnostic(off, derivative_uniformity)
fn run_tensor_hessian(group: vec3u, groups: vec3u, thread: u32) {
    let item = job.first_item + group.x;
    let panels = triangle_place(item % TILES);
    if (panels.x == panels.y) != DIAGONAL {
        return;
    }
    let slot = group.y;
    let first_root = (item / TILES - job.first_item / TILES) * job.span.count;
    let lane = thread % LANES;
    let team = thread / LANES;
    let columns = panels * PANEL + lane;
    const ACROSS = SIDE / 4u;
    const STRIDE = 4u * STAGE_WIDTH;
    let corner = corner_of(subgroup_index) * ACROSS + vec2u(0u, (SIDES - 1u) * PANEL);

    var top_0 = Sum();
    var top_1 = Sum();
    var top_2 = Sum();
    var top_3 = Sum();
    var bottom_0 = Sum();
    var bottom_1 = Sum();
    var bottom_2 = Sum();
    var bottom_3 = Sum();
    var border: array<vec4f, SLICE>;
    // Curvature, weight and rows.
    var totals = vec4f();
    let stride = groups.y * STAGE_ROWS;
    load_stage(slot * STAGE_ROWS + team, columns, first_root);
    for (var start = slot * STAGE_ROWS; start < job.span.count; start += stride) {
        if OWN_ROOTS {
            find_roots(thread);
        }
        for (var r = 0u; r < ROWS; r++) {
            let row = team + r * TEAMS;
            let inside = start + row < job.span.count;
            let root = select(vec2f(), loaded_roots[r], inside);
            totals += vec4f(root.x * root.x, root.y, f32(inside), 0.0);
            for (var i = 0u; i < SIDES * SLICE; i++) {
                let half = vec4h(root.x * loaded[r * SIDES * SLICE + i]);
                stage[row * STAGE_WIDTH + lane + i * LANES] = array(half.x, half.y, half.z, half.w);
                if DIAGONAL {
                    // From the rounded values, so that the whole is still a sum of squares.
                    border[i % SLICE] += root.x * vec4f(half);
                }
            }
        }
        workgroupBarrier();
        load_stage(start + stride + team, columns, first_root);
        for (var row = 0u; row < STAGE_ROWS; row += SIDE) {
            let at = row * STAGE_WIDTH + corner;
            let top = coopLoad<Left>(&stage[at.x][0], STRIDE);
            let bottom = coopLoad<Left>(&stage[at.x + ACROSS][0], STRIDE);
            let right_0 = coopLoadT<Right>(&stage[at.y][0], STRIDE);
            top_0 = coopMultiplyAdd(top, right_0, top_0);
            bottom_0 = coopMultiplyAdd(bottom, right_0, bottom_0);
            let right_1 = coopLoadT<Right>(&stage[at.y + ACROSS][0], STRIDE);
            top_1 = coopMultiplyAdd(top, right_1, top_1);
            bottom_1 = coopMultiplyAdd(bottom, right_1, bottom_1);
            let right_2 = coopLoadT<Right>(&stage[at.y + 2u * ACROSS][0], STRIDE);
            top_2 = coopMultiplyAdd(top, right_2, top_2);
            bottom_2 = coopMultiplyAdd(bottom, right_2, bottom_2);
            let right_3 = coopLoadT<Right>(&stage[at.y + 3u * ACROSS][0], STRIDE);
            top_3 = coopMultiplyAdd(top, right_3, top_3);
            bottom_3 = coopMultiplyAdd(bottom, right_3, bottom_3);
        }
        workgroupBarrier();
    }

    let tile = group.x * TILE_WIDTH;
    let square = tile + BORDER + PANEL;
    add_fragments(top_0, vec2u(0u, 0u), slot, square, thread);
    add_fragments(top_1, vec2u(0u, 1u), slot, square, thread);
    add_fragments(top_2, vec2u(0u, 2u), slot, square, thread);
    add_fragments(top_3, vec2u(0u, 3u), slot, square, thread);
    add_fragments(bottom_0, vec2u(1u, 0u), slot, square, thread);
    add_fragments(bottom_1, vec2u(1u, 1u), slot, square, thread);
    add_fragments(bottom_2, vec2u(1u, 2u), slot, square, thread);
    add_fragments(bottom_3, vec2u(1u, 3u), slot, square, thread);
    if DIAGONAL {
        for (var s = 0u; s < SLICE; s++) {
            let sum = sum_over_teams(border[s], thread, LANES, TEAMS);
            if team == 0u {
                add_partial(slot, tile + BORDER + lane + s * LANES, sum);
            }
        }
    }
    totals = sum_over_teams(totals, thread, LANES, TEAMS);
    if thread == 0u {
        add_header(slot, tile, totals.x, totals.y, totals.z);
    }
}
