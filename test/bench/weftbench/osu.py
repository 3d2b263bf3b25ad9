"""Runs the OSU micro-benchmarks that the user has built, and reads their tables."""

from pathlib import Path
from typing import NamedTuple

from .model import BenchError
from .units import KIB, MIB


class OsuProgram(NamedTuple):
    iterations: int = 1000  # OSU takes one count for all sizes, so the largest size sets it.
    largest_size: int = 128 * KIB
    prints_bandwidth: bool = False
    threads: int = 0
    options: tuple[str, ...] = ()
    omits_finalize: bool = False  # In OSU 7.4, which makes mpirun report a failure.


BANDWIDTH = OsuProgram(100, 256 * KIB, prints_bandwidth=True)
OSU_PROGRAMS = {
    "osu_latency": OsuProgram(500, MIB),
    "osu_bw": BANDWIDTH,
    "osu_bibw": BANDWIDTH,
    "osu_mbw_mr": BANDWIDTH,
    "osu_multi_lat": OsuProgram(),
    # Sums of the default MPI_CHAR fail validation under every transport.
    "osu_allreduce": OsuProgram(options=("--type", "mpi_int")),
    "osu_alltoall": OsuProgram(),
    "osu_latency_mt": OsuProgram(100, 32, threads=2, options=("-t", "2:2"), omits_finalize=True),
}


def osu_command(directory: Path, name: str, validate: bool) -> list[str]:
    """Validation rewrites the buffers between messages, so it gets a short run of its own."""
    path = next((path for path in sorted(directory.rglob(name)) if path.is_file()), None)
    if path is None:
        raise BenchError(f"there is no {name} under {directory}; "
                         "set OSU_DIR to where the OSU benchmarks are built or installed")
    program = OSU_PROGRAMS[name]
    iterations = 2 if validate else program.iterations
    return [str(path.resolve()), *program.options, *(["--validation"] if validate else []),
            "--message-size", f"8:{program.largest_size}",
            "--iterations", str(iterations), "--warmup", str(iterations // 5)]


def ended_as_usual(name: str, lines: list[str]) -> bool:
    """Whether a failure that mpirun reports only follows a complete run."""
    program = OSU_PROGRAMS[name]
    return program.omits_finalize and program.largest_size in parse_osu_times(name, lines)


def passed_validation(lines: list[str]) -> bool:
    verdicts = {words[-1] for line in lines if (words := line.split()) and words[0].isdigit()}
    return verdicts == {"Pass"}


def parse_osu_times(name: str, lines: list[str]) -> dict[int, float]:
    """Microseconds per message or call at each size, so that less is better here as everywhere."""
    figures = {int(words[0]): float(words[1]) for line in lines
               if len(words := line.split()) > 1 and words[0].isdigit()}
    # OSU's MB/s are decimal, so bytes divided by them are microseconds.
    return {size: size / figure if OSU_PROGRAMS[name].prints_bandwidth else figure
            for size, figure in figures.items() if figure > 0}
