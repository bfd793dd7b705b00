//! Seeded data of any size, made block by block and never stored.

mod embedding;
mod target;

use std::ops::Range;

use ndarray::Array2;
use rayon::prelude::*;

use super::Generator;
use embedding::Clusters;
use target::Truth;

use super::{Block, Features, Response, RowSource, Scratch, Targets};
use crate::{Error, Family, Result};

const MAX_ROWS: u64 = 1 << 40;
const MAX_COLUMNS: usize = 1 << 20;
const MAX_PARAMETERS: usize = 1 << 26;
/// The values that a thread generates at a time.
const BLOCK_VALUES: usize = 1 << 15;

/// Seeded synthetic data, drawn from a model of the chosen family.
///
/// The features are float32, and take no memory on the host: each row is computed from its index
/// whenever it is read, with the same values on the CPU and on any GPU.
///
/// ```
/// use gradfit::{Family, Synthetic};
///
/// let recipe = Synthetic::new(10_000, 8).family(Family::Poisson).seed(1);
/// let (features, response) = recipe.generate()?;
/// assert_eq!((features.rows(), features.columns()), (10_000, 8));
/// assert!(response.target().iter().all(|count| count.fract() == 0.0));
/// # Ok::<(), gradfit::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Synthetic {
    rows: usize,
    columns: usize,
    family: Family,
    classes: usize,
    correlation: f64,
    messy: bool,
    informative: Option<usize>,
    is_embedding: bool,
    targets: usize,
    seed: u64,
}

impl Synthetic {
    /// Logistic data with nearly standard normal columns, correlation 0.5 and seed 0.
    pub fn new(rows: usize, columns: usize) -> Self {
        Self {
            rows,
            columns,
            family: Family::Logistic,
            classes: 3,
            correlation: 0.5,
            messy: false,
            informative: None,
            is_embedding: false,
            targets: 1,
            seed: 0,
        }
    }

    /// The model that the target is drawn from.
    pub fn family(self, family: Family) -> Self {
        Self { family, ..self }
    }

    /// The number of classes of a multinomial target: 3 by default.
    pub fn classes(self, classes: usize) -> Self {
        Self { classes, ..self }
    }

    /// The correlation of neighbouring columns. Columns `k` apart have its `k`th power.
    pub fn correlation(mut self, correlation: f64) -> Self {
        self.correlation = correlation;
        self
    }

    /// Gives the columns unequal scales and origins, makes a quarter of them rare indicators and
    /// a quarter heavy-tailed, and makes positive targets few.
    pub fn messy(self, messy: bool) -> Self {
        Self { messy, ..self }
    }

    /// Gives only this many columns an effect, evenly spaced, as a lasso expects of wide data.
    pub fn informative(mut self, columns: usize) -> Self {
        self.informative = Some(columns);
        self
    }

    /// Makes the rows like a network's embeddings: of length 1, in a cluster for each class. The
    /// class comes first, so there are no true parameters. A high correlation suits them.
    pub fn embedding(self, is_embedding: bool) -> Self {
        Self {
            is_embedding,
            ..self
        }
    }

    /// The number of linear targets, for [`Self::generate_targets`].
    pub fn targets(self, targets: usize) -> Self {
        Self { targets, ..self }
    }

    /// Seeds the features, the coefficients and the target.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The features and the target. Only the target is stored, at 8 bytes a row.
    pub fn generate(&self) -> Result<(Features<'static>, Response<'static>)> {
        if self.targets > 1 {
            return Err(Error::Options(
                "several targets come from `generate_targets`".into(),
            ));
        }
        let (features, target) = self.draw()?;
        Ok((features, Response::new(target)))
    }

    /// The same, with any number of linear targets.
    pub fn generate_targets(&self) -> Result<(Features<'static>, Targets<'static>)> {
        let (features, values) = self.draw()?;
        let values = Array2::from_shape_vec((self.rows, self.targets), values);
        Ok((
            features,
            values
                .map_err(|fault| Error::Data(fault.to_string()))?
                .into(),
        ))
    }

    fn draw(&self) -> Result<(Features<'static>, Vec<f64>)> {
        let (blocks, values) = (self.blocks()?, self.rows.saturating_mul(self.targets));
        let mut target = Vec::new();
        target.try_reserve_exact(values).map_err(|_| {
            let rows = self.rows;
            Error::Limit(format!(
                "the target of {rows} rows does not fit in memory; ask for fewer rows"
            ))
        })?;
        target.resize(values, 0.0);
        let step = blocks.step();
        let parts = target.par_chunks_mut(step * self.targets).enumerate();
        parts.for_each_init(Vec::new, |features, (index, target)| {
            features.resize(target.len() / self.targets * self.columns, 0.0);
            blocks.fill(index * step, features, target);
        });
        // A device can follow a generator's recipe, but not that of clusters.
        let features = match blocks.clusters {
            Some(_) => Features::from_source(blocks),
            None => Features::from_source(blocks.generator),
        };
        Ok((features, target))
    }

    /// The parameters that the target is drawn with: outputs x (1 + columns), the intercept first.
    pub fn parameters(&self) -> Result<Array2<f64>> {
        if self.is_embedding {
            return Err(Error::Options("embeddings have no true parameters".into()));
        }
        Ok(self.blocks()?.truth.parameters)
    }

    /// The same data as a source of blocks, for writing more rows than memory holds.
    #[doc(hidden)]
    pub fn blocks(&self) -> Result<SyntheticBlocks> {
        self.validate()?;
        let shape = (self.rows, self.columns);
        let generator = Generator::new(shape, self.correlation, self.messy, self.seed);
        let truth = Truth::new(self, &generator);
        let classes = self.family.loss().outputs(self.classes).max(2);
        let clusters = || Clusters::new(classes, self.columns, self.correlation, self.seed);
        Ok(SyntheticBlocks {
            generator,
            truth,
            clusters: self.is_embedding.then(clusters),
        })
    }

    fn validate(&self) -> Result<()> {
        let multinomial = self.family.loss().is_softmax();
        if self.rows == 0 || self.columns == 0 {
            let message = "synthetic data need at least 1 row and 1 column";
            return Err(Error::Options(message.into()));
        }
        if self.correlation.is_nan() || self.correlation.abs() >= 1.0 {
            return Err(Error::Options(format!(
                "the correlation must be above -1 and below 1, not {}",
                self.correlation
            )));
        }
        if multinomial && self.classes < 2 {
            let message = "a multinomial target needs at least 2 classes";
            return Err(Error::Options(message.into()));
        }
        if self.rows as u64 > MAX_ROWS || self.columns > MAX_COLUMNS {
            return Err(Error::Limit(format!(
                "synthetic data have at most {MAX_ROWS} rows and {MAX_COLUMNS} columns"
            )));
        }
        let faults = [
            (self.targets == 0, "synthetic data need at least 1 target"),
            (
                self.targets > 1 && !self.family.loss().is_quadratic(),
                "only linear data have several targets",
            ),
            (
                self.targets > MAX_PARAMETERS / self.columns,
                "there are too many targets for so many columns",
            ),
            (
                self.informative
                    .is_some_and(|count| !(1..=self.columns).contains(&count)),
                "the informative columns must be from 1 to all",
            ),
            (
                self.is_embedding && !self.family.has_classes(),
                "embeddings need a family with classes",
            ),
            (
                self.is_embedding && (self.messy || self.informative.is_some()),
                "embeddings cannot be messy, and all their columns are informative",
            ),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|(holds, _)| *holds) {
            return Err(Error::Options(fault.into()));
        }
        if multinomial && self.classes > MAX_PARAMETERS / self.columns {
            return Err(Error::Limit(format!(
                "classes times columns may be at most {MAX_PARAMETERS}"
            )));
        }
        Ok(())
    }
}

/// Makes any rows of one [`Synthetic`] data set.
pub struct SyntheticBlocks {
    generator: Generator,
    truth: Truth,
    clusters: Option<Clusters>,
}

impl RowSource for SyntheticBlocks {
    fn shape(&self) -> (usize, usize) {
        self.generator.shape()
    }

    fn read<'s>(&'s self, rows: Range<usize>, scratch: &'s mut Scratch) -> Block<'s> {
        let array = scratch.array((rows.len(), self.generator.columns.len()));
        let values = array.as_slice_mut().unwrap_or_default();
        self.generator.fill(rows.start, values);
        if let Some(clusters) = &self.clusters {
            clusters.place(rows.start, values, |_, _| {});
        }
        Block::F32(array.view())
    }
}

impl SyntheticBlocks {
    /// The features and the targets of these rows, both row by row, made on all threads.
    pub fn read(&self, rows: Range<usize>) -> (Array2<f32>, Vec<f64>) {
        let (columns, step) = (self.generator.columns.len(), self.step());
        let mut features = Array2::zeros((rows.len(), columns));
        let mut target = vec![0.0; rows.len() * self.truth.targets];
        let values = features.as_slice_mut().unwrap_or_default();
        let parts = (values.par_chunks_mut(step * columns))
            .zip(target.par_chunks_mut(step * self.truth.targets));
        parts.enumerate().for_each(|(index, (features, target))| {
            self.fill(rows.start + index * step, features, target);
        });
        (features, target)
    }

    fn step(&self) -> usize {
        (BLOCK_VALUES / self.generator.columns.len() + 1).next_multiple_of(16)
    }

    fn fill(&self, start: usize, features: &mut [f32], target: &mut [f64]) {
        self.generator.fill(start, features);
        match &self.clusters {
            Some(clusters) => {
                clusters.place(start, features, |row, class| target[row] = class as f64)
            }
            None => self.truth.fill(start, features, target),
        }
    }
}
