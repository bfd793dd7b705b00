// What residual.wgsl does to a row, for a softmax: LANES threads share its classes.
// The arithmetic is that of family/multinomial.wgsl. Each query's losses and weights go to two
// planes of their own, from job.first_item on, for totals.wgsl.
// The grid is (rows, queries). Constants from the host: THREADS, OUTPUTS, LANES, IS_PRODUCT.

#import shared/eta
#import shared/loss

const ROWS = THREADS / LANES;

var<workgroup> tops: array<f32, THREADS>;
var<workgroup> sums: array<vec2f, THREADS>;

fn run_softmax(group: vec3u, groups: vec3u, thread: u32) {
    // Neighbours take neighbouring rows, which are neighbours in a plane.
    let lane = thread / ROWS;
    let index = group.x * ROWS + thread % ROWS;
    let inside = index < job.span.count;
    let classes = select(0u, OUTPUTS, inside);
    let row = group.y * OUTPUTS * job.span.count + min(index, job.span.count - 1u);
    let change = select(row, row + job.items * OUTPUTS * job.span.count, IS_PRODUCT);
    let seen = observe(job.span, index, theta[group.y * OUTPUTS * (COEFFICIENTS + job.vectors)]);
    let label = min(u32(seen.y), OUTPUTS - 1u);
    // Changes are taken from the label's, so that nothing cancels when its share is nearly 1.
    let own = vec2f(get_output(row, label), get_output(change, label));

    var top = own.x;
    for (var k = lane; k < classes; k += LANES) {
        top = max(top, get_output(row, k));
    }
    tops[thread] = top;
    workgroupBarrier();
    for (var i = thread % ROWS; i < THREADS; i += ROWS) {
        top = max(top, tops[i]);
    }

    var part = vec2f();
    for (var k = lane; k < classes; k += LANES) {
        let share = select(exp(get_output(row, k) - top), 0.0, k == label);
        part += share * vec2f(1.0, get_output(change, k) - own.y);
    }
    sums[thread] = part;
    storageBarrier();
    workgroupBarrier();
    var others = vec2f();
    for (var i = thread % ROWS; i < THREADS; i += ROWS) {
        others += sums[i];
    }

    let lag = top - own.x;
    let total = others.x + exp(-lag);
    // A row of weight 0 may have overflowed, and 0 times infinity is NaN.
    let counts = seen.weight > 0.0;
    for (var k = lane; k < classes; k += LANES) {
        let share = exp(get_output(row, k) - top);
        var value = select(share, -others.x, k == label);
        if IS_PRODUCT {
            value = share * (get_output(change, k) - own.y - others.y / total);
        }
        set_output(row, k, select(0.0, seen.weight / total * value, counts));
    }
    if inside && lane == 0u {
        let loss = lag + select(log(total), log1p(others.x), lag == 0.0 && others.x < 1.0);
        let plane = job.first_item + 2u * group.y;
        set_output(index, plane, select(0.0, seen.weight * loss, counts));
        set_output(index, plane + 1u, seen.weight);
    }
}
