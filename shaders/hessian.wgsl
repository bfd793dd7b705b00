// The lower triangle of the sum of root² z zᵀ, one tile a workgroup.
//
// The columns are cut into PANELS panels of 2 HALF vec4s, and a tile is a pair of panels. Rows
// times their root are staged in workgroup memory while the next ones load. A thread keeps an
// 8 x 8 block in registers: vec4s i and i + HALF against j and j + HALF, so that neighbours read
// neighbouring addresses. A DIAGONAL tile has only the blocks with j <= i. Where blocks are few,
// TEAMS teams split the staged rows.
//
// The grid is (tiles of every pair of outputs, slots). A tile's sums are a header, the intercept's
// row (for DIAGONAL tiles), and 16 planes of BLOCKS vec4s.
// Constants from the host: THREADS, DIAGONAL, PANELS, HALF, TEAMS, STAGE_ROWS, TILE_WIDTH.

#import shared/partials
#import shared/rows
#import shared/triangle

const PANEL = 2u * HALF;
const STAGE_WIDTH = select(2u * PANEL, PANEL, DIAGONAL);
const TEAM_WIDTH = STAGE_WIDTH / 2u;
const BLOCKS = select(HALF * HALF, HALF * (HALF + 1u) / 2u, DIAGONAL);
const TILES = PANELS * (PANELS + 1u) / 2u;
// The rows that one load by every thread brings in.
const LOAD_ROWS = THREADS / STAGE_WIDTH;
const LOADS = (STAGE_ROWS + LOAD_ROWS - 1u) / LOAD_ROWS;
const BORDER = 1u;

@group(1) @binding(4) var<storage, read_write> roots: array<vec2f>;

// Indexed by a team's row, the half of a panel, and then team, panel and vec4. Only the first
// index moves in the inner loop, so the bounds checks and most addressing stay out of it.
var<workgroup> stage: array<array<array<vec4f, TEAMS * TEAM_WIDTH>, 2>, STAGE_ROWS / TEAMS>;
var<workgroup> room: array<vec4f, THREADS>;
var<private> loaded: array<vec4f, LOADS>;
var<private> loaded_roots: array<vec2f, LOADS>;

// Columns past the end repeat the last one, and the host ignores their sums.
fn load_stage(start: u32, first_row: u32, column: u32, first_root: u32) {
    for (var i = 0u; i < LOADS; i++) {
        let index = min(start + first_row + i * LOAD_ROWS, job.span.count - 1u);
        loaded[i] = features[row_of(job.span, index) * job.vectors + min(column, job.vectors - 1u)];
        loaded_roots[i] = roots[first_root + index];
    }
}

fn plus_outer(sum: mat4x4f, a: vec4f, b: vec4f) -> mat4x4f {
    return mat4x4f(sum[0] + a.x * b, sum[1] + a.y * b, sum[2] + a.z * b, sum[3] + a.w * b);
}

fn run_hessian(group: vec3u, groups: vec3u, thread: u32) {
    let item = job.first_item + group.x;
    let panels = triangle_place(item % TILES);
    if (panels.x == panels.y) != DIAGONAL {
        return;
    }
    let slot = group.y;
    let first_root = (item / TILES - job.first_item / TILES) * job.span.count;
    let place = thread % STAGE_WIDTH;
    let column = select(panels.y, panels.x, place < PANEL) * PANEL + place % PANEL;
    let first_row = thread / STAGE_WIDTH;
    let block = thread % BLOCKS;
    let team = thread / BLOCKS;
    let corner = select(vec2u(block / HALF, HALF + block % HALF), triangle_place(block), DIAGONAL);
    // Threads past the last team repeat its work, and nothing reads their sums.
    let at = corner + min(team, TEAMS - 1u) * TEAM_WIDTH;

    var low_low: mat4x4f;
    var low_high: mat4x4f;
    var high_low: mat4x4f;
    var high_high: mat4x4f;
    var border = vec4f();
    // Curvature, weight and rows.
    var totals = vec4f();
    let stride = groups.y * STAGE_ROWS;
    load_stage(slot * STAGE_ROWS, first_row, column, first_root);
    for (var start = slot * STAGE_ROWS; start < job.span.count; start += stride) {
        for (var i = 0u; i < LOADS; i++) {
            let row = first_row + i * LOAD_ROWS;
            if first_row < LOAD_ROWS && row < STAGE_ROWS {
                let inside = start + row < job.span.count;
                let root = select(vec2f(), loaded_roots[i], inside);
                let scaled = root.x * loaded[i];
                let within = row % TEAMS * TEAM_WIDTH + place / PANEL * HALF + place % HALF;
                stage[row / TEAMS][place / HALF % 2u][within] = scaled;
                border += root.x * scaled;
                totals += vec4f(root.x * root.x, root.y, f32(inside), 0.0);
            }
        }
        workgroupBarrier();
        load_stage(start + stride, first_row, column, first_root);
        for (var i = 0u; i < STAGE_ROWS / TEAMS; i++) {
            let a_low = stage[i][0][at.x];
            let a_high = stage[i][1][at.x];
            let b_low = stage[i][0][at.y];
            let b_high = stage[i][1][at.y];
            low_low = plus_outer(low_low, a_low, b_low);
            low_high = plus_outer(low_high, a_low, b_high);
            high_low = plus_outer(high_low, a_high, b_low);
            high_high = plus_outer(high_high, a_high, b_high);
        }
        workgroupBarrier();
    }

    let tile = group.x * TILE_WIDTH;
    // A copy, so that the index below cannot push the sums above out of registers.
    var sums = array(low_low, low_high, high_low, high_high);
    for (var plane = 0u; plane < 16u; plane++) {
        let sum = sum_over_teams(sums[plane / 4u][plane % 4u], thread, BLOCKS, TEAMS);
        if team == 0u {
            add_partial(slot, tile + BORDER + PANEL + plane * BLOCKS + block, sum);
        }
    }
    if DIAGONAL {
        border = sum_over_teams(border, thread, STAGE_WIDTH, LOAD_ROWS);
        if thread < PANEL {
            add_partial(slot, tile + BORDER + thread, border);
        }
    }
    totals = sum_over_teams(totals, thread, STAGE_WIDTH, LOAD_ROWS);
    if thread == 0u {
        add_header(slot, tile, totals.x, totals.y, totals.z);
    }
}
