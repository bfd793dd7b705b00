//! Where the most probable class changes, in the plane of two features.

use gradfit::Model;

type Point = (f64, f64);
/// `a + b x + c y`.
type Plane = [f64; 3];

/// The straight pieces of the decision boundary within the box from `low` to `high`.
pub fn boundary(model: &Model, low: Point, high: Point) -> Vec<[Point; 2]> {
    let (width, height) = (high.0 - low.0, high.1 - low.1);
    // Working in the unit square keeps columns of unequal scale from swamping each other.
    let slopes = model.coefficients();
    let outputs = model.intercepts().into_iter().zip(slopes.outer_iter());
    let mut scores: Vec<Plane> = outputs
        .map(|(a, w)| [a + w[0] * low.0 + w[1] * low.1, w[0] * width, w[1] * height])
        .collect();
    if model.loss().is_binary() {
        scores.push([0.0; 3]);
    }
    let to_data = |(x, y): Point| (low.0 + x * width, low.1 + y * height);
    let pairs = (0..scores.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
    let ties = pairs.filter_map(|(a, b)| tie_for_first(&scores, a, b));
    ties.map(|ends| ends.map(to_data)).collect()
}

/// The segment of the unit square where classes `a` and `b` share the highest score.
fn tie_for_first(scores: &[Plane], a: usize, b: usize) -> Option<[Point; 2]> {
    const SIDES: [Plane; 4] = [
        [0.0, 1.0, 0.0],
        [0.0, 0.0, 1.0],
        [1.0, -1.0, 0.0],
        [1.0, 0.0, -1.0],
    ];
    let lead_over = |other: usize| -> Plane { [0, 1, 2].map(|k| scores[a][k] - scores[other][k]) };
    let [level, dx, dy] = lead_over(b);
    let steepness = dx * dx + dy * dy;
    if steepness == 0.0 {
        return None;
    }
    let origin = (-level * dx / steepness, -level * dy / steepness);
    let along = |t: f64| (origin.0 - t * dy, origin.1 + t * dx);

    let rivals = (0..scores.len()).filter(|&other| other != a && other != b);
    let (mut from, mut to) = (f64::NEG_INFINITY, f64::INFINITY);
    for [p, q, r] in SIDES.into_iter().chain(rivals.map(lead_over)) {
        let (start, slope) = (p + q * origin.0 + r * origin.1, r * dx - q * dy);
        if slope > 0.0 {
            from = from.max(-start / slope);
        } else if slope < 0.0 {
            to = to.min(-start / slope);
        }
        if from >= to || (slope == 0.0 && start < 0.0) {
            return None;
        }
    }
    Some([along(from), along(to)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_classes_meet_at_a_point() {
        let scores = [[0.0; 3], [-0.5, 1.0, 0.0], [-0.5, 0.0, 1.0]];
        assert_eq!(tie_for_first(&scores, 1, 0), Some([(0.5, 0.0), (0.5, 0.5)]));
        assert_eq!(tie_for_first(&scores, 2, 1), Some([(1.0, 1.0), (0.5, 0.5)]));
    }

    #[test]
    fn a_boundary_outside_the_box_is_not_drawn() {
        assert_eq!(tie_for_first(&[[0.0; 3], [-2.0, 1.0, 0.0]], 1, 0), None);
        assert_eq!(tie_for_first(&[[0.0; 3], [1.0, 0.0, 0.0]], 1, 0), None);
    }
}
