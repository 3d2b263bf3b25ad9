"""Runs the OSU micro-benchmarks that the user has built, and reads their tables."""

from pathlib import Path
from typing import NamedTuple

from .model import BenchError
from .units import KIB, MIB


class OsuProgram(NamedTuple):
    iterations: int
    largest_size: int
    prints_bandwidth: bool = False
    threads: int = 0


# Validation touches every byte of every iteration, so the counts are far below OSU's defaults.
OSU_PROGRAMS = {
    "osu_latency": OsuProgram(100, 256 * KIB),
    "osu_bw": OsuProgram(4, 64 * KIB, prints_bandwidth=True),
    "osu_bibw": OsuProgram(4, 64 * KIB, prints_bandwidth=True),
    "osu_mbw_mr": OsuProgram(4, 64 * KIB, prints_bandwidth=True),
    "osu_multi_lat": OsuProgram(100, 64 * KIB),
    "osu_allreduce": OsuProgram(100, 64 * KIB),
    "osu_alltoall": OsuProgram(100, 64 * KIB),
    "osu_latency_mt": OsuProgram(100, MIB // 1024, threads=2),
}


def osu_command(directory: Path, name: str) -> list[str]:
    path = next((path for path in sorted(directory.rglob(name)) if path.is_file()), None)
    if path is None:
        raise BenchError(f"there is no {name} under {directory}; "
                         "set OSU_DIR to where the OSU benchmarks are built or installed")
    program = OSU_PROGRAMS[name]
    return [str(path.resolve()), "--validation", "--message-size", f"8:{program.largest_size}",
            "--iterations", str(program.iterations), "--warmup", str(program.iterations // 4)]


class OsuRow(NamedTuple):
    size: int
    microseconds: float  # Per message or call, so that less is better here as everywhere.
    data_correct: bool


def parse_osu_row(name: str, line: str) -> OsuRow | None:
    words = line.split()
    if len(words) < 3 or not words[0].isdigit() or words[-1] not in ("Pass", "Fail"):
        return None
    size, figure = int(words[0]), float(words[1])
    if figure <= 0:
        return None
    # OSU's MB/s are decimal, so bytes divided by them are microseconds.
    microseconds = size / figure if OSU_PROGRAMS[name].prints_bandwidth else figure
    return OsuRow(size, microseconds, words[-1] == "Pass")
