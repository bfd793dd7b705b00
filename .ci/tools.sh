# Sourced by the scripts here, from the root of the checkout. Each `need_*` installs once.

tools=$(realpath -m "${GRADFIT_TOOLS:-target/tools}")
gradfit=$(realpath -m "${CARGO_TARGET_DIR:-target}/debug/gradfit")
mkdir -p "$tools"

step() {
    local start=$SECONDS
    printf '\n== %s\n' "$*"
    "$@"
    printf -- '-- %d s\n' $((SECONDS - start))
}

fail() {
    echo "$*" >&2
    exit 1
}

# Any other choice of packages or targets would change the dependencies' features, and rebuild them.
cargo_test() {
    cargo test --quiet --locked --workspace "$@"
}

need_packages() {
    local states
    states=$(dpkg-query --show --showformat '${db:Status-Status}\n' "$@" 2>&1) || true
    if grep -qvx installed <<<"$states"; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
    fi
}

# once NAME COMMAND...   runs the command in the new folder $tools/NAME, unless it has succeeded there
once() {
    local folder=$tools/$1
    [ ! -e "$folder/.done" ] || return 0
    rm -rf "$folder"
    mkdir -p "$folder"
    (cd "$folder" && "${@:2}")
    touch "$folder/.done"
}

# Writes every kernel variant to the empty folder $1, as WGSL, HLSL and SPIR-V.
write_variants() {
    GRADFIT_VARIANTS=$1 cargo_test --lib every_variant >&2
}
