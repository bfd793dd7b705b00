#!/usr/bin/env bash
# Runs every test: Rust, then Python. Arguments go to `cargo test`, and then Python is left out.
set -euo pipefail
cd "$(dirname "$0")"

has_adapter() {
    "${CARGO_TARGET_DIR:-target}/debug/gradfit" devices --json 2>/dev/null | grep -q '"name"'
}

# The GPU tests never skip, so a machine without a GPU gets a driver that runs shaders in software.
install_software_driver() {
    local packages=(mesa-vulkan-drivers libvulkan1) as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    command -v apt-get >/dev/null || return 0
    echo "There is no GPU adapter; installing ${packages[*]}."
    "${as_root[@]}" apt-get update -qq &&
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${packages[@]}"
}

python/test.sh build
has_adapter || install_software_driver || true
if ! has_adapter; then
    cat >&2 <<'END'
The tests need a GPU or a software Vulkan driver, and there is neither. Install one:
    Debian, Ubuntu   sudo apt-get install mesa-vulkan-drivers libvulkan1
    Fedora           sudo dnf install mesa-vulkan-drivers vulkan-loader
    Arch             sudo pacman -S vulkan-swrast vulkan-icd-loader
END
    exit 1
fi

cargo test --locked --workspace "$@"
if [ $# = 0 ]; then
    python/test.sh
fi
