//! Lists `shaders/` for the library, so that the folder is the only list of them.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=shaders");
    let mut entries = Vec::new();
    for folder in ["", "shared/"] {
        for entry in fs::read_dir(Path::new("shaders").join(folder))? {
            if let Some(stem) = entry?.file_name().to_string_lossy().strip_suffix(".wgsl") {
                let name = format!("{folder}{stem}");
                let path =
                    format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/{name}.wgsl")"#);
                entries.push(format!("({name:?}, include_str!({path})),"));
            }
        }
    }
    entries.sort();
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(out.join("shaders.rs"), format!("&[{}]", entries.concat()))
}
