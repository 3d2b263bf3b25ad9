"""Writes a run as Markdown, with columns padded so that it also reads well in a terminal."""

import statistics

from .analysis import (FAR, NEAR, Comparison, Comparisons, Figure, Key, RowResult, compare, growth,
                       judge_family, judge_row, judge_rows, mean_of, placement)
from .families import FAMILIES
from .model import FLOOR, METRIC_UNITS, Results, Setup, is_weft
from .targets import CLIFF_FACTOR, MEAN_MUST, ROWS, SCALING_DEPTHS, SCALING_LIMIT, Target
from .units import bits_per_second, format_figure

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


def show_judged(result: RowResult | None, target: Target | None) -> str:
    if result is None:
        return ""
    text = show(result.worst, result.incomplete)
    if target is None:
        return text
    if result.worst.value < target.must:
        return f"{text} MISS"
    return f"{text} {'goal' if result.worst.value >= target.goal else 'must'}"


def target_table(comparisons: Comparisons, hosts: int, wefts: list[str]) -> str:
    columns = [(weft, where) for weft in wefts for where in (NEAR, FAR)]
    rows = []
    for row in ROWS:
        target = row.target(hosts)
        cells = [show_judged(judge_row(comparisons, row, hosts, where, weft), target)
                 for weft, where in columns]
        if any(cells):
            rows.append([row.title, f"{target.must:g} / {target.goal:g}", *cells])
    if len(rows) == len(ROWS):
        means = (("geometric mean", f"{MEAN_MUST:g}", list(ROWS), Target(MEAN_MUST, float("inf"))),
                 ("geometric mean without depth", "", [r for r in ROWS if not r.is_depth], None))
        rows += [[title, must, *(show_judged(judge_rows(comparisons, chosen, hosts, where, weft),
                                             mean_target) for weft, where in columns)]
                 for title, must, chosen, mean_target in means]
    titles = [f"{weft}, {where}" if len(wefts) > 1 else where for weft, where in columns]
    return markdown_table(["Case", "must / goal", *titles], rows)


def family_table(comparisons: Comparisons, hosts: int, wefts: list[str]) -> str:
    columns = [(weft, where) for weft in wefts for where in (NEAR, FAR)]
    judged = {family: [judge_family(comparisons, family, hosts, where, weft)
                       for weft, where in columns] for family in FAMILIES}
    if all(map(any, judged.values())):
        judged["geometric mean"] = [mean_of(list(column)) for column in zip(*judged.values())]
    rows = [[title, *(show(Figure(each.mean), each.incomplete) if each else "" for each in results)]
            for title, results in judged.items() if any(results)]
    titles = [f"{weft}, {where}" if len(wefts) > 1 else where for weft, where in columns]
    return markdown_table(["Family", *titles], rows)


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
    parts += section(f"Cost at depth {SCALING_DEPTHS[1]:,} over cost at {SCALING_DEPTHS[0]} "
                     f"(Weft's limit is {SCALING_LIMIT:g})", scaling_table(comparisons, peers))
    parts += section(f"Cliffs: one more byte changes the time by a factor over {CLIFF_FACTOR:g}",
                     cliff_table(comparisons, wefts))
    for hosts in (1, 2):
        parts += section(f"Speed-up over the best peer on {Setup(hosts)}: each row's worst point",
                         target_table(comparisons, hosts, wefts))
    for hosts in (1, 2):
        parts += section(f"Speed-up on application traffic on {Setup(hosts)}: each family's mean",
                         family_table(comparisons, hosts, wefts))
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
