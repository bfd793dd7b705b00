//! B-splines and natural cubic splines, in the bases that R's `bs` and `ns` use.

use serde::{Deserialize, Serialize};

pub const MOST_DEGREE: usize = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spline {
    pub degree: usize,
    /// The inner ones, in rising order.
    pub knots: Vec<f64>,
    pub boundary: [f64; 2],
    /// Whether the first B-spline is kept.
    pub intercept: bool,
    /// Whether it is straight at the boundary, and beyond.
    pub natural: bool,
}

impl Spline {
    pub fn is_sound(&self) -> bool {
        let [low, high] = self.boundary;
        (1..=MOST_DEGREE).contains(&self.degree)
            && (!self.natural || self.degree == 3)
            && low < high
            && (high - low).is_finite()
            && self.knots.is_sorted()
            && self.knots.iter().all(|knot| (low..=high).contains(knot))
    }

    pub fn width(&self) -> usize {
        self.knots.len() + self.degree + usize::from(self.intercept) - 2 * usize::from(self.natural)
    }

    pub fn basis(&self) -> Basis<'_> {
        let ends = self.boundary.map(|end| vec![end; self.degree + 1]);
        let mut basis = Basis {
            spline: self,
            knots: [&ends[0][..], &self.knots, &ends[1]].concat(),
            mirrors: Vec::new(),
        };
        // Two reflections turn the curvatures at the ends into the first two coordinates.
        for (place, end) in self
            .boundary
            .into_iter()
            .enumerate()
            .filter(|_| self.natural)
        {
            let mut mirror = vec![0.0; basis.room()];
            basis.add(end, 2, 1.0, &mut mirror);
            basis.reflect(&mut mirror);
            mirror[..place].fill(0.0);
            let length = |vector: &[f64]| vector.iter().fold(0.0, |all, &x| libm::hypot(all, x));
            let own = length(&mirror);
            mirror[place] += if mirror[place] < 0.0 { -own } else { own };
            let own = length(&mirror);
            basis.mirrors.push(mirror.iter().map(|x| x / own).collect());
        }
        basis
    }
}

/// A spline that is ready to be evaluated.
pub struct Basis<'s> {
    spline: &'s Spline,
    /// With the boundary repeated.
    knots: Vec<f64>,
    /// The unit normals of Householder reflections.
    mirrors: Vec<Vec<f64>>,
}

impl Basis<'_> {
    /// The length of the `room` that [`Self::fill`] needs.
    pub fn room(&self) -> usize {
        self.spline.width() + 2 * usize::from(self.spline.natural)
    }

    pub fn fill(&self, x: f64, room: &mut [f64], out: &mut [f64]) {
        let [low, high] = self.spline.boundary;
        room.fill(0.0);
        if self.spline.natural && (x < low || x > high) {
            let end = x.clamp(low, high);
            self.add(end, 0, 1.0, room);
            self.add(end, 1, x - end, room);
        } else {
            self.add(x, 0, 1.0, room);
        }
        self.reflect(room);
        out.copy_from_slice(&room[self.mirrors.len()..]);
    }

    fn reflect(&self, vector: &mut [f64]) {
        for mirror in &self.mirrors {
            let along: f64 = mirror.iter().zip(&*vector).map(|(m, x)| m * x).sum();
            (vector.iter_mut().zip(mirror)).for_each(|(x, m)| *x -= 2.0 * along * m);
        }
    }

    /// Adds `times` this derivative of each B-spline. Beyond the boundary, the outermost piece of
    /// each goes on.
    fn add(&self, x: f64, derivative: usize, times: f64, sums: &mut [f64]) {
        let (
            t,
            Spline {
                degree,
                boundary: [low, high],
                ..
            },
        ) = (&self.knots, self.spline);
        let inside = if x > *low { x } else { *low };
        let piece = t.partition_point(|&knot| knot <= inside && knot < *high) - 1;
        let mut values = [0.0; MOST_DEGREE + 1];
        values[0] = times;
        // Each B-spline of one degree gives a share to two of the next.
        for next in 1..=*degree {
            let mut carried = 0.0;
            for (place, value) in values[..next].iter_mut().enumerate() {
                let (left, right) = (t[piece + place + 1 - next], t[piece + place + 1]);
                let share = *value / (right - left);
                let (falling, rising) = match next + derivative > *degree {
                    true => (-(next as f64), next as f64),
                    false => (right - x, x - left),
                };
                (*value, carried) = (carried + falling * share, rising * share);
            }
            values[next] = carried;
        }
        let left_out = usize::from(!self.spline.intercept);
        for (spline, value) in (piece - degree..=piece).zip(values) {
            if let Some(place) = spline.checked_sub(left_out) {
                sums[place] += value;
            }
        }
    }
}
