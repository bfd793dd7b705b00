//! Seeded data of any size, made block by block and never stored.

mod embedding;
mod scattered;
mod target;
mod validate;

use std::ops::Range;

use ndarray::Array2;
use rayon::prelude::*;

use super::Generator;
use embedding::Clusters;
use scattered::SyntheticParts;
use target::Truth;

use super::{Block, Features, Response, RowSource, Scratch, Targets};
use crate::base::limits;
use crate::family::Loss;
use crate::{Error, Family, Link, Result};

/// The values that a thread generates at a time.
const BLOCK_VALUES: usize = 1 << 15;

/// Seeded synthetic data, drawn from a model of the chosen family.
///
/// The features are float32, and take no memory on the host: each row is computed from its index
/// whenever it is read, with the same values on the CPU and on any GPU. Only rows with words or
/// factors are stored, without their zeros.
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
    link: Option<Link>,
    power: Option<f64>,
    theta: Option<f64>,
    classes: usize,
    correlation: f64,
    messy: bool,
    informative: Option<usize>,
    is_embedding: bool,
    targets: usize,
    nonzeros: Option<usize>,
    factors: Vec<usize>,
    seed: u64,
}

impl Synthetic {
    /// Logistic data with nearly standard normal columns, correlation 0.5 and seed 0.
    pub fn new(rows: usize, columns: usize) -> Self {
        Self {
            rows,
            columns,
            family: Family::Logistic,
            link: None,
            power: None,
            theta: None,
            classes: 3,
            correlation: 0.5,
            messy: false,
            informative: None,
            is_embedding: false,
            targets: 1,
            nonzeros: None,
            factors: Vec::new(),
            seed: 0,
        }
    }

    /// The model that the target is drawn from.
    pub fn family(self, family: Family) -> Self {
        Self { family, ..self }
    }

    /// The link, if not the family's usual one.
    pub fn link(mut self, link: Link) -> Self {
        self.link = Some(link);
        self
    }

    /// The power of a Tweedie target: 1.5 by default.
    pub fn power(mut self, power: f64) -> Self {
        self.power = Some(power);
        self
    }

    /// The theta of a negative binomial target: 1 by default.
    pub fn theta(mut self, theta: f64) -> Self {
        self.theta = Some(theta);
        self
    }

    fn loss(&self) -> Loss {
        Loss::new(self.family, self.link, self.power.or(self.theta))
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

    /// Makes the columns words, of which each row draws this many. The `k`th commonest comes about
    /// `1 / k` as often as the first, and repeats add up. Rows are weighted like tf-idf's, and have
    /// length 1.
    pub fn nonzeros(mut self, per_row: usize) -> Self {
        self.nonzeros = Some(per_row);
        self
    }

    /// Adds a factor with each of these numbers of levels, which are as skewed as words. Every level
    /// but the commonest has an indicator, after the other columns. There may be 0 of those.
    pub fn factors(mut self, levels: impl IntoIterator<Item = usize>) -> Self {
        self.factors = levels.into_iter().collect();
        self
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
        if let Some(parts) = self.parts()? {
            let cells = self.rows as u64 * (parts.row_entries() + self.targets) as u64;
            if cells > limits::CELLS {
                return Err(Error::Limit(format!(
                    "these rows would store {cells} cells, and the limit is {}; ask for fewer rows",
                    limits::CELLS
                )));
            }
            let (parts, target) = parts.whole()?;
            return Ok((Features::from_source(parts), target));
        }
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
        Ok(match self.parts()? {
            Some(parts) => parts.parameters().clone(),
            None => self.blocks()?.truth.parameters,
        })
    }

    /// What takes the place of [`Self::blocks`] where there are words or factors.
    #[doc(hidden)]
    pub fn parts(&self) -> Result<Option<SyntheticParts>> {
        self.validate()?;
        Ok(self.is_scattered().then(|| SyntheticParts::new(self)))
    }

    fn is_scattered(&self) -> bool {
        self.nonzeros.is_some() || !self.factors.is_empty()
    }

    /// The same data as a source of blocks, for writing more rows than memory holds.
    #[doc(hidden)]
    pub fn blocks(&self) -> Result<SyntheticBlocks> {
        self.validate()?;
        if self.is_scattered() {
            return Err(Error::Options(
                "words and factors come in no dense blocks".into(),
            ));
        }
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
