"""The races of a run, as one bar chart."""

import re
from collections.abc import Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from .bench import Finish, Outcome, show_seconds

# Blue and orange stay apart for colour-blind readers.
OWN_COLOUR, PEER_COLOUR = "#0072b2", "#e69f00"
BAR = 0.38


def draw(outcomes: Sequence[Outcome], machine: str, path: Path) -> None:
    """Of several races at one piece of work, gradfit's worst is drawn."""
    races: dict[str, tuple[Finish, Finish]] = {}
    for outcome in outcomes:
        if outcome.finishes and outcome.accurate:
            known = races.setdefault(outcome.work, outcome.finishes)
            races[outcome.work] = max(known, outcome.finishes, key=lambda pair: pair[0].seconds)
    figure = Figure(figsize=(9, 1.5 + 0.6 * len(races)), layout="constrained")
    axes = figure.subplots()
    for row, (own, peer) in enumerate(races.values()):
        share = 100 * own.seconds / peer.seconds
        for finish, width, at, colour, label in [
            (own, share, row - BAR / 2, OWN_COLOUR, "gradfit"),
            (peer, 100, row + BAR / 2, PEER_COLOUR, "fastest peer"),
        ]:
            bar = axes.barh(at, width, BAR, color=colour, label=label if row == 0 else None)
            text = f"{finish.name}: {show_seconds(finish.seconds)}"
            if width < 60:
                axes.bar_label(bar, [text], padding=4)
            else:
                ink = "white" if finish is own else "black"
                axes.bar_label(bar, [text], label_type="center", color=ink)
    axes.set_yticks(
        range(len(races)), [re.sub(r",? (?=\d)", "\n", work, count=1) for work in races]
    )
    axes.invert_yaxis()
    axes.set_xlabel("Time, as a percentage of the fastest peer's")
    axes.set_title(machine, fontsize=8, color="dimgrey")
    axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle("Time to an exact fit")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)
