//! The WGSL backend.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::{Backend, Problem};
use crate::data::{Features, Frame};
use crate::{Error, Result};

/// An adapter that wgpu can reach.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The adapter's name.
    pub name: String,
    /// What sort of hardware it is.
    #[serde(rename = "type")]
    pub kind: DeviceKind,
}

/// What sort of hardware an adapter is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DeviceKind {
    /// A card with its own memory.
    Discrete,
    /// A GPU that shares the host's memory.
    Integrated,
    /// A GPU passed into a virtual machine.
    Virtual,
    /// A driver that runs the shaders on the CPU.
    Software,
    /// The driver does not say.
    Other,
}

/// An open device. Cloning shares it.
#[derive(Clone, Debug)]
pub struct Gpu {
    info: DeviceInfo,
}

impl Gpu {
    /// Every adapter, the best first.
    pub fn adapters() -> Vec<DeviceInfo> {
        Vec::new()
    }

    /// Opens the best adapter, or the best whose name contains `name`.
    pub fn open(name: Option<&str>) -> Result<Self> {
        Err(Error::Device(format!("no adapter {name:?}")))
    }

    /// Caps the device memory that a data set uses. Rows that do not fit stream through.
    pub fn with_memory_limit(self, _bytes: u64) -> Self {
        self
    }

    /// The adapter behind this device.
    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// The seconds spent so far on opening the device and compiling shaders.
    pub(crate) fn setup_seconds(&self) -> f64 {
        0.0
    }

    /// The measured speed of a plain read of device memory, in bytes a second.
    #[doc(hidden)]
    pub fn read_bandwidth(&self) -> Result<f64> {
        Err(Error::Device("no adapter".into()))
    }
}

/// Rows on a device, centred and scaled.
pub struct DeviceRows<'a> {
    _features: Features<'a>,
}

impl<'a> DeviceRows<'a> {
    /// Stores the rows in `storage`'s coordinates.
    pub fn upload(_gpu: &Gpu, _features: &Features<'a>, _storage: &Frame) -> Result<Self> {
        Err(Error::Device("no adapter".into()))
    }

    /// Whether the stored rows keep enough digits for columns centred and scaled like `frame`.
    pub fn suits(&self, _frame: &Frame) -> bool {
        true
    }

    /// Uploads a response, and sums in the problem's frame, which need not be the stored one.
    pub fn bind<'p>(&'p self, _problem: Problem<'p>) -> Result<Box<dyn Backend + 'p>> {
        Err(Error::Device("no adapter".into()))
    }

    /// `theta z` of every row, without offsets: rows x `theta.nrows()`.
    pub fn predict(&self, _frame: &Frame, _theta: &Array2<f64>) -> Result<Array2<f64>> {
        Err(Error::Device("no adapter".into()))
    }
}
