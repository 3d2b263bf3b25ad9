"""What is measured and what came of it. A run's JSON file is a Results, field for field."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from .units import format_size

# Less is better in every one.
METRIC_UNITS = {
    "time": "µs",
    "cpu": "% of a core",
    "wake-up": "µs",
    "arrival": "ms",
    "wait left": "µs",
    "MPI_Init": "ms",
    "first all-to-all": "ms",
    "resident after MPI_Init": "MiB",
    "resident": "MiB",
    "proportional": "MiB",
}

# The cases whose size is neither bytes nor a depth, and how it is written.
SIZE_FORMATS = {
    "barrier": "",
    "blocked": "{:,} µs",
    "late": "{:,} µs",
    "rows": "{0} × {0}",
    "points": "{0} × {0}",
    "gathered": "{:,} blocks",
    "records": "{:,}",
}

# No MPI, and so no rival: bare libfabric, the least that Weft could cost between hosts.
FLOOR = "libfabric"


class BenchError(Exception):
    """Something that the user can put right, worded for them."""


@dataclass(frozen=True)
class Setup:
    """The hosts of a job and how its ranks are started."""

    hosts: int
    ranks: int = 2
    links: str = "none"  # As test/hosts takes them.
    threads: int = 0  # Busy threads a rank under MPI_THREAD_MULTIPLE; 0 asks for no thread support.
    unaware: bool = False  # The MPI is not told that ranks share cores.

    def __str__(self) -> str:
        parts = ["one host" if self.hosts == 1 else "two hosts"]
        if self.ranks != 2:
            parts.append(f"{self.ranks} ranks")
        if self.links != "none":
            parts.append("rails " + self.links.replace("none", "unshaped").replace(",", " + "))
        if self.threads:
            parts.append("MPI_THREAD_MULTIPLE" if self.threads == 1 else f"{self.threads} threads")
        if self.unaware:
            parts.append("mpi_yield_when_idle 0")
        return ", ".join(parts)


class Point(NamedTuple):
    case: str
    size: int

    @property
    def is_depth(self) -> bool:
        return self.case.startswith("depth")

    @property
    def sized_in_bytes(self) -> bool:
        return not self.is_depth and self.case not in SIZE_FORMATS

    def __str__(self) -> str:
        if self.sized_in_bytes:
            return f"{self.case} {format_size(self.size)}"
        return f"{self.case} {SIZE_FORMATS.get(self.case, '{:,}').format(self.size)}".strip()


@dataclass(frozen=True)
class Job:
    """What one launch measures, for each peer in turn."""

    suite: str
    setup: Setup
    points: tuple[Point, ...]
    rounds: int
    samples: int = 3  # Of each point in each round.
    peers: tuple[str, ...] | None = None  # Besides Weft; None is all that were chosen.
    weft_variants: tuple[str, ...] = ()  # NAME=VALUE settings to measure beside the default.


@dataclass(frozen=True)
class Sample:
    suite: str
    setup: Setup
    point: Point
    peer: str
    metric: str
    value: float
    lower_bound: bool = False
    crossing: tuple[float, float] = (0, 0)  # Nanoseconds before and after; 0 if not measured.


@dataclass
class Results:
    machine: dict[str, str] = field(default_factory=dict)
    peers: dict[str, str] = field(default_factory=dict)  # Name to description, in column order.
    samples: list[Sample] = field(default_factory=list)
    weft_messages: dict[str, int] = field(default_factory=dict)  # By lane, from MPI_T.
    notes: list[str] = field(default_factory=list)
    weft_failed: bool = False

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def count_weft_messages(self, sent: dict[str, int]) -> None:
        for lane, count in sent.items():
            self.weft_messages[lane] = self.weft_messages.get(lane, 0) + count

    def add(self, other: "Results") -> None:
        """Pools another run's samples with these."""
        self.peers.update(other.peers)
        self.samples += other.samples
        self.weft_failed |= other.weft_failed
        self.count_weft_messages(other.weft_messages)
        for text in other.notes:
            self.note(text)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)) + "\n", encoding="utf-8")

    @staticmethod
    def load(path: Path) -> "Results":
        try:
            fields = json.loads(path.read_text(encoding="utf-8"))
            for sample in fields["samples"]:
                sample.update(setup=Setup(**sample["setup"]), point=Point(*sample["point"]),
                              crossing=tuple(sample["crossing"]))
            fields["samples"] = [Sample(**sample) for sample in fields["samples"]]
            return Results(**fields)
        except (KeyError, TypeError, ValueError) as error:
            raise BenchError(f"{path} is not the results.json of a benchmark run") from error


def is_weft(peer: str) -> bool:
    """Variants are named 'weft' and then what sets them apart."""
    return peer.split()[0] == "weft"
