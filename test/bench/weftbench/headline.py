"""The rows of the headline table, each one or more points."""

from typing import NamedTuple

from .model import Point
from .units import KIB, MIB


class Row(NamedTuple):
    title: str
    points: tuple[Point, ...]

    @property
    def is_depth(self) -> bool:
        return self.points[0].is_depth


def points(cases: str, *sizes: int) -> tuple[Point, ...]:
    """Every one of the space-separated cases at every size."""
    return tuple(Point(case, size) for case in cases.split() for size in sizes)


ROWS = (
    Row("latency, 8 B", points("latency", 8)),
    Row("latency, 1 KiB", points("latency", KIB)),
    Row("latency and used, 4 to 128 KiB",
        points("latency used", 4 * KIB, 16 * KIB, 64 * KIB, 128 * KIB)),
    Row("latency, 1 MiB and more", points("latency", MIB, 4 * MIB)),
    Row("used, 1 MiB", points("used", MIB)),
    Row("stream, 8 B", points("stream", 8)),
    Row("stream, 1 KiB", points("stream", KIB)),
    Row("stream, 16 KiB", points("stream", 16 * KIB)),
    Row("stream, 1 MiB and more", points("stream", MIB, 4 * MIB)),
    Row("halo, 256 B", points("halo", 256)),
    Row("halo, 8 KiB", points("halo", 8 * KIB)),
    Row("strided, 64 KiB and 1 MiB", points("strided", 64 * KIB, MIB)),
    Row("depth 65,536, exact", points("depth-unexpected depth-posted", 65536)),
    Row("depth 4,096, any source",
        points("depth-unexpected-any-source depth-posted-any-source", 4096)),
)
ROWS_WITHOUT_DEPTH = tuple(row for row in ROWS if not row.is_depth)
