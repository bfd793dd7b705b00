//! Files that outlive the process: compiled kernels and measured rates. All can be made again, so
//! one that is missing, damaged or cannot be written is no error.

use std::io::Write;
use std::path::PathBuf;

use atomic_write_file::AtomicWriteFile;

fn folder() -> Option<PathBuf> {
    match std::env::var_os("GRADFIT_CACHE_DIR") {
        Some(folder) => (!folder.is_empty()).then(|| folder.into()),
        None => Some(dirs::cache_dir()?.join("gradfit")),
    }
}

pub fn checksum(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}

/// Exactly what [`save`] was given under this name.
pub fn load(name: &str) -> Option<Vec<u8>> {
    let bytes = std::fs::read(folder()?.join(name)).ok()?;
    let (sum, contents) = bytes.split_first_chunk()?;
    (checksum(contents).to_le_bytes() == *sum).then(|| contents.to_vec())
}

pub fn save(name: &str, contents: &[u8]) {
    let write = |folder: PathBuf| {
        std::fs::create_dir_all(&folder)?;
        let mut file = AtomicWriteFile::open(folder.join(name))?;
        file.write_all(&checksum(contents).to_le_bytes())?;
        file.write_all(contents)?;
        file.commit()
    };
    _ = folder().map(write);
}
