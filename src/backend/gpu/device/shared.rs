//! What the whole process shares of an open device.

use std::collections::HashSet;
use std::ops::Deref;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::context::Context;
use super::pipelines::Pipelines;
use super::staging::Stage;
use crate::Result;
use crate::backend::gpu::adapter::Adapter;
use crate::backend::gpu::kernels::kernel::Kernel;
use crate::base::sync::lock;

pub struct Shared {
    context: Arc<Context>,
    pub pipelines: Pipelines,
    /// Staging buffers between uploads. Making one costs more than filling it.
    pub spare_stages: Arc<Mutex<Vec<Stage>>>,
    /// The side of its cooperative matrices.
    pub fragment: Option<u32>,
    /// The tensor-core kernels that have agreed with their portable twins.
    pub proven: Mutex<HashSet<Kernel>>,
    /// What it took to find the adapters and open this one.
    pub opening: Duration,
}

impl Shared {
    /// The process's one device for this adapter, or a device of the caller's own.
    pub fn open(name: Option<&str>, is_common: bool) -> Result<Arc<Self>> {
        static OPEN: Mutex<Vec<Arc<Shared>>> = Mutex::new(Vec::new());
        let (start, adapter) = (Instant::now(), Adapter::choose(name)?);
        // Held throughout, since opening devices from two threads at once crashes some drivers.
        let mut open = lock(&OPEN);
        open.retain(|device| !device.is_lost());
        let is_same = |device: &&Arc<Self>| device.info.index == adapter.info.index;
        if is_common && let Some(device) = open.iter().find(is_same) {
            return Ok(device.clone());
        }
        let context = Arc::new(Context::new(adapter)?);
        let device = Arc::new(Self {
            pipelines: Pipelines::new(adapter, &context),
            context,
            spare_stages: Arc::default(),
            fragment: adapter.fragment,
            proven: Mutex::default(),
            opening: start.elapsed(),
        });
        open.extend(is_common.then(|| device.clone()));
        Ok(device)
    }
}

impl Deref for Shared {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}
