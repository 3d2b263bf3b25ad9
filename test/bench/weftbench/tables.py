"""Writes a run as Markdown, with columns padded so that it also reads well in a terminal."""

import statistics
from collections.abc import Callable

from .analysis import (FAR, NEAR, Comparison, Comparisons, Figure, Key, Summary, compare, growth,
                       placement, summarise_families, summarise_table, titles_of)
from .model import FLOOR, METRIC_UNITS, Results, Setup, is_weft
from .suites import SCALING_DEPTHS
from .units import bits_per_second, format_figure

# One more byte that changes the time by this factor is a cliff.
CLIFF_FACTOR = 1.25

LEGEND = ("A speed-up is the best peer's median divided by Weft's. `≥` marks a lower bound, from "
          "a peer that was too slow to run at full depth. `?` marks a figure for which a point, "
          "or the other placement's best peer, has no sample.")


def markdown_table(header: list[str], rows: list[list[str]], text_columns: int = 1) -> str:
    """Leaves out empty columns, and the whole table if it has no rows."""
    kept = [index for index in range(len(header)) if any(row[index] for row in rows)]
    widths = {index: max(len(row[index]) for row in [header, ["---"] * len(header), *rows])
              for index in kept}
    rule = ["-" * (widths.get(index, 0) - 1) + ("-" if index < text_columns else ":")
            for index in range(len(header))]
    lines = ["| " + " | ".join(row[index].ljust(widths[index]) if index < text_columns
                               else row[index].rjust(widths[index]) for index in kept) + " |"
             for row in [header, rule, *rows]]
    return "\n".join(lines) if rows else ""


def section(title: str, body: str) -> list[str]:
    return [f"## {title}", body] if body else []


def show(figure: Figure | None, incomplete: bool = False) -> str:
    if figure is None:
        return ""
    return "≥ " * figure.lower_bound + format_figure(figure.value) + "?" * incomplete


def summary_table(summarise: Callable[[Comparisons, int, str, str], Summary],
                  comparisons: Comparisons, hosts: int, wefts: list[str]) -> str:
    columns = {f"{weft}, {where}" if len(wefts) > 1 else where:
               summarise(comparisons, hosts, where, weft)
               for weft in wefts for where in (NEAR, FAR)}
    rows = [[title, *(show(*column[title]) if title in column else ""
                      for column in columns.values())] for title in titles_of(columns.values())]
    return markdown_table(["Case", *columns], rows)


def share_of_rails(key: Key, comparison: Comparison) -> str:
    rates = key.setup.links.split(",")
    if "none" in rates or key.point.case != "stream" or "weft" not in comparison.figures:
        return ""
    ideal = key.point.size * 8 / sum(map(bits_per_second, rates)) * 1e6
    return f"{ideal / comparison.figures['weft'].value:.0%}"


def in_reading_order(keys: list[Key]) -> list[Key]:
    setups = list(dict.fromkeys(key.setup for key in keys))
    cases = list(dict.fromkeys(key.point.case for key in keys))
    return sorted(keys, key=lambda key: (setups.index(key.setup), key.placement == FAR,
                                         cases.index(key.point.case), key.point.size))


def detail_table(comparisons: Comparisons, suite: str, peers: list[str]) -> str:
    rows = []
    for key in in_reading_order([key for key in comparisons if key.suite == suite]):
        comparison = comparisons[key]
        metric = "" if key.metric == "time" else f": {key.metric}, {METRIC_UNITS[key.metric]}"
        rows.append([str(key.setup), key.placement, f"{key.point}{metric}",
                     *(show(comparison.figures.get(peer)) for peer in peers),
                     show(comparison.speed_up(), comparison.incomplete),
                     show(comparison.speed_up(FLOOR)), share_of_rails(key, comparison)])
    return markdown_table(["Setup", "Cores", "Case", *peers, "speed-up", f"{FLOOR}'s speed-up",
                           "of the rails' sum"], rows, text_columns=3)


def growth_row(comparisons: Comparisons, key: Key, title: str, size: int,
               peers: list[str]) -> list[str]:
    return [str(key.setup), key.placement, title,
            *(show(growth(comparisons, key, size, peer)) for peer in peers)]


def scaling_table(comparisons: Comparisons, peers: list[str]) -> str:
    shallow, deep = SCALING_DEPTHS
    rows = [growth_row(comparisons, key, key.point.case, deep, peers)
            for key in in_reading_order(list(comparisons))
            if key.point.is_depth and key.point.size == shallow]
    return markdown_table(["Setup", "Cores", "Case", *peers],
                          [row for row in rows if any(row[3:])], text_columns=3)


def cliff_table(comparisons: Comparisons, wefts: list[str]) -> str:
    rows = []
    for key in in_reading_order([key for key in comparisons if key.point.size > 0]):
        steps = [growth(comparisons, key, key.point.size + 1, weft) for weft in wefts]
        if any(step and not 1 / CLIFF_FACTOR < step.value < CLIFF_FACTOR for step in steps):
            rows.append(growth_row(comparisons, key, str(key.point), key.point.size + 1, wefts))
    return markdown_table(["Setup", "Cores", "Case", *wefts], rows, text_columns=3)


def figures_report(results: Results) -> str:
    """The measurements alone, with the summaries last, where a terminal leaves them in view."""
    comparisons = compare(results.samples)
    peers = list(results.peers)
    wefts = [peer for peer in peers if is_weft(peer)]
    parts = []
    for suite in dict.fromkeys(key.suite for key in comparisons):
        parts += section(f"Suite {suite}: µs per message or call, unless a unit is given",
                         detail_table(comparisons, suite, peers))
    parts += section(f"Cost at depth {SCALING_DEPTHS[1]:,} over cost at {SCALING_DEPTHS[0]}",
                     scaling_table(comparisons, peers))
    parts += section(f"Cliffs: one more byte changes the time by a factor over {CLIFF_FACTOR:g}",
                     cliff_table(comparisons, wefts))
    for hosts in (1, 2):
        parts += section(f"Speed-up over the best peer on {Setup(hosts)}: each row's worst point",
                         summary_table(summarise_table, comparisons, hosts, wefts))
    for hosts in (1, 2):
        parts += section(f"Speed-up on application traffic on {Setup(hosts)}: each family's mean",
                         summary_table(summarise_families, comparisons, hosts, wefts))
    parts += section("Notes", "\n".join(f"- {note}" for note in results.notes))
    return "\n\n".join(parts)


def placement_summary(results: Results) -> str:
    parts = []
    for where in (NEAR, FAR):
        times = [each.crossing[0] for each in results.samples if placement(each.crossing) == where]
        if times:
            parts.append(f"{len(times):,} {where} (crossing {statistics.median(times):.0f} ns)")
    moved = sum(placement(sample.crossing) is None for sample in results.samples)
    return ", ".join([*parts, f"{moved:,} dropped because the cores moved"])


def full_report(results: Results, plots: list[str]) -> str:
    carried = ", ".join(f"{count:,} by {lane}" for lane, count in results.weft_messages.items())
    facts = {**results.machine, "Samples": placement_summary(results),
             "Messages that Weft counted": carried or "none", **results.peers}
    return "\n\n".join([
        "# Benchmark results",
        "\n".join(f"- {name}: {fact}" for name, fact in facts.items()),
        f"Two hosts are network namespaces of one machine, joined by TCP over veth. {LEGEND}",
        figures_report(results),
        *section("Plots", "\n".join(f"![{name}]({name})" for name in plots)),
    ]) + "\n"
