//! Rows that are uploaded once and fitted many times.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use crate::backend::cost::Demand;
use crate::backend::cpu;
use crate::backend::gpu::{DeviceRows, Gpu};
use crate::base::column_list::FeatureNames;
use crate::base::sync::lock;
use crate::base::work::Meter;
use crate::data::{Frame, Groups, Moments};
use crate::{Device, Error, Features, Result};

/// The sets of weights whose moments are remembered: enough for the folds of a grid search.
const REMEMBERED_WEIGHTS: usize = 16;

/// Features on a device. The first fit on a GPU uploads them, and later fits find them there.
///
/// ```
/// use gradfit::{Dataset, Device, Family, FitOptions};
/// use ndarray::array;
///
/// let x = array![[1.0f32, 4.0], [2.0, 1.0], [3.0, 5.0], [4.0, 2.0]];
/// let y = vec![3.0, 1.0, 6.0, 4.0];
/// let data = Dataset::new(&x).with_names(["dose", "age"]).on(Device::gpu());
///
/// let loose = FitOptions::new(Family::Linear).l2(0.01).fit(&data, &y)?;
/// let tight = FitOptions::new(Family::Linear).l2(10.0).fit(&data, &y)?;
/// assert!(tight.model.coefficients()[[0, 1]] < loose.model.coefficients()[[0, 1]]);
/// # Ok::<(), gradfit::Error>(())
/// ```
///
/// Cloning shares the rows, on the host and on the device.
#[derive(Clone)]
pub struct Dataset<'a> {
    features: Features<'a>,
    pub(crate) names: FeatureNames,
    pub(crate) device: Device,
    cache: Arc<Cache<'a>>,
}

#[derive(Default)]
struct Cache<'a> {
    /// By the [`fingerprint`] of their weights.
    moments: Mutex<Vec<(Option<u64>, Moments)>>,
    uploaded: Mutex<Option<Arc<DeviceRows<'a>>>>,
}

impl<'a> Dataset<'a> {
    /// Wraps the features, with [`Device::auto`].
    pub fn new(features: impl Into<Features<'a>>) -> Self {
        let features = features.into();
        Self {
            names: FeatureNames::numbered(1..features.columns() + 1),
            features,
            device: Device::auto(),
            cache: Arc::default(),
        }
    }

    /// Names the columns, for messages and for the model. The default is `1`, `2`, ...
    pub fn with_names(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.names = names.into_iter().map(Into::into).collect();
        self
    }

    /// Adds a fixed effect: an intercept for each group, in place of the model's own. New rows
    /// need their groups too.
    ///
    /// ```
    /// use gradfit::{Dataset, Family, FitOptions, Groups};
    /// use ndarray::array;
    ///
    /// let tenure = array![[1.0], [2.0], [4.0], [1.0], [3.0]];
    /// let data = Dataset::new(&tenure).with_effect(Groups::new("worker", [7, 7, 7, 9, 9]));
    /// let fit = FitOptions::new(Family::Linear).fit(&data, vec![3.0, 5.0, 9.0, 6.0, 10.0])?;
    ///
    /// assert!((fit.model.coefficients()[[0, 0]] - 2.0).abs() < 1e-9);
    /// assert_eq!(fit.model.effects()[0].groups(), ["7", "9"]);
    /// # Ok::<(), gradfit::Error>(())
    /// ```
    pub fn with_effect(self, groups: Groups) -> Self {
        let earlier = self.features.groups().to_vec();
        self.with_groups(earlier.into_iter().chain([groups]))
    }

    pub(crate) fn with_groups(mut self, groups: impl IntoIterator<Item = Groups>) -> Self {
        self.features = self.features.with_groups(groups);
        self
    }

    /// Chooses the device, and forgets any earlier upload.
    pub fn on(mut self, device: Device) -> Self {
        self.device = device;
        self.cache = Arc::default();
        self
    }

    /// The rows on the host.
    pub fn features(&self) -> &Features<'a> {
        &self.features
    }

    /// The names of the columns.
    pub fn names(&self) -> Vec<String> {
        self.names.to_vec()
    }

    pub(crate) fn checked_names(&self) -> Result<FeatureNames> {
        let (names, columns) = (self.names.clone(), self.features.columns());
        match names.len() {
            given if given == columns => Ok(names),
            given => Err(Error::Data(format!(
                "there are {given} names for {columns} columns"
            ))),
        }
    }

    /// The same rows and upload, with all work on them counted by `meter`.
    pub(crate) fn metered(mut self, meter: &Arc<Meter>) -> Self {
        self.features = self.features.metered(meter);
        self
    }

    pub(crate) fn moments(&self, weights: Option<&[f64]>) -> Moments {
        let measure = || cpu::moments(&self.features, weights);
        match weights {
            Some(_) => measure(),
            None => (self.recall(None)).unwrap_or_else(|| self.remember(None, measure())),
        }
    }

    fn recall(&self, key: Option<u64>) -> Option<Moments> {
        let known = lock(&self.cache.moments);
        let found = known.iter().find(|(other, _)| *other == key);
        found.map(|(_, moments)| moments.clone())
    }

    fn remember(&self, key: Option<u64>, moments: Moments) -> Moments {
        let mut known = lock(&self.cache.moments);
        known.insert(0, (key, moments.clone()));
        known.truncate(REMEMBERED_WEIGHTS);
        moments
    }

    /// The GPU for this work, if any. With `is_open`, the time to open one does not count.
    pub(crate) fn choose_gpu(&self, demand: &Demand, is_open: bool) -> Result<Option<Gpu>> {
        // An intercept alone leaves nothing to upload.
        if self.features.columns() == 0 {
            return Ok(None);
        }
        let is_uploaded = lock(&self.cache.uploaded).is_some();
        (self.device).choose(&self.features, demand, (is_uploaded, is_open))
    }

    /// The rows that are on `gpu` already, in whatever scaling.
    pub(crate) fn uploaded(&self, gpu: &Gpu) -> Option<Arc<DeviceRows<'a>>> {
        let mut uploaded = lock(&self.cache.uploaded);
        uploaded.take_if(|rows| !rows.gpu.is(gpu));
        uploaded.clone()
    }

    pub(crate) fn forget_upload(&self) {
        *lock(&self.cache.uploaded) = None;
    }

    /// The rows on `gpu`, uploaded now unless they are there already in a suitable scaling.
    pub(crate) fn upload(&self, gpu: &Gpu, storage: &Frame) -> Result<Arc<DeviceRows<'a>>> {
        if let Some(rows) = self.uploaded(gpu).filter(|rows| rows.suits(storage)) {
            return Ok(rows);
        }
        // This frees the old rows' memory for the new.
        self.forget_upload();
        Ok(self.keep(DeviceRows::upload(gpu, &self.features, storage)?))
    }

    /// The rows on `gpu` and their moments, once `check` has accepted those. A first fit reads the
    /// rows once for both, and a later one with the same weights not at all.
    pub(crate) fn upload_measuring(
        &self,
        gpu: &Gpu,
        weights: Option<&[f64]>,
        check: impl Fn(&Moments) -> Result<()>,
    ) -> Result<(Arc<DeviceRows<'a>>, Moments)> {
        let key = weights.map(fingerprint);
        let moments = match self.recall(key) {
            Some(moments) => moments,
            None if self.uploaded(gpu).is_some() => {
                self.remember(key, cpu::moments(&self.features, weights))
            }
            None => {
                let (rows, moments) = DeviceRows::upload_measuring(gpu, &self.features, weights)?;
                check(&moments)?;
                return Ok((self.keep(rows), self.remember(key, moments)));
            }
        };
        check(&moments)?;
        Ok((self.upload(gpu, &Frame::of(&moments, true))?, moments))
    }

    fn keep(&self, rows: DeviceRows<'a>) -> Arc<DeviceRows<'a>> {
        lock(&self.cache.uploaded).insert(Arc::new(rows)).clone()
    }
}

fn fingerprint(weights: &[f64]) -> u64 {
    let hasher = BuildHasherDefault::<DefaultHasher>::new();
    let hash = |block: &[f64]| hasher.hash_one(bytemuck::cast_slice::<_, u8>(block));
    hasher.hash_one(weights.par_chunks(1 << 15).map(hash).collect::<Vec<_>>())
}

impl<'a, F: Into<Features<'a>>> From<F> for Dataset<'a> {
    fn from(features: F) -> Self {
        Self::new(features)
    }
}

impl<'a> From<&Dataset<'a>> for Dataset<'a> {
    fn from(data: &Dataset<'a>) -> Self {
        data.clone()
    }
}

impl std::fmt::Debug for Dataset<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Dataset({:?} on {:?})", self.features, self.device)
    }
}
