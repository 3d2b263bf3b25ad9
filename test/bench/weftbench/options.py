"""The command line's options, checked before anything is launched."""

import argparse
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from .families import DEFAULT_SEED
from .peers import RIVALS
from .suites import CASES, SUITES
from .units import parse_size

Item = TypeVar("Item")
DEEPEST = 1 << 20


def list_of(parse: Callable[[str], Item]) -> Callable[[str], tuple[Item, ...]]:
    def parse_list(text: str) -> tuple[Item, ...]:
        try:
            items = tuple(parse(word.strip()) for word in text.split(",") if word.strip())
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from error
        if not items:
            raise argparse.ArgumentTypeError("the list is empty")
        return tuple(dict.fromkeys(items))

    return parse_list


def one_of(names: Iterable[str]) -> Callable[[str], str]:
    def parse_name(text: str) -> str:
        if text.lower() not in names:
            raise ValueError(f"'{text}' is not one of {', '.join(names)}")
        return text.lower()

    return parse_name


def number(least: int, most: int) -> Callable[[str], int]:
    def parse_number(text: str) -> int:
        try:
            if least <= (value := parse_size(text)) <= most:
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"'{text}' is not a number from {least} to {most}")

    return parse_number


def add_filters(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to run (lists are separated by commas)").add_argument
    add("--quick", action="store_true", help="one round of the table suite")
    add("--suites", type=list_of(one_of(SUITES)), default=(), help=", ".join(SUITES))
    add("--cases", type=list_of(one_of(CASES)), default=(), help="see --list")
    add("--sizes", type=list_of(parse_size), default=(),
        help="replace the cases' sizes: 8,1k,4k+1,64m")
    add("--depths", type=list_of(number(1, DEEPEST)), default=(),
        help="replace the depth cases' depths")
    add("--seed", type=number(0, 1 << 30), default=DEFAULT_SEED,
        help=f"draws the sizes of the applications suite (default {DEFAULT_SEED})")
    add("--hosts", type=list_of(number(1, 2)), default=(), help="1, 2 or 1,2")
    add("--ranks", type=list_of(number(2, 64)), default=(), help="only jobs of these many ranks")
    add("--peers", type=list_of(one_of(["weft", *RIVALS])), help=", ".join(["weft", *RIVALS]))
    add("--rounds", type=number(1, 1000), help="launches of each job for each peer")
    add("--samples", type=number(1, 1000), help="samples of each point in a launch (default 3)")
    add("--sample-ms", type=number(1, 1000), default=8, help="a sample's length (default 8)")
    add("--cores", type=list_of(number(0, 4095)),
        default=tuple(sorted(os.sched_getaffinity(0))[:2]), help="default: the first two")
    add("--congestion", type=lambda text: text.strip().lower(), default="", metavar="NAME",
        help="TCP's congestion control, such as reno (default: the machine's)")


def add_weft_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("Weft (a NAME may leave out mtl_weft_)").add_argument
    add("--build", type=Path, default=Path("build"), metavar="DIR", help="its build directory")
    add("--mca", action="append", default=[], metavar="NAME=VALUE",
        help="a parameter for every Weft run")
    add("--vary", action="append", default=[], metavar="NAME=A,B,...",
        help="one more Weft column for each value")
    add("--variant", action="append", default=[], metavar="'NAME=VALUE ...'",
        help="one more Weft column with all these parameters")
    add("--other-build", action="append", default=[], type=Path, metavar="DIR",
        help="one more Weft column, from another build")


def parse_options(arguments: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench", description="Compares Weft with other MPI transports on private test hosts. "
        "With no filter it runs every suite. docs/benchmark.md is the manual.")
    add = parser.add_argument
    add("--demo", action="store_true", help="latency and message rate, in a few seconds")
    add("--list", action="store_true", help="list the suites and their cases")
    add("--report", type=Path, nargs="+", metavar="JSON",
        help="run nothing: make tables and plots from the pooled samples of earlier runs")
    add("--output", type=Path, metavar="DIR", help="default: BUILD/bench/results")
    add("--show-commands", action="store_true", help="print each launch's command")
    add_filters(parser)
    add_weft_options(parser)
    add = parser.add_argument_group("other installations").add_argument
    for option, variable, what in (("--ompi5", "OMPI5_PREFIX", "Open MPI 5's prefix"),
                                   ("--mpich", "MPICH_PREFIX", "MPICH's prefix"),
                                   ("--osu", "OSU_DIR", "built OSU micro-benchmarks")):
        add(option, type=Path, default=os.environ.get(variable) or None, metavar="DIR",
            help=f"{what} (default: ${variable})")
    return parser.parse_args(arguments)
