"""A fit's report. Its tables are arrays, and become dicts only when someone reads them."""

import copy
import math
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native
from ._labels import Floats


@dataclass(eq=False)
class Report:
    """Pickles name this class and its fields, so later releases must keep both."""

    model: _native.Model
    outline: dict[str, Any]
    """The document, with null for each table of coefficients."""
    standardized: Floats
    """Outputs x columns."""
    estimates: Floats | None
    """Outputs x columns x (standard error, statistic, p-value, low end, high end)."""

    @classmethod
    def of(cls, model: _native.Model, outline: dict[str, Any], fit: _native.Fit) -> "Report":
        estimates = None if fit.estimates is None else fit.estimates[:, 1:]
        return cls(model, outline, fit.standardized[:, 1:], estimates)

    def document(self) -> dict[str, Any]:
        """As ``gradfit fit --json`` prints it."""
        document = copy.deepcopy(self.outline)
        document["coefficients"] = self.table(self.model.coefficients)
        document["standardized"]["coefficients"] = self.table(self.standardized)
        if self.estimates is not None:
            for part, key in enumerate(["std_errors", "statistics", "p_values"]):
                document[key] = self.table(self.estimates[..., part])
            document["intervals"] = self.table(self.estimates[..., 3:])
        if document.get("ratio"):
            with np.errstate(over="ignore"):
                document["ratios"] = self.table(np.exp(self.model.coefficients))
                if self.estimates is not None:
                    document["ratio_intervals"] = self.table(np.exp(self.estimates[..., 3:]))
        return document

    def table(self, values: Floats) -> dict[str, Any]:
        def cell(value: Any) -> Any:
            if isinstance(value, list):
                return None if math.isnan(value[0]) else [*map(cell, value)]
            return value + 0.0 if math.isfinite(value) else None

        names, outputs = self.model.feature_names, self.model.output_names
        rows = [dict(zip(names, map(cell, row), strict=True)) for row in values.tolist()]
        return rows[0] if outputs is None else dict(zip(outputs, rows, strict=True))

    def __getstate__(self) -> dict[str, Any]:
        """Each column is standardized by one factor, so only that and the last bits are kept."""
        coefficients = self.model.coefficients
        largest = abs(coefficients).argmax(axis=0), np.arange(coefficients.shape[1])
        with np.errstate(all="ignore"):
            factors = np.nan_to_num(self.standardized[largest] / coefficients[largest])
        errors = bits(self.standardized) - estimated_bits(coefficients, factors)
        # Folding the sign into the lowest bit leaves the high bytes 0, and those are kept together.
        folded = ((errors << 1) ^ (errors >> 63)).astype("<i8").view(np.uint8).reshape(-1, 8).T
        packed = [zlib.compress(part.tobytes()) for part in (factors.astype("<f8"), folded)]
        return vars(self) | {"standardized": packed}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        coefficients = self.model.coefficients
        factors, planes = map(zlib.decompress, state["standardized"])
        folded = np.frombuffer(planes, np.uint8).reshape(8, -1).T.copy().view("<u8")
        errors = (folded >> 1).astype(np.int64) ^ -(folded & 1).astype(np.int64)
        estimated = estimated_bits(coefficients, np.frombuffer(factors, "<f8"))
        self.standardized = (estimated + errors.reshape(estimated.shape)).view(np.float64)


def bits(values: Floats) -> Any:
    return np.ascontiguousarray(values, np.float64).view(np.int64)


def estimated_bits(coefficients: Floats, factors: Floats) -> Any:
    with np.errstate(all="ignore"):
        return bits(coefficients * factors)
