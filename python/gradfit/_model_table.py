"""Several fits side by side."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from . import _native, _settings

Names = str | Iterable[str] | None


@dataclass(frozen=True)
class Choice:
    """The coefficients to show."""

    names: list[str] | None
    all: bool

    @classmethod
    def of(cls, show: Names, show_all: bool) -> "Choice":
        if _settings.flag("show_all", show_all) and show is not None:
            raise ValueError("show and show_all both choose the coefficients; give only one")
        names = None if show is None else [show] if isinstance(show, str) else list(show)
        return cls(names, bool(show_all))


@dataclass(frozen=True, repr=False)
class Layout:
    labels: list[str]
    models: list[_native.Model]
    show: Choice
    ratios: bool
    intervals: bool
    stars: bool
    digits: int


class ModelTable:
    """What ``table`` returns. It prints as text, and a notebook shows it as a table."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._text = self.render("text")

    def render(self, format: Literal["text", "markdown", "latex", "html", "csv"]) -> str:
        """The table in this format. Names and labels stay text in each."""
        return _native.render_table(self._layout, format)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a ``.txt``, ``.md``, ``.tex``, ``.html`` or ``.csv`` file."""
        file = Path(path)
        file.write_bytes(_native.render_table(self._layout, file.suffix[1:]).encode())

    def plot(self) -> _native.Figure:
        """The coefficients or the ratios, with their 95% intervals."""
        return _native.plot_table(self._layout)

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return self.render("html")


def table(
    fits: Any,
    *,
    show: Names = None,
    show_all: bool = False,
    ratios: bool = False,
    intervals: bool = False,
    stars: bool = True,
    digits: int = 3,
) -> ModelTable:
    """Puts fits side by side, a column each, as a paper prints them.

    Parameters
    ----------
    fits : a fit, a list of them, or a dict by their headings
        Results of ``glm``, or fitted estimators of gradfit's own.
    show : names, optional
        Only these terms, coefficients or columns, in this order.
    show_all : bool
        Every coefficient. By default, a term with over 30 is folded.
    ratios : bool
        Odds or rate ratios with their intervals, in place of coefficients.
    intervals : bool
        95% intervals in place of standard errors.
    stars : bool
        Mark small p-values.
    digits : int
        Significant digits.
    """
    if not isinstance(fits, Mapping):
        listed = fits if isinstance(fits, list | tuple) else [fits]
        fits = {f"({number})": fit for number, fit in enumerate(listed, 1)}
    layout = Layout(
        labels=[*map(str, fits)],
        models=[*map(model_of, fits.values())],
        show=Choice.of(show, show_all),
        ratios=_settings.flag("ratios", ratios),
        intervals=_settings.flag("intervals", intervals),
        stars=_settings.flag("stars", stars),
        digits=_settings.count("digits", digits),
    )
    return ModelTable(layout)


def model_of(fit: Any) -> _native.Model:
    if hasattr(fit, "_complete_model"):
        model: _native.Model = fit._complete_model()
        return model
    raise TypeError(
        f"a table takes results of glm and gradfit's own estimators, not {type(fit).__name__}"
    )
