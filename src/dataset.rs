//! Rows that are uploaded once and fitted many times.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::backend::cpu;
use crate::backend::gpu::{DeviceRows, Gpu};
use crate::data::{Frame, Moments};
use crate::{Device, Features, Result};

// The cost model of `Device::auto`. docs/performance.md gives the measurements behind it.
const CELLS_PER_THREAD_SECOND: f64 = 1.5e9;
const THREADS_TO_FILL_MEMORY_BUS: usize = 16;
const SETUP_SECONDS: f64 = 0.5;
const ROUND_TRIP_SECONDS: f64 = 0.005;
const UPLOAD_PASSES: f64 = 4.0;
const VERIFY_PASSES: f64 = 1.5;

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
    names: Option<Arc<[String]>>,
    pub(crate) device: Device,
    cache: Arc<Cache<'a>>,
}

#[derive(Default)]
struct Cache<'a> {
    unweighted_moments: OnceLock<Moments>,
    uploaded: Mutex<Option<Arc<DeviceRows<'a>>>>,
}

impl<'a> Dataset<'a> {
    /// Wraps the features, with [`Device::auto`].
    pub fn new(features: impl Into<Features<'a>>) -> Self {
        Self {
            features: features.into(),
            names: None,
            device: Device::auto(),
            cache: Arc::default(),
        }
    }

    /// Names the columns, for messages and for the model. The default is `1`, `2`, ...
    pub fn with_names(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.names = Some(names.into_iter().map(Into::into).collect());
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
        match &self.names {
            Some(names) => names.to_vec(),
            None => (1..=self.features.columns())
                .map(|j| j.to_string())
                .collect(),
        }
    }

    pub(crate) fn moments(&self, weights: Option<&[f64]>) -> Moments {
        let measure = || cpu::moments(&self.features, weights);
        if weights.is_some() {
            return measure();
        }
        // Not `get_or_init`: a rayon thread that waits inside it may pick up a task that re-enters.
        let known = &self.cache.unweighted_moments;
        let moments = known.get().cloned().unwrap_or_else(measure);
        known.get_or_init(|| moments).clone()
    }

    /// Whether work that costs the CPU this many passes would end sooner on a hardware GPU.
    /// The rule is fixed, not timed, so that a rerun takes the same path.
    pub(crate) fn repays_a_gpu(&self, passes: f64) -> bool {
        let cells = self.features.rows() as f64 * self.features.columns() as f64;
        let threads = rayon::current_num_threads().min(THREADS_TO_FILL_MEMORY_BUS);
        let pass = cells / (threads as f64 * CELLS_PER_THREAD_SECOND);
        let gpu_seconds = match self.uploaded().is_some() {
            true => ROUND_TRIP_SECONDS + VERIFY_PASSES * pass,
            false => SETUP_SECONDS + (UPLOAD_PASSES + VERIFY_PASSES) * pass,
        };
        passes * pass > gpu_seconds
    }

    /// The rows on `gpu`, uploaded now unless they are there already in a suitable scaling.
    pub(crate) fn upload(&self, gpu: &Gpu, storage: &Frame) -> Result<Arc<DeviceRows<'a>>> {
        // Taking the old rows out first frees their memory for the new.
        let old = self.uploaded().take().filter(|rows| rows.suits(storage));
        let rows = match old {
            Some(rows) => rows,
            None => Arc::new(DeviceRows::upload(gpu, &self.features, storage)?),
        };
        *self.uploaded() = Some(rows.clone());
        Ok(rows)
    }

    fn uploaded(&self) -> std::sync::MutexGuard<'_, Option<Arc<DeviceRows<'a>>>> {
        let uploaded = &self.cache.uploaded;
        uploaded.lock().unwrap_or_else(PoisonError::into_inner)
    }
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
