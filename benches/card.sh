#!/usr/bin/env bash
# Everything that needs a hardware GPU, in under ten minutes and with no network.
#
#   benches/card.sh pack KIT   where there is Rust: builds a folder that can be copied anywhere
#   KIT/card.sh [RESULTS]      where the card is: checks it, and races the peers
#
# The second needs Python with NumPy, SciPy and scikit-learn, and PyTorch for its races.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

if [[ ${1-} == pack ]]; then
    mkdir -p "${2:?name a folder for the kit}/python"
    kit=$(cd "$2" && pwd)
    cd "$here/.."
    cargo build --locked --release --workspace
    built=${CARGO_TARGET_DIR:-target}/release
    cp -r benches/{card.sh,peers.py,read_csv.py,comparison} "$built/gradfit" "$kit"
    cp -r python/gradfit "$kit/python"
    cp "$built/libgradfit_native.so" "$kit/python/gradfit/_native.abi3.so"
    # Reference answers on data that may not be redistributed, where they lie beside the checkout.
    if [[ -f ../shared/check_references.py ]]; then
        cp -r --no-preserve=mode ../shared/{check_references.py,data} "$kit"
    fi
    exit
fi

results=${1:-.}
failed=0
step() {
    local name=$1 limit=$2 start=$SECONDS
    printf '\n== %s\n' "$name"
    timeout "$limit" "${@:3}" 2>&1 | tee "$results/$name.txt" || failed=1
    echo "($((SECONDS - start)) s)"
}

export PYTHONPATH=$here/python${PYTHONPATH:+:$PYTHONPATH} PYTHONUNBUFFERED=1
step devices 120 "$here/gradfit" devices --check
if [[ -f $here/check_references.py ]]; then
    step references 180 python3 "$here/check_references.py" "$here/gradfit"
fi
step peers $((590 - SECONDS)) python3 "$here/peers.py" --binary "$here/gradfit" --only gpu \
    --repeats 3 --json "$results/peers.json" ${REHEARSE:+--rehearse}
exit $failed
