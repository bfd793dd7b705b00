//! Buffers, and how a memory limit is shared out among them.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use wgpu::BufferUsages as Usage;

use super::context::{Context, Ledger, failure, out_of_memory};
use crate::backend::gpu::kernels::job::VEC4_BYTES;
use crate::base::settings::BACKEND;
use crate::{Error, Result};

pub const STORAGE: Usage = Usage::STORAGE.union(Usage::COPY_SRC).union(Usage::COPY_DST);

/// A buffer that is counted in its device's ledger.
pub struct Buffer {
    buffer: wgpu::Buffer,
    ledger: Arc<Ledger>,
}

impl Buffer {
    /// `None` if the device is full. A buffer that can be mapped for writing starts mapped.
    pub fn try_new(context: &Context, bytes: u64, usage: Usage) -> Result<Option<Self>> {
        let (size, most) = (bytes.max(1), context.info.max_binding_bytes);
        let size = size.next_multiple_of(VEC4_BYTES);
        if size > most {
            return Err(Error::Limit(format!(
                "this model needs {size} bytes in one buffer, and the GPU allows {most}; \
                 use fewer columns or classes, or {}",
                BACKEND.to("cpu")
            )));
        }
        let ledger = context.ledger.clone();
        let pretended = ledger.pretended_size.load(Relaxed);
        if pretended > 0 && ledger.live.load(Relaxed) + size > pretended {
            return Ok(None);
        }
        let (buffer, reported) = context.catching(|| {
            context.device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size,
                usage,
                mapped_at_creation: usage.contains(Usage::MAP_WRITE),
            })
        });
        match reported {
            Some(wgpu::Error::OutOfMemory { .. }) => Ok(None),
            Some(other) => Err(failure(other)),
            None => {
                let live = ledger.live.fetch_add(size, Relaxed) + size;
                ledger.peak.fetch_max(live, Relaxed);
                Ok(Some(Self { buffer, ledger }))
            }
        }
    }

    pub fn new(context: &Context, bytes: u64, usage: Usage) -> Result<Self> {
        Self::try_new(context, bytes, usage)?.ok_or_else(out_of_memory)
    }

    /// Makes room for `bytes`, losing the contents. Says whether this is now another buffer.
    pub fn reserve(&mut self, context: &Context, bytes: u64) -> Result<bool> {
        let grows = bytes > self.size();
        if grows {
            *self = Self::new(context, bytes, self.usage())?;
        }
        Ok(grows)
    }
}

impl Deref for Buffer {
    type Target = wgpu::Buffer;

    fn deref(&self) -> &wgpu::Buffer {
        &self.buffer
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.ledger.live.fetch_sub(self.buffer.size(), Relaxed);
    }
}

/// The most bytes for each purpose. Buffers are only as large as the data need.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// Rows and responses that stay on the device.
    pub resident: u64,
    /// One buffer of resident rows.
    pub chunk: u64,
    /// One working buffer: the window for streamed rows, a staging buffer, linear predictors.
    pub unit: u64,
    pub is_limited: bool,
}

impl Budget {
    /// Four staging buffers, the window, two of partial sums, four more, and one being replaced.
    const WORKING_UNITS: u64 = 12;
    const SMALLEST_UNIT: u64 = 16 << 10;

    pub fn new(limit: Option<u64>, device_bytes: u64, largest_chunk: u64) -> Self {
        let is_limited = limit.is_some();
        let limit = limit.unwrap_or(u64::MAX).min(device_bytes);
        // Working buffers take a quarter of a small limit.
        let unit = (limit / (4 * Self::WORKING_UNITS)).clamp(Self::SMALLEST_UNIT, 64 << 20);
        let unit = unit - unit % VEC4_BYTES;
        Self {
            resident: limit.saturating_sub(Self::WORKING_UNITS * unit),
            chunk: largest_chunk,
            unit,
            is_limited,
        }
    }

    pub fn working(&self) -> u64 {
        Self::WORKING_UNITS * self.unit
    }

    /// How many slots of partial sums of this width fit: at least 1.
    pub fn slots(&self, slot_width: u32) -> u32 {
        (2 * self.unit / (VEC4_BYTES * u64::from(slot_width))).max(1) as u32
    }
}
