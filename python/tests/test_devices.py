"""Choosing an adapter."""

import numpy as np
import pytest
from conftest import problem

import gradfit
from gradfit import Dataset, LogisticRegression, _devices, _native
from gradfit._settings import Placement

pytestmark = pytest.mark.filterwarnings("ignore:.*software adapter")


def adapters(*kinds):
    return [dict(zip(("type", "api"), kind.split(), strict=True)) for kind in kinds]


def test_an_index_picks_an_adapter():
    X, y = problem("logistic")
    for index, adapter in enumerate(gradfit.devices()):
        assert adapter["index"] == index
        model = LogisticRegression().fit(Dataset(X, device=np.int64(index)), y)
        assert model.report_["device"]["name"] == adapter["name"]


def test_a_number_is_never_a_part_of_a_name():
    X, y = problem("logistic")
    # Software adapters have this in their names.
    with pytest.raises(gradfit.DeviceError, match=r"no adapter has the index 256; .* 0 \("):
        LogisticRegression(device=256).fit(X, y)
    for device, error in (-1, ValueError), (True, TypeError), (0.0, TypeError):
        with pytest.raises(error, match="device"):
            LogisticRegression(device=device).fit(X, y)
    with pytest.raises(ValueError, match="does not use"):
        LogisticRegression(device=0, backend="cpu").fit(X, y)


@pytest.mark.parametrize(
    ("listed", "taken"),
    [
        (adapters("discrete vulkan", "discrete vulkan", "integrated vulkan"), ["1", "0", "1"]),
        (adapters("discrete vulkan", "discrete dx12", "discrete vulkan"), ["2", "0", "2"]),
        (adapters("integrated metal"), ["0", "0", "0"]),
        (adapters("software vulkan", "software vulkan"), [None] * 3),
        ([], [None] * 3),
    ],
)
def test_turns_go_round_the_best_cards_and_leave_the_backend_alone(monkeypatch, listed, taken):
    monkeypatch.setattr(_devices, "devices", lambda: listed)
    monkeypatch.setattr(_native, "Dataset", lambda _, __, backend, adapter, ___: (backend, adapter))
    chosen = [_devices.place(None, [], Placement(), turn) for turn in (1, 2, 3)]
    assert chosen == [("auto", adapter) for adapter in taken]
    assert _devices.place(None, [], Placement(device="Radeon"), 1) == ("gpu", "Radeon")
