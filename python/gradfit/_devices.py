"""The adapters, and the choice of one."""

import json
import os
import sys
from typing import Any

from numpy.typing import NDArray

from . import _native
from ._settings import Placement

# Without a desktop session, Mesa's device-selection layer only prints errors about finding none.
if sys.platform == "linux" and "XDG_RUNTIME_DIR" not in os.environ:
    os.environ.setdefault("NODEVICE_SELECT", "1")


def devices() -> list[dict[str, Any]]:
    """The adapters, the best first, as ``gradfit devices --json`` describes them."""
    adapters: list[dict[str, Any]] = json.loads(_native.devices())
    return adapters


def place(
    array: NDArray[Any], names: list[str] | None, placement: Placement, turn: int = 0
) -> _native.Dataset:
    """The rows on their device."""
    return _native.Dataset(array, names, *device_choice(placement, turn))


def device_choice(placement: Placement, turn: int = 0) -> tuple[str, str | None, int | None]:
    """Processes that share a host's cards each have their own turn."""
    backend, adapter = placement.backend, None
    if placement.device is not None:
        # Whoever names an adapter means it to be used.
        backend, adapter = "gpu", adapter_text(placement.device)
    elif backend != "cpu" and turn > 0 and (cards := best_cards(devices())):
        adapter = str(cards[turn % len(cards)])
    return backend, adapter, placement.gpu_memory


def adapter_text(device: int | str) -> str:
    """The library takes text that is no index for a part of a name, which a number never is."""
    if isinstance(device, str):
        return device
    adapters = devices()
    # Where there is no adapter at all, the fit says why.
    if adapters and device >= len(adapters):
        listed = ", ".join(f"{index} ({each['name']})" for index, each in enumerate(adapters))
        raise _native.DeviceError(f"no adapter has the index {device}; the adapters are {listed}")
    return str(device)


def best_cards(adapters: list[dict[str, Any]]) -> list[int]:
    """The indices of the hardware adapters of the best type.

    They are those of one API, since another would list the same cards again.
    """
    kinds = [(adapter["type"], adapter["api"]) for adapter in adapters]
    return [index for index, kind in enumerate(kinds) if kind == kinds[0] and kind[0] != "software"]
