//! Seeded problems, for holding a backend against the reference.

use gradfit::internal::backend::{Problem, Query, Resamples, View};
use gradfit::internal::data::Frame;
use gradfit::{Family, Features, Response, Synthetic};
use ndarray::{Array2, ShapeBuilder, s};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Single,
    Double,
    WithGaps,
    Reversed,
    ColumnMajor,
    ColumnMajorDouble,
    Generated,
    Sparse,
    Binary,
    Mixed,
}

#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub shape: (usize, usize),
    pub family: Family,
    pub classes: usize,
    pub layout: Layout,
    pub weighted: bool,
    pub seed: u64,
}

/// Weighted float32 rows with gaps.
pub fn recipe(shape: (usize, usize), family: Family) -> Recipe {
    Recipe {
        shape,
        family,
        classes: 7,
        layout: Layout::WithGaps,
        weighted: true,
        seed: 5,
    }
}

pub fn normal(shape: (usize, usize), seed: u64) -> Array2<f64> {
    let recipe = Synthetic::new(shape.0, shape.1).correlation(0.0).seed(seed);
    recipe.blocks().unwrap().read(0..shape.0).0.mapv(f64::from)
}

pub struct Case {
    pub recipe: Recipe,
    pub features: Features<'static>,
    pub response: Response<'static>,
    pub folds: Vec<u32>,
    pub frame: Frame,
}

impl Case {
    pub fn new(recipe: Recipe) -> Self {
        let (rows, columns) = recipe.shape;
        let synthetic = Synthetic::new(rows, columns).family(recipe.family);
        let synthetic = synthetic.classes(recipe.classes).seed(recipe.seed);
        let (mut x, mut y) = synthetic.blocks().unwrap().read(0..rows);
        let noise = normal((rows.max(columns), 5), !recipe.seed);
        let weights = noise.slice(s![..rows, 0]).mapv(|v| (v + 0.7).max(0.0));
        for row in (0..rows).filter(|&row| recipe.weighted && weights[row] == 0.0) {
            x.row_mut(row).fill(f32::NAN);
            y[row] = f64::NAN;
        }
        let mut response = Response::new(y);
        if recipe.weighted {
            let offsets = (&noise.slice(s![..rows, 1]) * 0.3).to_vec();
            response = response
                .with_weights(weights.to_vec())
                .with_offsets(offsets);
        }
        let mut frame = Frame::identity(columns);
        frame.center = noise.slice(s![..columns, 2]).to_vec();
        frame.scale = noise.slice(s![..columns, 3]).mapv(|v| 1.0 + v * v).to_vec();
        if recipe.family == Family::Linear {
            (frame.target_center, frame.target_scale) = (0.4, 1.7);
        }
        let stored = |mut array: Array2<f32>| {
            array.assign(&x);
            array
        };
        let features = match recipe.layout {
            Layout::Single => x.into(),
            Layout::Double => x.mapv(f64::from).into(),
            Layout::WithGaps => {
                let wider = Array2::from_elem((rows, columns + 1), f32::NAN);
                stored(wider.slice_move(s![.., ..columns])).into()
            }
            Layout::Reversed => stored(x.clone().slice_move(s![..;-1, ..])).into(),
            Layout::ColumnMajor => stored(Array2::zeros(recipe.shape.f())).into(),
            Layout::ColumnMajorDouble => {
                (Array2::<f64>::zeros(recipe.shape.f()) + x.mapv(f64::from)).into()
            }
            Layout::Generated => synthetic.generate().unwrap().0,
            Layout::Sparse => crate::stored::sparse(&x),
            Layout::Binary => crate::stored::binary(&x),
            Layout::Mixed => {
                frame.center[0] += 100.0;
                crate::stored::mixed(&x)
            }
        };
        let fold = |row| (noise[[row, 4]].abs() * 100.0) as u32 % 3;
        Self {
            recipe,
            features,
            response,
            folds: (0..rows).map(fold).collect(),
            frame,
        }
    }

    pub fn problem(&self) -> Problem<'_> {
        let multinomial = self.recipe.family == Family::Multinomial;
        Problem {
            features: &self.features,
            response: &self.response,
            targets: &[],
            resamples: Resamples::Folds(&self.folds),
            loss: self.recipe.family.loss(),
            outputs: if multinomial { self.recipe.classes } else { 1 },
            frame: &self.frame,
        }
    }

    pub fn query(&self, index: usize) -> Query {
        let shape = self.problem().shape();
        Query {
            theta: normal(shape, self.recipe.seed ^ index as u64) / (shape.1 as f64).sqrt(),
            view: [View::ALL, View::kept(1), View::left_out(2)][index % 3],
        }
    }
}

#[track_caller]
pub fn assert_close(got: &Array2<f64>, wanted: &Array2<f64>, tolerance: f64) {
    assert_eq!(got.dim(), wanted.dim());
    let allowed = tolerance * wanted.fold(1e-3, |most: f64, value| most.max(value.abs()));
    for (at, wanted) in wanted.indexed_iter() {
        let got = got[at];
        let same = (got - wanted).abs() <= allowed;
        assert!(same, "{got} is not {wanted}, at {at:?}");
    }
}
