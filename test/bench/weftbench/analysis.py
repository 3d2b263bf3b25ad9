"""The arithmetic: near and far, medians, speed-ups and their means. No input or output."""

import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from .families import FAMILIES
from .headline import ROWS, ROWS_WITHOUT_DEPTH, Row
from .model import FLOOR, Point, Sample, Setup, is_weft

# A cache line crosses in about 50 ns within a shared cache, and in 170 ns or more otherwise.
NEAR_NANOSECONDS = 110
NEAR, FAR, UNKNOWN = "near", "far", ""
MEAN, MEAN_WITHOUT_DEPTH = "geometric mean", "geometric mean without depth"


def placement(crossing: tuple[float, float]) -> str | None:
    """Where the two cores were during a sample, or None if they moved."""
    if not any(crossing):
        return UNKNOWN
    before, after = (NEAR if time < NEAR_NANOSECONDS else FAR for time in crossing)
    return before if before == after else None


class Figure(NamedTuple):
    value: float
    lower_bound: bool = False


class Key(NamedTuple):
    suite: str
    setup: Setup
    point: Point
    metric: str
    placement: str


@dataclass
class Comparison:
    """The peers' medians for one key."""

    figures: dict[str, Figure] = field(default_factory=dict)
    # The best peer of the other placement has no sample in this one, so Weft may look too good.
    incomplete: bool = False

    def best_rival(self) -> str | None:
        rivals = [(figure, peer) for peer, figure in self.figures.items()
                  if not is_weft(peer) and peer != FLOOR]
        return min(rivals)[1] if rivals else None

    def speed_up(self, weft: str = "weft") -> Figure | None:
        """None without both sides, or when Weft's own time is only a bound."""
        rival = self.best_rival()
        own = self.figures.get(weft)
        if rival is None or own is None or own.lower_bound or own.value <= 0:
            return None
        best = self.figures[rival]
        return Figure(best.value / own.value, best.lower_bound)


Comparisons = dict[Key, Comparison]


def median_figure(samples: list[Sample]) -> Figure:
    """Bounds count only when there is nothing better."""
    exact = [sample.value for sample in samples if not sample.lower_bound]
    return Figure(statistics.median(exact or [sample.value for sample in samples]), not exact)


def compare(samples: Iterable[Sample]) -> Comparisons:
    groups: dict[tuple[Key, str], list[Sample]] = defaultdict(list)
    for sample in samples:
        where = placement(sample.crossing)
        if where is not None:
            key = Key(sample.suite, sample.setup, sample.point, sample.metric, where)
            groups[key, sample.peer].append(sample)
    comparisons: Comparisons = {}
    for (key, peer), group in groups.items():
        comparisons.setdefault(key, Comparison()).figures[peer] = median_figure(group)
    for key, comparison in comparisons.items():
        other = comparisons.get(key._replace(placement=FAR if key.placement == NEAR else NEAR))
        rival = other.best_rival() if other else None
        comparison.incomplete = rival is not None and rival not in comparison.figures
    return comparisons


class RowResult(NamedTuple):
    worst: Figure
    mean: float
    incomplete: bool


def judge_keys(comparisons: Comparisons, keys: Iterable[Key], weft: str) -> RowResult | None:
    speed_ups = []
    incomplete = False
    for key in keys:
        comparison = comparisons.get(key, Comparison())
        speed_up = comparison.speed_up(weft)
        incomplete |= speed_up is None or comparison.incomplete
        if speed_up is not None:
            speed_ups.append(speed_up)
    if not speed_ups:
        return None
    return RowResult(min(speed_ups), statistics.geometric_mean(each.value for each in speed_ups),
                     incomplete)


def judge_row(comparisons: Comparisons, row: Row, hosts: int, where: str,
              weft: str = "weft") -> RowResult | None:
    keys = (Key("table", Setup(hosts), point, "time", where) for point in row.points)
    return judge_keys(comparisons, keys, weft)


def judge_family(comparisons: Comparisons, family: str, hosts: int, where: str,
                 weft: str = "weft") -> RowResult | None:
    """Covers every size that was measured, so that runs with different seeds can be pooled."""
    keys = {key._replace(placement=where) for key in comparisons
            if (key.suite, key.setup, key.point.case) == ("applications", Setup(hosts), family)}
    return judge_keys(comparisons, keys, weft)


class Score(NamedTuple):
    speed_up: Figure
    incomplete: bool


# A suite's speed-ups in one placement, by the title of a row or mean.
Summary = dict[str, Score]


def mean_score(judged: list[RowResult | None]) -> Score:
    """The geometric mean, in which each row counts once however many points it has."""
    found = [result for result in judged if result is not None]
    return Score(Figure(statistics.geometric_mean(result.mean for result in found)),
                 len(found) < len(judged) or any(result.incomplete for result in found))


def summarise_table(comparisons: Comparisons, hosts: int, where: str,
                    weft: str = "weft") -> Summary:
    """Each row's worst point, and the means if every row was measured in some placement."""
    judged = {row: judge_row(comparisons, row, hosts, where, weft) for row in ROWS}
    summary = {row.title: Score(result.worst, result.incomplete)
               for row, result in judged.items() if result}
    if all(any(judge_row(comparisons, row, hosts, each, weft) for each in (NEAR, FAR))
           for row in ROWS):
        for title, rows in ((MEAN, ROWS), (MEAN_WITHOUT_DEPTH, ROWS_WITHOUT_DEPTH)):
            if any(results := [judged[row] for row in rows]):
                summary[title] = mean_score(results)
    return summary


def summarise_families(comparisons: Comparisons, hosts: int, where: str,
                       weft: str = "weft") -> Summary:
    """Each family's mean, and the mean of those if every family was measured in some placement."""
    judged = {family: judge_family(comparisons, family, hosts, where, weft) for family in FAMILIES}
    summary = {family: Score(Figure(result.mean), result.incomplete)
               for family, result in judged.items() if result}
    if summary and all(any(judge_family(comparisons, family, hosts, each, weft)
                           for each in (NEAR, FAR)) for family in FAMILIES):
        summary[MEAN] = mean_score(list(judged.values()))
    return summary


def titles_of(summaries: Iterable[Summary]) -> list[str]:
    """The titles that any of them has, in the order of the report."""
    present = {title for summary in summaries for title in summary}
    every = [*(row.title for row in ROWS), *FAMILIES, MEAN, MEAN_WITHOUT_DEPTH]
    return [title for title in every if title in present]


def growth(comparisons: Comparisons, key: Key, size: int, peer: str) -> Figure | None:
    """The peer's figure at another size, as a multiple of its figure at the key."""
    other_key = key._replace(point=Point(key.point.case, size))
    first = comparisons[key].figures.get(peer)
    second = comparisons.get(other_key, Comparison()).figures.get(peer)
    if first is None or second is None:
        return None
    return Figure(second.value / first.value, second.lower_bound)
