"""A few seconds of the benchmark: Weft's latency and message rate beside ob1 and the stock MTL."""

import statistics
from dataclasses import replace

from .analysis import FAR, NEAR, placement
from .headline import points
from .launch import test_hosts_allowed
from .model import Job, Sample, Setup
from .peers import Peer
from .plan import Plan
from .runner import Runner
from .tables import markdown_table
from .units import format_figure

DEMO_PEERS = {"weft": "Weft", "ob1": "ob1", "stock": "stock MTL"}
MEASURES = {"latency": "latency, µs", "stream": "million messages/s"}


def median_time(samples: list[Sample], peer: str) -> float | None:
    """Prefers the placement of the cores that Weft and ob1 were both measured in."""
    def times(name: str, where: str) -> list[float]:
        return [sample.value for sample in samples
                if sample.peer == name and placement(sample.crossing) == where]

    common = max((NEAR, FAR),
                 key=lambda where: min(len(times("weft", where)), len(times("ob1", where))))
    chosen = times(peer, common) or [sample.value for sample in samples if sample.peer == peer]
    return statistics.median(chosen) if chosen else None


def run_demo(runner: Runner, peers: list[Peer]) -> str:
    allowed = test_hosts_allowed()
    runner.launcher = replace(runner.launcher, use_test_hosts=allowed)
    setups = [Setup(1), Setup(2)] if allowed and len(runner.launcher.cores) > 1 else [Setup(1)]
    jobs = [Job("demo", setup, points(" ".join(MEASURES), 8), rounds=1) for setup in setups]
    runner.run(Plan(jobs, peers))

    def cell(setup: Setup, case: str, peer: str) -> str:
        time = median_time([sample for sample in runner.results.samples
                            if (sample.setup, sample.point.case) == (setup, case)], peer)
        if time is None:
            return "failed"
        return format_figure(time if case == "latency" else 1 / time)

    rows = [[f"{setup}: {measure}", *(cell(setup, case, peer) for peer in DEMO_PEERS)]
            for setup in setups for case, measure in MEASURES.items()]
    carried = sum(runner.results.weft_messages.values())
    hosts = ("The two hosts are network namespaces, joined by TCP over veth." if allowed else
             "Namespaces are not allowed here, so this ran on one host, over loopback.")
    return "\n".join([markdown_table(["8-byte messages", *DEMO_PEERS.values()], rows), "",
                      f"Weft's own counters show that it carried {carried:,} messages.", hosts])
