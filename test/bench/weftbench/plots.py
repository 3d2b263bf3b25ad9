"""Draws the speed-ups against their targets, and each sweep of sizes."""

import re
from collections import defaultdict
from itertools import cycle

from .analysis import FAR, NEAR, Comparison, Comparisons, Key, compare, judge_row
from .model import FLOOR, Point, Results, Setup, is_weft
from .svg import GRID, INK, Canvas, LogAxis
from .tables import show
from .targets import ROWS
from .units import format_size

WIDTH = 860
FEWEST_SWEEP_SIZES = 9
WEFT_COLOURS = ("#d62728", "#000000", "#e377c2", "#8c564b", "#bcbd22", "#17becf")
# A transport keeps its colour in Open MPI 5, where its line is dashed.
RIVAL_COLOURS = {"stock": "#e69f00", "ob1": "#0072b2", "ucx": "#009e73", "mpich": "#8e6bbf"}
PLACEMENT_COLOURS = {NEAR: "#56b4e9", FAR: "#0060a0"}
MUST_COLOUR, GOAL_COLOUR = "#d62728", "#009e73"


def draw_target_legend(canvas: Canvas, y: float, placements: list[str]) -> None:
    entries = [(f"cores {where}", PLACEMENT_COLOURS[where], 14) for where in placements]
    for index, (name, colour, width) in enumerate(
            [*entries, ("must", MUST_COLOUR, 3), ("goal", GOAL_COLOUR, 3)]):
        canvas.box(274 + 110 * index - width, y - 7, width, 14, colour)
        canvas.text(280 + 110 * index, y, name)


def target_plot(comparisons: Comparisons, hosts: int) -> Canvas | None:
    judged = {(row, where): result for row in ROWS for where in (NEAR, FAR)
              if (result := judge_row(comparisons, row, hosts, where))}
    if not judged:
        return None
    rows = list(dict.fromkeys(row for row, _ in judged))
    placements = [where for where in (NEAR, FAR) if any(where == each for _, each in judged)]
    top, pitch = 66, 32
    bottom = top + pitch * len(rows)
    canvas = Canvas(WIDTH, bottom + 30)
    axis = LogAxis.around([0.9, *(result.worst.value for result in judged.values()),
                           *(row.target(hosts).goal for row in rows)], 230, WIDTH - 80)
    canvas.text(16, 18, f"Weft's speed-up over the best peer, {Setup(hosts)}", bold=True)
    draw_target_legend(canvas, 44, placements)
    for tick in axis.ticks():
        canvas.line([(axis(tick), top), (axis(tick), bottom)], INK if tick == 1 else GRID)
        canvas.text(axis(tick), bottom + 12, f"{tick:g}×", "middle")
    for index, row in enumerate(rows):
        y = top + pitch * index + 3
        canvas.text(220, y + 13, row.title, "end")
        height = 26 / len(placements)
        for bar, where in enumerate(placements):
            if result := judged.get((row, where)):
                left, right = sorted((axis(1), axis(result.worst.value)))
                canvas.box(left, y + bar * height, right - left, height - 1,
                           PLACEMENT_COLOURS[where])
                canvas.text(WIDTH - 16, y + (bar + 0.5) * height,
                            show(result.worst, result.incomplete), "end")
        for value, colour in zip(row.target(hosts), (MUST_COLOUR, GOAL_COLOUR)):
            canvas.box(axis(value) - 1.5, y - 1, 3, 27, colour)
    return canvas


class SweepPlot:
    """Time against size for every peer, above Weft's speed-up over the best of them."""

    LEFT, RIGHT = 70, WIDTH - 200

    def __init__(self, key: Key, by_size: dict[int, Comparison], peers: list[str]) -> None:
        self.canvas = Canvas(WIDTH, 560)
        self._sizes = sorted(size for size in by_size if size > 0)
        self._x = LogAxis.around(self._sizes, self.LEFT, self.RIGHT)
        colours = cycle(WEFT_COLOURS)
        self._colours = {peer: next(colours) if is_weft(peer)
                         else RIVAL_COLOURS[re.sub(r"-?5$", "", peer)] for peer in peers}
        cores = f", cores {key.placement}" if key.placement else ""
        self.canvas.text(16, 18, f"{key.point.case}, {key.setup}{cores}", bold=True)
        times = {peer: {size: by_size[size].figures[peer].value for size in self._sizes
                        if peer in by_size[size].figures} for peer in peers}
        speed_ups = {peer: {size: figure.value for size in self._sizes
                            if (figure := by_size[size].speed_up(peer))}
                     for peer in peers if is_weft(peer)}
        self._panel("µs per message (lower is better)", times, 56, 350)
        incomplete = sum(by_size[size].incomplete for size in self._sizes)
        caveat = f" (at {incomplete} sizes a strong peer has no sample)" if incomplete else ""
        self._panel(f"Speed-up over the best peer{caveat}", speed_ups, 404, 530, level=1)
        self._legend([peer for peer in peers if times[peer]])

    def _panel(self, title: str, curves: dict[str, dict[int, float]], top: int, bottom: int,
               level: float | None = None) -> None:
        values = [value for curve in curves.values() for value in curve.values()]
        if not values:
            return
        y = LogAxis.around(values + ([level] if level else []), bottom, top)
        self.canvas.text(self.LEFT, top - 12, title)
        for tick in y.ticks():
            self.canvas.line([(self.LEFT, y(tick)), (self.RIGHT, y(tick))],
                             INK if tick == level else GRID)
            self.canvas.text(self.LEFT - 6, y(tick), f"{tick:,g}", "end")
        stride = 3 if self._x.high / self._x.low > 1 << 16 else 2
        for size in (1 << power for power in range(0, 31, stride)):
            if self._x.low <= size <= self._x.high:
                self.canvas.line([(self._x(size), top), (self._x(size), bottom)], GRID)
                self.canvas.text(self._x(size), bottom + 12, format_size(size), "middle")
        for peer in reversed(curves):  # Weft is drawn last, on top.
            self._curve(peer, [(self._x(size), y(value)) for size, value in curves[peer].items()])

    def _curve(self, peer: str, points: list[tuple[float, float]]) -> None:
        weft = is_weft(peer)
        self.canvas.line(points, self._colours[peer], 2.2 if weft else 1.3,
                         dashed=not weft and peer.endswith("5"))
        for x, y in points:
            self.canvas.dot(x, y, self._colours[peer], 2.2 if weft else 1.4)

    def _legend(self, peers: list[str]) -> None:
        for index, peer in enumerate(peers):
            y = 64 + 20 * index
            self._curve(peer, [(self.RIGHT + 12, y), (self.RIGHT + 36, y)])
            self.canvas.text(self.RIGHT + 42, y, peer.removeprefix("weft "))


def draw_plots(results: Results) -> dict[str, str]:
    """File name to SVG text."""
    peers = [peer for peer in results.peers if peer != FLOOR]
    comparisons = compare(results.samples)
    plots = {f"speed-up {Setup(hosts)}": canvas for hosts in (1, 2)
             if (canvas := target_plot(comparisons, hosts))}
    sweeps: dict[Key, dict[int, Comparison]] = defaultdict(dict)
    for key, comparison in comparisons.items():
        if key.metric == "time" and key.point.sized_in_bytes and key.point.size > 0:
            sweeps[key._replace(point=Point(key.point.case, 0))][key.point.size] = comparison
    for key, by_size in sweeps.items():
        if len(by_size) >= FEWEST_SWEEP_SIZES:
            name = f"{key.suite} {key.point.case} {key.setup} {key.placement}"
            plots[name] = SweepPlot(key, by_size, peers).canvas
    return {"-".join(re.findall(r"\w+", name)) + ".svg": str(canvas)
            for name, canvas in plots.items()}
