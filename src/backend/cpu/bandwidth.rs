//! The speed of a plain read of memory, which is the ceiling of a pass.

use std::hint::black_box;
use std::time::Instant;

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use rayon::prelude::*;

use crate::math::line::Line;
use crate::math::simd::prefetch;

/// Far more than a last-level cache holds.
const BYTES: usize = 512 << 20;
const TASK_LINES: usize = 1 << 15;
const REPEATS: usize = 5;

/// The best measured speed of summing a large array on all threads, in bytes a second.
pub fn read_bandwidth() -> f64 {
    // Pages that were never written would all map to one page of zeros.
    let ones = rayon::iter::repeat_n(Line([1.0; _]), BYTES / size_of::<Line>());
    let lines: Vec<Line> = ones.collect();
    let measure = |_| {
        let start = Instant::now();
        let tasks = lines.par_chunks(TASK_LINES);
        tasks.for_each(|lines| _ = black_box(dispatch!(Level::new(), simd => sum(simd, lines))));
        BYTES as f64 / start.elapsed().as_secs_f64()
    };
    (0..REPEATS).map(measure).fold(0.0, f64::max)
}

/// Reads several streams at once, which keeps more requests in flight than one does.
#[inline(always)]
fn sum<S: Simd>(simd: S, lines: &[Line]) -> f64 {
    let mut sums = [f64x8::splat(simd, 0.0); 4];
    let length = lines.len() / sums.len();
    for index in 0..length {
        for (stream, sum) in sums.iter_mut().enumerate() {
            let line = &lines[stream * length + index];
            prefetch(line.0.as_ptr().addr() + 2048);
            *sum += line.load(simd);
        }
    }
    (sums[0] + sums[1] + sums[2] + sums[3]).reduce_sum()
}
