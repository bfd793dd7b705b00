//! Finding adapters and describing them.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::fork;
use crate::base::settings::BACKEND;
use crate::{Error, Result};

/// An adapter that wgpu can reach.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Its place in the list of adapters, from 0, which tells identical cards apart.
    #[serde(default)]
    pub index: usize,
    /// The adapter's name.
    pub name: String,
    /// What sort of hardware it is.
    #[serde(rename = "type")]
    pub kind: DeviceKind,
    /// The graphics API that reaches it: `vulkan`, `metal` or `dx12`.
    pub api: String,
    /// The driver's name and version, where it gives them.
    pub driver: String,
    /// The bytes of its own memory, where the API tells.
    pub memory_bytes: Option<u64>,
    /// The most bytes that a shader can see of one buffer. Larger data are split into chunks.
    pub max_binding_bytes: u64,
    /// The bytes of memory that the threads of a workgroup can share.
    pub max_workgroup_bytes: u32,
    /// The most threads in a workgroup.
    pub max_workgroup_threads: u32,
    /// The least and the most lanes in a subgroup, where shaders can use subgroups.
    pub subgroup_lanes: Option<(u32, u32)>,
    /// Which of `subgroups`, `f16`, `f64` and `tensor` (cooperative matrices) its shaders can use.
    pub features: Vec<String>,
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

pub(super) struct Adapter {
    pub handle: wgpu::Adapter,
    pub info: DeviceInfo,
    /// The side of its square cooperative matrices that multiply f16 and add in f32.
    pub fragment: Option<u32>,
}

/// What the tensor-core kernels need.
pub(super) const TENSOR: wgpu::Features = wgpu::Features::EXPERIMENTAL_COOPERATIVE_MATRIX
    .union(wgpu::Features::SHADER_F16)
    .union(wgpu::Features::SUBGROUP);

fn fragment_side(adapter: &wgpu::Adapter) -> Option<u32> {
    use wgpu::CooperativeScalarType::{F16, F32};
    let offered = adapter.cooperative_matrix_properties();
    let is_offered = |&side: &u32| {
        offered.iter().any(|shape| {
            [shape.m_size, shape.n_size, shape.k_size] == [side; 3]
                && (shape.ab_type, shape.cr_type) == (F16, F32)
        })
    };
    let sides = [16, 8].into_iter().filter(is_offered);
    sides.max().filter(|_| adapter.features().contains(TENSOR))
}

impl Adapter {
    fn new(handle: wgpu::Adapter) -> Self {
        let (about, limits, features) = (handle.get_info(), handle.limits(), handle.features());
        let fragment = fragment_side(&handle);
        let notable = [
            (features.contains(wgpu::Features::SUBGROUP), "subgroups"),
            (features.contains(wgpu::Features::SHADER_F16), "f16"),
            (features.contains(wgpu::Features::SHADER_F64), "f64"),
            (fragment.is_some(), "tensor"),
        ];
        // wgpu gives 4 to 64 for every Metal device, which would rule out most shuffles.
        let lanes = match about.backend == wgpu::Backend::Metal && about.name.starts_with("Apple M")
        {
            true => (32, 32),
            false => (about.subgroup_min_size, about.subgroup_max_size),
        };
        let info = DeviceInfo {
            index: 0,
            kind: match about.device_type {
                wgpu::DeviceType::DiscreteGpu => DeviceKind::Discrete,
                wgpu::DeviceType::IntegratedGpu => DeviceKind::Integrated,
                wgpu::DeviceType::VirtualGpu => DeviceKind::Virtual,
                wgpu::DeviceType::Cpu => DeviceKind::Software,
                wgpu::DeviceType::Other => DeviceKind::Other,
            },
            api: about.backend.to_string(),
            driver: format!("{} {}", about.driver, about.driver_info)
                .trim()
                .into(),
            memory_bytes: memory_bytes(&handle),
            max_binding_bytes: (limits.max_storage_buffer_binding_size).min(limits.max_buffer_size),
            max_workgroup_bytes: limits.max_compute_workgroup_storage_size,
            max_workgroup_threads: (limits.max_compute_invocations_per_workgroup)
                .min(limits.max_compute_workgroup_size_x),
            subgroup_lanes: (features.contains(wgpu::Features::SUBGROUP)).then_some(lanes),
            features: (notable.into_iter())
                .filter(|(present, _)| *present)
                .map(|(_, name)| name.into())
                .collect(),
            name: about.name,
        };
        Self {
            handle,
            info,
            fragment,
        }
    }

    /// Every adapter, the best first.
    pub fn all() -> Result<&'static [Self]> {
        static ALL: OnceLock<Vec<Adapter>> = OnceLock::new();
        fork::check()?;
        Ok(ALL.get_or_init(|| {
            let backends = wgpu::Backends::PRIMARY;
            let mut backend_options = wgpu::BackendOptions::default();
            // The older FXC fails or hangs on several kernels, so without DXC there is no DirectX.
            backend_options.dx12.shader_compiler = wgpu::Dx12Compiler::default_dynamic_dxc();
            let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
                backends,
                backend_options,
                flags: wgpu::InstanceFlags::empty().with_env(),
                ..wgpu::InstanceDescriptor::new_without_display_handle()
            });
            let found = pollster::block_on(instance.enumerate_adapters(backends));
            let mut all: Vec<_> = found.into_iter().map(Self::new).collect();
            all.sort_by_key(|adapter| match adapter.info.kind {
                DeviceKind::Discrete => 0,
                DeviceKind::Virtual => 1,
                DeviceKind::Integrated => 2,
                DeviceKind::Other => 3,
                DeviceKind::Software => 4,
            });
            for (index, adapter) in all.iter_mut().enumerate() {
                adapter.info.index = index;
            }
            all
        }))
    }

    /// The adapter whose index is `name`, or else the best whose name contains it.
    pub fn choose(name: Option<&str>) -> Result<&'static Self> {
        let all = Self::all()?;
        if all.is_empty() {
            return Err(Error::Device(format!(
                "no GPU adapter was found. {DRIVER_ADVICE} Or use {}",
                BACKEND.to("cpu")
            )));
        }
        let name = name.unwrap_or_default();
        let wanted = name.to_lowercase();
        let by_index = name.parse().ok().and_then(|index: usize| all.get(index));
        let matches = |adapter: &&Self| adapter.info.name.to_lowercase().contains(&wanted);
        by_index.or(all.iter().find(matches)).ok_or_else(|| {
            let describe = |a: &Self| format!("{} ({})", a.info.index, a.info.name);
            Error::Device(format!(
                "no adapter has {name:?} as its index or in its name; the adapters are {}",
                all.iter().map(describe).collect::<Vec<_>>().join(", ")
            ))
        })
    }
}

/// The largest device-local heap. Some drivers hand out more than that, and fail later.
#[cfg(any(windows, target_os = "linux"))]
fn memory_bytes(adapter: &wgpu::Adapter) -> Option<u64> {
    const DEVICE_LOCAL: u32 = 1;
    // SAFETY: wgpu has no call for this. The handles are alive, and the query changes nothing.
    let memory = unsafe {
        let vulkan = adapter.as_hal::<wgpu::hal::api::Vulkan>()?;
        let instance = vulkan.shared_instance().raw_instance();
        instance.get_physical_device_memory_properties(vulkan.raw_physical_device())
    };
    let heaps = memory.memory_heaps_as_slice().iter();
    let local = heaps.filter(|heap| heap.flags.as_raw() & DEVICE_LOCAL != 0);
    local.map(|heap| heap.size).max()
}

/// Metal's largest buffer is most of the memory that it can use without swapping.
#[cfg(not(any(windows, target_os = "linux")))]
fn memory_bytes(adapter: &wgpu::Adapter) -> Option<u64> {
    Some(adapter.limits().max_buffer_size)
}

const DRIVER_ADVICE: &str = if cfg!(target_vendor = "apple") {
    "gradfit needs Metal, which some virtual machines lack."
} else if cfg!(windows) {
    "Install your GPU maker's current driver, which has Vulkan. For DirectX 12, put \
     dxcompiler.dll from Microsoft's DirectXShaderCompiler beside gradfit or on the PATH: \
     Windows' own FXC cannot compile the shaders."
} else {
    "Install a Vulkan driver; CUDA alone is not one. On Debian or Ubuntu, \
     `apt install libvulkan1 mesa-vulkan-drivers` covers AMD, Intel and a software adapter. \
     NVIDIA's comes with its display driver, and a container also needs \
     NVIDIA_DRIVER_CAPABILITIES=all."
};
