//! Cutting a line down to what can be seen.

use super::axis::Scale;

const MOST_POINTS_ON_A_LINE: usize = 4000;

pub(super) type Point = (f64, f64);

/// A long line's ends, and the lowest and highest point of each stretch between, which look the
/// same as the whole.
pub(super) fn thin(points: &[Point]) -> Vec<Point> {
    if points.len() <= MOST_POINTS_ON_A_LINE {
        return points.to_vec();
    }
    let stretch = points.len().div_ceil(MOST_POINTS_ON_A_LINE / 2);
    let mut kept = vec![0, points.len() - 1];
    for start in (0..points.len()).step_by(stretch) {
        let indices = start..points.len().min(start + stretch);
        let by_height = |a: &usize, b: &usize| points[*a].1.total_cmp(&points[*b].1);
        kept.extend(indices.clone().min_by(by_height));
        kept.extend(indices.max_by(by_height));
    }
    kept.sort_unstable();
    kept.dedup();
    kept.into_iter().map(|index| points[index]).collect()
}

/// The pieces of a line that lie within the range of `y`.
pub(super) fn clip(points: &[Point], y: Scale) -> Vec<Vec<Point>> {
    let mut pieces: Vec<Vec<Point>> = Vec::new();
    for &[from, to] in points.array_windows() {
        if from.1.max(to.1) < y.low || from.1.min(to.1) > y.high {
            continue;
        }
        let cut = |end: Point| {
            if y.holds(end.1) {
                return end;
            }
            let edge = end.1.clamp(y.low, y.high);
            let share = (edge - from.1) / (to.1 - from.1);
            (from.0 + share * (to.0 - from.0), edge)
        };
        match pieces.last_mut() {
            Some(piece) if y.holds(from.1) => piece.push(cut(to)),
            _ => pieces.push(vec![cut(from), cut(to)]),
        }
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_cut_where_it_leaves_and_returns() {
        let range = Scale {
            low: 0.0,
            high: 2.0,
            step: Some(1.0),
        };
        let pieces = clip(&[(0.0, 1.0), (1.0, 3.0), (2.0, 3.0), (3.0, 1.0)], range);
        assert_eq!(pieces, [[(0.0, 1.0), (0.5, 2.0)], [(2.5, 2.0), (3.0, 1.0)]]);
    }

    #[test]
    fn thinning_keeps_a_spike() {
        let height = |k| if k == 54_321 { 9.0 } else { 1.0 };
        let points: Vec<_> = (0..100_000).map(|k| (f64::from(k), height(k))).collect();
        let thinned = thin(&points);
        assert!(thinned.len() <= MOST_POINTS_ON_A_LINE + 2);
        assert!(thinned.contains(&(54_321.0, 9.0)));
    }
}
