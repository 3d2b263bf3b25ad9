"""Draws the speed-ups and each sweep of sizes. Only this module needs matplotlib."""

# Debian 12's matplotlib has no type annotations.
# mypy: disable-error-code="import"

import io
import re
from collections import defaultdict
from itertools import cycle

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator

from .analysis import (FAR, NEAR, Comparison, Comparisons, Key, Summary, compare,
                       summarise_families, summarise_table, titles_of)
from .model import FLOOR, Point, Results, Setup, is_weft
from .tables import show
from .units import format_size

WIDTH_INCHES = 9
FEWEST_SWEEP_SIZES = 9
WEFT_COLOURS = ("#d62728", "#000000", "#e377c2", "#8c564b", "#bcbd22", "#17becf")
# A transport keeps its colour in Open MPI 5, where its line is dashed.
RIVAL_COLOURS = {"stock": "#e69f00", "ob1": "#0072b2", "ucx": "#009e73", "mpich": "#8e6bbf"}
PLACEMENT_COLOURS = {NEAR: "#56b4e9", FAR: "#0060a0"}
SUMMARIES = {"Application traffic: each family's mean": summarise_families,
             "Micro-benchmarks: each row's worst point": summarise_table}
STYLE = {
    "svg.fonttype": "none",  # Text stays text, not outlines.
    "svg.hashsalt": "weft",  # Otherwise the elements' names are random.
    "text.parse_math": False,  # A variant's name may hold a dollar sign.
    "font.sans-serif": ["DejaVu Sans"],  # Every text element repeats this list.
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.titleweight": "bold",
    "grid.color": "#e2e2e2",
    "legend.frameon": False,
    "xtick.bottom": False,
    "ytick.left": False,
}


def label_log_axis(axis: Axis, suffix: str = "") -> None:
    """Plain round numbers, where matplotlib would write powers of ten."""
    low, high = axis.get_view_interval()
    span = high / low
    steps = (1,) if span > 2000 else (1, 2, 5) if span > 8 else (1, 1.2, 1.5, 2, 3, 5, 7, 9)
    ticks = [tick for power in range(-4, 10) for step in steps
             if low <= (tick := step * 10.0 ** power) <= high]
    axis.set_ticks(ticks, [f"{tick:,.10g}{suffix}" for tick in ticks])
    axis.set_minor_locator(NullLocator())
    axis.grid(True)


def draw_bars(axes: Axes, titles: list[str], by_placement: dict[str, Summary]) -> None:
    """Bars start at 1, so a loss points left."""
    height = 0.84 / len(by_placement)
    values = [1.0]
    for order, (where, summary) in enumerate(by_placement.items()):
        for title, (figure, incomplete) in summary.items():
            y = titles.index(title) + (order - (len(by_placement) - 1) / 2) * height
            axes.barh(y, figure.value - 1, height, left=1, color=PLACEMENT_COLOURS[where])
            axes.annotate(show(figure, incomplete), (max(figure.value, 1), y), xytext=(3, 0),
                          textcoords="offset points", va="center", fontsize=8)
            values.append(figure.value)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log")
    axes.set_xlim(min(values) / 1.15, max(values) * 1.1 * (max(values) / min(values)) ** 0.08)
    label_log_axis(axes.xaxis, "×")
    axes.set_yticks(range(len(titles)), titles)
    axes.set_ylim(len(titles) - 0.4, -0.6)
    axes.spines["left"].set_visible(False)


def speed_up_plot(comparisons: Comparisons, hosts: int) -> Figure | None:
    panels = {heading: by_placement for heading, summarise in SUMMARIES.items()
              if (by_placement := {where: summary for where in (NEAR, FAR)
                                   if (summary := summarise(comparisons, hosts, where))})}
    if not panels:
        return None
    titles = {heading: titles_of(by_placement.values()) for heading, by_placement in panels.items()}
    heights = [0.32 * len(each) for each in titles.values()]
    figure = Figure((WIDTH_INCHES, sum(heights) + 0.6 * len(panels) + 0.4), layout="constrained")
    figure.suptitle(f"Weft's speed-up over the best peer, {Setup(hosts)}", x=0.01, ha="left")
    grid = figure.add_gridspec(len(panels), height_ratios=heights)
    for index, (heading, by_placement) in enumerate(panels.items()):
        axes = figure.add_subplot(grid[index])
        axes.set_title(heading)
        draw_bars(axes, titles[heading], by_placement)
    figure.legend(handles=[Patch(color=colour, label=f"cores {where}")
                           for where, colour in PLACEMENT_COLOURS.items()
                           if any(where in panel for panel in panels.values())],
                  loc="upper right", ncols=2)
    return figure


def draw_curves(axes: Axes, curves: dict[str, dict[int, float]], colours: dict[str, str]) -> None:
    for peer, curve in curves.items():
        weft = is_weft(peer)
        axes.plot(list(curve), list(curve.values()), color=colours[peer],
                  label=peer.removeprefix("weft "), linewidth=1.8 if weft else 1.1,
                  linestyle="--" if not weft and peer.endswith("5") else "-",
                  marker="." if weft else "", zorder=3 if weft else 2)
    axes.set_xscale("log")
    axes.set_yscale("log")
    label_log_axis(axes.yaxis)
    low, high = axes.get_xlim()
    stride = 3 if high / low > 1 << 16 else 2
    sizes = [1 << power for power in range(0, 31, stride) if low <= 1 << power <= high]
    axes.set_xticks(sizes, [format_size(size) for size in sizes])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.grid(True)


def sweep_plot(key: Key, by_size: dict[int, Comparison], peers: list[str]) -> Figure:
    """Time against size for every peer, above Weft's speed-up over the best of them."""
    weft_colours = cycle(WEFT_COLOURS)
    colours = {peer: next(weft_colours) if is_weft(peer)
               else RIVAL_COLOURS[re.sub(r"-?5$", "", peer)] for peer in peers}
    ordered = sorted(by_size.items())
    times = {peer: curve for peer in peers
             if (curve := {size: each.figures[peer].value for size, each in ordered
                           if peer in each.figures})}
    speed_ups = {peer: curve for peer in filter(is_weft, peers)
                 if (curve := {size: speed_up.value for size, each in ordered
                               if (speed_up := each.speed_up(peer))})}

    figure = Figure((WIDTH_INCHES, 6), layout="constrained")
    cores = f", cores {key.placement}" if key.placement else ""
    figure.suptitle(f"{key.point.case}, {key.setup}{cores}", x=0.01, ha="left")
    grid = figure.add_gridspec(3)
    upper = figure.add_subplot(grid[:2] if speed_ups else grid[:])
    upper.set_title("µs per message (lower is better)")
    draw_curves(upper, times, colours)
    upper.legend(loc="upper left")
    if speed_ups:
        incomplete = sum(each.incomplete for each in by_size.values())
        caveat = f" (at {incomplete} sizes a strong peer has no sample)" if incomplete else ""
        lower = figure.add_subplot(grid[2], sharex=upper)
        lower.set_title(f"Speed-up over the best peer{caveat}")
        lower.axhline(1, color="black", linewidth=0.8)
        draw_curves(lower, speed_ups, colours)
    return figure


def svg_text(figure: Figure) -> str:
    """The plots are kept in git, so they have no date, indentation or needless digits."""
    text = io.StringIO()
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(text, format="svg", metadata=no_metadata)
    tags_rounded = re.sub(r"<[^>]*>", lambda tag: re.sub(r"(\.\d\d)\d+", r"\1", tag[0]),
                          text.getvalue())
    return re.sub(r" *\n *", "\n", tags_rounded)


def draw_plots(results: Results) -> dict[str, str]:
    """File name to SVG text."""
    matplotlib.rcParams.update(STYLE)
    peers = [peer for peer in results.peers if peer != FLOOR]
    comparisons = compare(results.samples)
    plots = {f"speed-up {Setup(hosts)}": figure for hosts in (1, 2)
             if (figure := speed_up_plot(comparisons, hosts))}
    sweeps: dict[Key, dict[int, Comparison]] = defaultdict(dict)
    for key, comparison in comparisons.items():
        if (key.metric == "time" and key.point.sized_in_bytes and key.point.size > 0
                and any(peer in comparison.figures for peer in peers)):
            sweeps[key._replace(point=Point(key.point.case, 0))][key.point.size] = comparison
    for key, by_size in sweeps.items():
        if len(by_size) >= FEWEST_SWEEP_SIZES:
            name = f"{key.suite} {key.point.case} {key.setup} {key.placement}"
            plots[name] = sweep_plot(key, by_size, peers)
    return {"-".join(re.findall(r"\w+", name)) + ".svg": svg_text(figure)
            for name, figure in plots.items()}
