"""The driver's entry point: from options to peers and jobs, and from results to files."""

import os
import platform
import re
import shlex
import sys
import time
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

from .demo import DEMO_PEERS, run_demo
from .launch import Launcher, test_hosts_allowed
from .model import BenchError, Job, Results
from .options import parse_options
from .osu import osu_command
from .peers import Installation, Peer, rival_peers, weft_peer
from .plan import Plan
from .runner import Runner
from .suites import SUITES, Selection, cases_of
from .tables import figures_report, full_report


def weft_peers(options: Namespace) -> list[Peer]:
    weft = weft_peer(options.build).with_settings(options.mca)
    variants = list(options.variant)
    for sweep in options.vary:
        name, _, values = sweep.replace(" ", "").partition("=")
        variants += [f"{name}={value}" for value in values.split(",")]
    return [weft, *(weft.with_settings(variant.split(), variant) for variant in variants),
            *(weft_peer(build, f"weft {build}").with_settings(options.mca)
              for build in options.other_build)]


def choose_peers(options: Namespace, names: list[str] | None) -> list[Peer]:
    installations = {"system": Installation.of_build(options.build)}
    for name, prefix in (("ompi5", options.ompi5), ("mpich", options.mpich)):
        if prefix is not None:
            installations[name] = Installation.at(name, prefix)
    wefts = weft_peers(options) if names is None or "weft" in names else []
    return wefts + rival_peers(names, installations)


def choose_jobs(options: Namespace) -> list[Job]:
    jobs = Selection(
        suites=options.suites or (("table",) if options.quick else ()), cases=options.cases,
        sizes=options.sizes, depths=options.depths, hosts=options.hosts, ranks=options.ranks,
        rounds=options.rounds or (1 if options.quick else None), samples=options.samples,
        seed=options.seed).jobs()
    osu_jobs = [job for job in jobs if job.suite == "osu"]
    if options.osu is not None:
        for job in osu_jobs:
            osu_command(options.osu, job.points[0].case, validate=False)  # Fail now, not later.
        return jobs
    if osu_jobs and (options.suites or options.cases):
        raise BenchError("the OSU benchmarks need --osu or OSU_DIR")
    return [job for job in jobs if job.suite != "osu"]


def tcp_setting(name: str) -> str:
    return Path(f"/proc/sys/net/ipv4/tcp_{name}").read_text(encoding="utf-8").strip()


def make_runner(options: Namespace) -> Runner:
    allowed = os.sched_getaffinity(0)
    if not allowed.issuperset(options.cores):
        raise BenchError(f"--cores must be among {','.join(map(str, sorted(allowed)))}")
    if options.congestion:
        algorithms = tcp_setting("allowed_congestion_control")
        if options.congestion not in algorithms.split():
            raise BenchError(f"--congestion must be one of: {algorithms}")
    return Runner(Launcher(options.cores, congestion=options.congestion),
                  options.build.resolve() / "bench", options.sample_ms, options.osu,
                  options.show_commands)


def describe_machine(cores: tuple[int, ...], congestion: str) -> dict[str, str]:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return {
        "Date": time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime()),
        "Machine": f"{model[1] if model else platform.machine()}, {len(cores)} of "
                   f"{os.cpu_count()} cores, Linux {platform.release()}",
        "TCP congestion control": congestion or tcp_setting("congestion_control"),
        "Command": f"`{shlex.join(['bench', *sys.argv[1:]])}`",
    }


def plots_if_possible(results: Results) -> dict[str, str]:
    if find_spec("matplotlib") is None:
        print(f"bench: no plots, because {sys.executable} has no matplotlib", file=sys.stderr)
        return {}
    from .plots import draw_plots  # Imported late, so that nothing else needs matplotlib.

    return draw_plots(results)


def write_report(results: Results, directory: Path) -> None:
    plots = plots_if_possible(results)
    for name, drawing in plots.items():
        (directory / name).write_text(drawing, encoding="utf-8")
    (directory / "results.md").write_text(full_report(results, list(plots)), encoding="utf-8")
    print(figures_report(results))
    print(f"\nWrote {directory / 'results.md'} and {len(plots)} plots.")


def measure(options: Namespace, output: Path) -> Results:
    if len(options.cores) < 2:
        raise BenchError("the benchmark needs two cores; see --cores")
    runner = make_runner(options)
    plan = Plan(choose_jobs(options), choose_peers(options, options.peers),
                peers_named=options.peers is not None)
    if not plan.jobs:
        raise BenchError("none of these peers runs these cases; add weft to --peers")
    if not test_hosts_allowed():
        raise BenchError("namespaces are not allowed here, so only --demo can run; "
                         "run as root or enable unprivileged user namespaces")
    output.mkdir(parents=True, exist_ok=True)
    runner.results.machine = describe_machine(options.cores, options.congestion)
    try:
        runner.run(plan)
    finally:
        runner.results.save(output / "results.json")  # An interrupted run keeps what it has.
    return runner.results


def run(options: Namespace) -> int:
    output = options.output or options.build / "bench/results"
    if options.list:
        for suite in SUITES:
            print(f"{suite}: {', '.join(cases_of(suite))}")
        return 0
    if options.report:
        results = Results.load(options.report[0])
        for path in options.report[1:]:
            results.add(Results.load(path))
        output.mkdir(parents=True, exist_ok=True)
        write_report(results, output)
        return int(results.weft_failed)
    if options.demo:
        runner = make_runner(options)
        print(run_demo(runner, choose_peers(options, list(DEMO_PEERS))))
        return int(runner.results.weft_failed)
    results = measure(options, output)
    write_report(results, output)
    return int(results.weft_failed or not results.samples)


def main() -> int:
    try:
        return run(parse_options())
    except (BenchError, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nbench: interrupted", file=sys.stderr)
        return 130
