"""A few seconds of the benchmark: Weft's latency and message rate beside ob1 and the stock MTL."""

import statistics
from dataclasses import replace

from .launch import test_hosts_allowed
from .model import Job, Setup
from .peers import Peer
from .runner import Runner
from .tables import markdown_table
from .targets import points
from .units import format_figure

DEMO_PEERS = {"weft": "Weft", "ob1": "ob1", "stock": "stock MTL"}
MEASURES = {"latency": "latency, µs", "stream": "million messages/s"}


def run_demo(runner: Runner, peers: list[Peer]) -> str:
    allowed = test_hosts_allowed()
    runner.launcher = replace(runner.launcher, use_test_hosts=allowed)
    setups = [Setup(1), Setup(2)] if allowed and len(runner.launcher.cores) > 1 else [Setup(1)]
    jobs = [Job("demo", setup, points(" ".join(MEASURES), 8), rounds=1, samples=5)
            for setup in setups]
    runner.run(runner.plan(jobs, peers, peers_named=True))

    def cell(setup: Setup, case: str, peer: str) -> str:
        times = [sample.value for sample in runner.results.samples
                 if (sample.setup, sample.point.case, sample.peer) == (setup, case, peer)]
        if not times:
            return "failed"
        median = statistics.median(times)
        return format_figure(median if case == "latency" else 1 / median)

    rows = [[f"{setup}: {measure}", *(cell(setup, case, peer) for peer in DEMO_PEERS)]
            for setup in setups for case, measure in MEASURES.items()]
    carried = sum(runner.results.weft_messages.values())
    hosts = ("The two hosts are network namespaces, joined by TCP over veth." if allowed else
             "Namespaces are not allowed here, so this ran on one host, over loopback.")
    return "\n".join([markdown_table(["8-byte messages", *DEMO_PEERS.values()], rows), "",
                      f"Weft's own counters show that it carried {carried:,} messages.", hosts])
