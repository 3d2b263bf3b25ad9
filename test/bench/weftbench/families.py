"""The families of traffic shaped like applications, and the sizes that a seed draws for them."""

import random

from .model import Point
from .units import KIB, MIB

DEFAULT_SEED = 1
POINTS_PER_FAMILY = 3

# Each family is one case. Its least and greatest size are in that case's unit.
FAMILIES = {
    "cold": (KIB, 4 * MIB),
    "exchange": (16 * KIB, 8 * MIB),
    "polled": (8, 64 * KIB),
    "probed": (64, 64 * KIB),
    "late": (300, 10_000),
    "rows": (24, 144),
    "points": (24, 144),
    "gathered": (100, 30_000),
    "records": (100, 30_000),
    "allreduce": (64 * KIB, 8 * MIB),
}


def draw_points(seed: int) -> tuple[Point, ...]:
    """One size from each equal part of a family's logarithmic range, so any seed spans it."""
    drawn = []
    for case, (least, greatest) in FAMILIES.items():
        generator = random.Random(f"{seed} {case}")  # A new family leaves the others' sizes alone.
        for part in range(POINTS_PER_FAMILY):
            share = (part + generator.random()) / POINTS_PER_FAMILY
            drawn.append(Point(case, round(least * (greatest / least) ** share)))
    return tuple(drawn)
