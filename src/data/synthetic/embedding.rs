//! Rows like a network's embeddings: of length 1, off centre, and in clusters that overlap.

use ndarray::Array2;

use super::Generator;
use crate::math::random::Stream;

/// About how many standard deviations of a cluster lie between two centres.
const SEPARATION: f32 = 5.0;

pub struct Clusters {
    /// Classes x columns, with the offset that all of them share.
    centres: Array2<f32>,
    seed: u64,
}

impl Clusters {
    /// The centres are correlated as the rows are, and so lie mostly in their few wide directions.
    pub fn new(classes: usize, columns: usize, correlation: f64, seed: u64) -> Self {
        let mut drawn = Array2::zeros((classes + 1, columns));
        let generator = Generator::new(drawn.dim(), correlation, false, !seed);
        generator.fill(0, drawn.as_slice_mut().unwrap_or_default());
        let spread = SEPARATION / (2.0 * columns as f32).sqrt();
        let centre = |(class, j)| drawn[[classes, j]] + spread * drawn[[class, j]];
        Self {
            centres: Array2::from_shape_fn((classes, columns), centre),
            seed,
        }
    }

    /// Moves the rows from `start` on to their classes, and tells `found` each row's place and class.
    pub fn place(&self, start: usize, rows: &mut [f32], mut found: impl FnMut(usize, usize)) {
        let (classes, columns) = self.centres.dim();
        for (place, row) in rows.chunks_mut(columns).enumerate() {
            let mut stream = Stream::new(self.seed, Stream::TARGETS, (start + place) as u64);
            // The first rows show every class.
            let class = match start + place {
                index if index < classes => index,
                _ => stream.bits() as usize % classes,
            };
            (row.iter_mut().zip(self.centres.row(class))).for_each(|(x, centre)| *x += centre);
            let length = row.iter().map(|x| x * x).sum::<f32>().sqrt();
            row.iter_mut()
                .for_each(|x| *x /= length.max(f32::MIN_POSITIVE));
            found(place, class);
        }
    }
}
