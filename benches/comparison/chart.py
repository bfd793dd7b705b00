"""The races of a run, as one chart of ratios."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from .bench import Outcome

# Blue and orange stay apart for colour-blind readers.
AHEAD, BEHIND = "#0072b2", "#d55e00"


def draw(outcomes: Sequence[Outcome], machine: str, path: Path) -> None:
    """Of several races at one piece of work, gradfit's worst is drawn."""
    worst: dict[str, Outcome] = {}
    for outcome in outcomes:
        if outcome.peer and outcome.accurate:
            known = worst.get(outcome.work, outcome)
            worst[outcome.work] = min(known, outcome, key=lambda race: race.ratio)
    races = list(worst.values())
    figure = Figure(figsize=(9, 1.3 + 0.25 * len(races)), layout="constrained")
    axes = figure.subplots()
    for row, race in enumerate(races):
        axes.barh(row, race.ratio - 1, 0.7, left=1, color=AHEAD if race.ratio >= 1 else BEHIND)
        peer = str(race.peer).partition(",")[0]
        end = max(race.ratio, 1), row
        label = f"{race.ratio:.2g}x {peer}"
        axes.annotate(label, end, (4, 0), textcoords="offset points", va="center", fontsize=9)
    ratios = [1, *(race.ratio for race in races)]
    axes.set_xscale("log")
    # The labels need room to the right of the longest bar.
    axes.set_xlim(min(ratios) / 1.2, max(ratios) * 5)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.xaxis.set_minor_formatter("")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(races)), list(worst), fontsize=9)
    axes.set_ylim(len(races) - 0.4, -0.6)
    axes.set_xlabel("The peer's time over gradfit's. Left of 1x, the peer is faster.")
    axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle("Speed beside the fastest peer, at equal accuracy")
    figure.supxlabel(machine, fontsize=8, color="dimgrey")
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)
