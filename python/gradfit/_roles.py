"""The part that each column of a table plays."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Roles:
    """What decides how a table is read."""

    formula: str | None = None
    family: str | None = None
    link: str | None = None
    intercept: bool = True
    weights: str | None = None
    weight_kind: str = "frequency"
    trials: str | None = None
    cluster: Sequence[str] = ()
    offset: str | None = None
    exposure: str | None = None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    reference: Sequence[str] = ()
    positive: str | None = None
    ignore_case: bool = False
    missing: str = "drop"
    na: Sequence[str] = ()


def column_name(keyword: str, name: object) -> str | None:
    if name is None or isinstance(name, str):
        return name
    raise TypeError(f"{keyword} takes the name of a column of the table, not {type(name).__name__}")


def column_names(keyword: str, names: object) -> list[str]:
    listed = names if isinstance(names, list | tuple | set) else [names]
    return [own for name in listed if (own := column_name(keyword, name)) is not None]
