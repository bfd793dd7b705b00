//! The options that choose where the work runs.

use std::num::NonZeroUsize;

use anyhow::Context;
use clap::{Args, ValueEnum};
use gradfit::Device;

use crate::console::usage;

/// Far above any machine's cores, and far below what would exhaust the system's threads.
const MOST_THREADS: usize = 4096;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Device")]
pub struct DeviceArgs {
    /// Where to run. auto takes the faster, and never a software adapter
    #[arg(long, value_enum, default_value_t = Backend::Auto)]
    pub backend: Backend,
    #[command(flatten)]
    pub hardware: HardwareArgs,
}

/// The device options less `--backend`, for commands that use both backends.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Device")]
pub struct HardwareArgs {
    /// Use the adapter with this index, or whose name contains this text (see `gradfit devices`)
    #[arg(long, value_name = "NAME")]
    pub device: Option<String>,
    /// The most device memory to use, such as 512MiB; larger data stream through
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub gpu_memory: Option<u64>,
    /// CPU threads [default: one a core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Backend {
    Auto,
    Cpu,
    Gpu,
}

impl DeviceArgs {
    /// Starts the CPU threads and returns the chosen device. Call it once, before reading data.
    pub fn start(&self) -> anyhow::Result<Device> {
        if self.backend == Backend::Cpu && self.hardware.device.is_some() {
            return Err(usage(
                "--device names an adapter, which --backend cpu does not use",
            ));
        }
        self.hardware.start_threads()?;
        Ok(self.hardware.apply(match self.backend {
            Backend::Cpu => Device::cpu(),
            Backend::Auto if self.hardware.device.is_none() => Device::auto(),
            // Whoever names an adapter means it to be used.
            Backend::Auto | Backend::Gpu => Device::gpu(),
        }))
    }
}

impl HardwareArgs {
    /// Call it once, before any parallel work.
    pub fn start_threads(&self) -> anyhow::Result<()> {
        match self.threads.map(NonZeroUsize::get) {
            None => Ok(()),
            Some(threads @ ..=MOST_THREADS) => (rayon::ThreadPoolBuilder::new())
                .num_threads(threads)
                .build_global()
                .with_context(|| format!("cannot start {threads} threads")),
            Some(_) => Err(usage(format!("--threads can be {MOST_THREADS} at most"))),
        }
    }

    /// Gives `device` the adapter's name and the memory limit.
    pub fn apply(&self, mut device: Device) -> Device {
        if let Some(name) = &self.device {
            device = device.named(name);
        }
        if let Some(bytes) = self.gpu_memory {
            device = device.memory_limit(bytes);
        }
        device
    }
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    const HINT: &str = "give a size such as 512MiB, 2GiB or 1.5GB";
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = match text[number.len()..].to_lowercase().as_str() {
        "" | "b" => 1,
        "k" | "kib" => 1 << 10,
        "m" | "mib" => 1 << 20,
        "g" | "gib" => 1 << 30,
        "t" | "tib" => 1 << 40,
        "kb" => 10u64.pow(3),
        "mb" => 10u64.pow(6),
        "gb" => 10u64.pow(9),
        "tb" => 10u64.pow(12),
        _ => return Err(HINT),
    };
    let bytes = number.trim().parse::<f64>().map_err(|_| HINT)? * unit as f64;
    (bytes >= 1.0).then_some(bytes as u64).ok_or(HINT)
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn sizes_take_binary_and_decimal_units() {
        assert_eq!(parse_size("512MiB"), Ok(512 << 20));
        assert_eq!(parse_size("1.5 gb"), Ok(1_500_000_000));
        assert_eq!(parse_size("4096"), Ok(4096));
        for wrong in ["", "MiB", "-1G", "0", "12 parsecs", "inf"] {
            assert!(parse_size(wrong).is_err(), "{wrong}");
        }
    }
}
