//! Lets plain `cargo build` link the extension on macOS, as maturin would.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Python's symbols come from the interpreter that loads the extension.
    if std::env::var("CARGO_CFG_TARGET_VENDOR").is_ok_and(|vendor| vendor == "apple") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-undefined,dynamic_lookup");
    }
}
