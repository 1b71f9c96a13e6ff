"""Draws the comparison. The format follows the file's suffix."""

from pathlib import Path
from statistics import median

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from .contenders import Case, Contender
from .ratios import Match

COLOURS = {"met": "#009e73", "missed": "#e69f00", "lost": "#d55e00", "": "#56b4e9"}
TARGET_MARK = {"marker": "D", "markersize": 4, "color": "black", "linestyle": "none"}
SWEEP_COLUMNS = 3

# Text as text keeps the files small, and a fixed salt keeps their diffs small.
matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "oshbench", "font.size": 9,
                            "font.family": ["DejaVu Sans", "sans-serif"],
                            "axes.spines.top": False, "axes.spines.right": False})


def save(figure: Figure, path: Path) -> None:
    figure.savefig(path, metadata={"Date": None})


def draw_bars(axes: Axes, match: Match) -> None:
    ratios = match.ratios()
    for place, ratio in enumerate(ratios):
        axes.barh(place, ratio.value - 1, left=1, color=COLOURS[ratio.verdict])
        axes.plot(ratio.spread, [place, place], color="dimgrey", linewidth=0.8)
        if ratio.target:
            axes.plot(ratio.target, place, **TARGET_MARK)
        axes.text(1.01, place, str(ratio), va="center",
                  transform=axes.get_yaxis_transform())
    axes.use_sticky_edges = False
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log")
    least, most = axes.get_xlim()
    axes.set_xlim(min(least, 0.1), max(most, 2))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params(which="minor", bottom=False, labelbottom=False)
    axes.set_yticks(range(len(ratios)), [ratio.case.name for ratio in ratios])
    axes.set_ylim(len(ratios) - 0.4, -0.6)
    axes.set_title(f"Time, {match.title} (less is better)")


def plot_ratios(matches: list[Match], path: Path) -> None:
    heights = [len(match.ratios()) + 2 for match in matches]
    figure = Figure(figsize=(7.5, 0.8 + 0.22 * sum(heights)), layout="constrained")
    grid = figure.add_gridspec(len(matches), height_ratios=heights)
    for place, match in enumerate(matches):
        draw_bars(figure.add_subplot(grid[place]), match)
    key = [*(Patch(color=colour, label=verdict or "no target")
             for verdict, colour in COLOURS.items()),
           Line2D([], [], label="target", **TARGET_MARK),
           Line2D([], [], label="all rounds", color="dimgrey", linewidth=0.8)]
    figure.get_layout_engine().set(rect=(0, 0, 1, 1 - 0.35 / figure.get_figheight()))
    figure.legend(handles=key, loc="upper center", ncol=len(key), frameon=False)
    save(figure, path)


def size_label(size: float, _position: int) -> str:
    for unit, scale in (("G", 2**30), ("M", 2**20), ("K", 2**10)):
        if size >= scale:
            return f"{size / scale:g}{unit}"
    return f"{size:g}"


def draw_sweep(axes: Axes, cases: list[Case], contenders: list[Contender]) -> None:
    for number, contender in enumerate(contenders):
        measured = [case for case in cases if contender.times_of(case)]
        axes.plot([case.size for case in measured],
                  [median(contender.times_of(case)) for case in measured],
                  color=f"C{number}", marker=".", markersize=4, label=contender.name)
    axes.set_xscale("log", base=2)
    axes.set_yscale("log")
    axes.xaxis.set_major_formatter(size_label)
    axes.minorticks_off()
    axes.grid(alpha=0.3)


def plot_sweeps(contenders: list[Contender], path: Path) -> None:
    """Draws each row that ran at more than one size. If there is none, it writes no file."""
    by_row: dict[str, list[Case]] = {}
    for case in sorted(contenders[0].times, key=lambda case: case.size):
        by_row.setdefault(f"{case.row} {case.memory}".strip(), []).append(case)
    sweeps = {title: cases for title, cases in by_row.items() if len(cases) > 1}
    if not sweeps:
        return
    columns = min(len(sweeps), SWEEP_COLUMNS)
    lines = -(-len(sweeps) // columns)
    figure = Figure(figsize=(0.5 + 3 * columns, 0.4 + 2.6 * lines), layout="constrained")
    for place, (title, cases) in enumerate(sweeps.items(), start=1):
        axes = figure.add_subplot(lines, columns, place, title=title)
        draw_sweep(axes, cases, contenders)
    figure.axes[0].legend(frameon=False)
    figure.supxlabel("Bytes")
    figure.supylabel("Nanoseconds")
    save(figure, path)
