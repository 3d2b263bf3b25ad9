"""The speed-ups over the best peer that Weft must reach, and those that it aims for."""

from typing import NamedTuple

from .model import Point
from .units import KIB, MIB


class Target(NamedTuple):
    must: float
    goal: float


class Row(NamedTuple):
    title: str
    points: tuple[Point, ...]
    one_host: Target
    two_hosts: Target

    def target(self, hosts: int) -> Target:
        return self.one_host if hosts == 1 else self.two_hosts

    @property
    def is_depth(self) -> bool:
        return self.points[0].is_depth


def points(cases: str, *sizes: int) -> tuple[Point, ...]:
    """Every one of the space-separated cases at every size."""
    return tuple(Point(case, size) for case in cases.split() for size in sizes)


ROWS = (
    Row("latency, 8 B", points("latency", 8), Target(1.25, 1.6), Target(0.9, 1.1)),
    Row("latency, 1 KiB", points("latency", KIB), Target(1.1, 1.5), Target(0.9, 1.1)),
    Row("latency and used, 4 to 128 KiB",
        points("latency used", 4 * KIB, 16 * KIB, 64 * KIB, 128 * KIB),
        Target(1, 1.5), Target(1, 1.3)),
    Row("latency, 1 MiB and more", points("latency", MIB, 4 * MIB), Target(1.7, 2), Target(1, 1.3)),
    Row("used, 1 MiB", points("used", MIB), Target(1.4, 2), Target(1, 1.3)),
    Row("stream, 8 B", points("stream", 8), Target(1.25, 2), Target(12, 40)),
    Row("stream, 1 KiB", points("stream", KIB), Target(1, 1.5), Target(8, 15)),
    Row("stream, 16 KiB", points("stream", 16 * KIB), Target(1, 1.5), Target(1.5, 2)),
    Row("stream, 1 MiB and more", points("stream", MIB, 4 * MIB), Target(1.7, 2), Target(1, 1.3)),
    Row("halo, 256 B", points("halo", 256), Target(1.1, 1.5), Target(6, 10)),
    Row("halo, 8 KiB", points("halo", 8 * KIB), Target(1.1, 1.5), Target(2, 3)),
    Row("strided, 64 KiB and 1 MiB", points("strided", 64 * KIB, MIB),
        Target(1.2, 2), Target(1.1, 1.5)),
    Row("depth 65,536, exact", points("depth-unexpected depth-posted", 65536),
        Target(2, 5), Target(10, 20)),
    Row("depth 4,096, any source",
        points("depth-unexpected-any-source depth-posted-any-source", 4096),
        Target(20, 50), Target(10, 20)),
)

MEAN_MUST = 2.0

# Matching may cost this many times as much at the greater depth as at the smaller.
SCALING_DEPTHS = (256, 16384)
SCALING_LIMIT = 3.0

# One more byte that costs this factor more time is a cliff.
CLIFF_FACTOR = 1.25
