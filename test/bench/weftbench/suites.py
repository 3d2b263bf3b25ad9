"""The jobs that each suite runs, and the filters that pick among them."""

from dataclasses import dataclass, replace

from .families import DEFAULT_SEED, draw_points
from .headline import ROWS, points
from .model import FLOOR, BenchError, Job, Point, Setup
from .osu import OSU_PROGRAMS
from .units import KIB, MIB

HOSTS = (1, 2)
SCALING_DEPTHS = (256, 16384)
DEBIAN_PEERS = ("stock", "ob1", "ucx")
# Those that win most cases, for jobs where a launch is too dear to spend on all.
STRONG_PEERS = ("ob1", "ucx", "ucx5")
# On one host the stock MTL uses TCP and is never the best.
ONE_HOST_PEERS = (*STRONG_PEERS, "ob1-5", "mpich")
OTHER_WAIT_MODES = ("wait_mode=spin", "wait_mode=block")


def table_jobs() -> list[Job]:
    # Depth comes last: it leaves an MPI's free lists huge and shuffled.
    every = sorted((point for row in ROWS for point in row.points), key=lambda at: at.is_depth)
    return [Job("table", Setup(hosts), tuple(every), rounds=3) for hosts in HOSTS]


def sweep_sizes(largest: int) -> list[int]:
    """Powers of two, one byte more where a threshold may lie, and odd sizes between."""
    powers = [1 << exponent for exponent in range(3, 27)]
    past_thresholds = [power + 1 for power in powers if 16 <= power <= MIB]
    odd = [0, 1, 47, 777, 3001, 12345, 48611, 199999, 777777, 3000001]
    return sorted(size for size in powers + past_thresholds + odd if size <= largest)


def sweep_jobs() -> list[Job]:
    every = (points("latency", *sweep_sizes(64 * MIB)) + points("stream", *sweep_sizes(64 * MIB))
             + points("used", *(size for size in sweep_sizes(4 * MIB) if size >= KIB)))
    return [Job("sweep", Setup(1), every, rounds=1, peers=ONE_HOST_PEERS),
            Job("sweep", Setup(2), every, rounds=1)]


def floor_jobs() -> list[Job]:
    every = points("latency used", 8, KIB, 4 * KIB, 8 * KIB, 16 * KIB, 32 * KIB)
    return [Job("floor", Setup(2), every, rounds=3, peers=(FLOOR, *STRONG_PEERS, "ob1-5"))]


def call_jobs() -> list[Job]:
    calls = points("persistent synchronous matched-probe bidirectional", 8, 16 * KIB, MIB)
    own = points("self", 8, 16 * KIB, MIB)
    return [Job("calls", Setup(1), calls + own, rounds=1, peers=STRONG_PEERS),
            Job("calls", Setup(2), calls, rounds=1, peers=STRONG_PEERS)]


def depth_jobs() -> list[Job]:
    cases = " ".join(f"depth-{queue}{wildcard}" for queue in ("unexpected", "posted")
                     for wildcard in ("", "-any-source", "-any-tag"))
    return [Job("depth", Setup(hosts), points(cases, *SCALING_DEPTHS), rounds=1,
                peers=("ob1", "ucx")) for hosts in HOSTS]


def collective_jobs() -> list[Job]:
    every = (points("barrier", 0) + points("allreduce broadcast alltoall", 8, 64 * KIB)
             + points("many-to-one", 8, 16 * KIB))
    return [Job("collectives", Setup(hosts, ranks), every, rounds=1, peers=STRONG_PEERS)
            for hosts in HOSTS for ranks in (2, 4, 8)]


def application_jobs(seed: int) -> list[Job]:
    every = draw_points(seed)
    return [Job("applications", Setup(1), every, rounds=3, peers=ONE_HOST_PEERS),
            Job("applications", Setup(2), every, rounds=3)]


def rail_jobs() -> list[Job]:
    def job(links: str, chosen: tuple[Point, ...], rounds: int, peers: tuple[str, ...]) -> Job:
        return Job("rails", Setup(2, links=links), chosen, rounds=rounds, peers=peers)

    shaped = ("2gbit,2gbit", "3gbit,1gbit", "1gbit,3gbit", "2gbit,1gbit,1gbit")
    # The last two pairs compare Weft with itself: without the extra rails and with them.
    return ([job(links, points("stream", MIB), 1, ("stock", *STRONG_PEERS))
             for links in shaped]
            + [job(links, points("latency stream", MIB), 1, ())
               for links in ("3gbit", "3gbit,20mbit")]
            + [job(links, points("latency", 8, KIB), 3, ())
               for links in ("none", "none,none,none,none")])


def waiting_jobs() -> list[Job]:
    waits = (points("blocked", 20, 200, 1000, 200_000) + points("latency stream iallreduce", 8)
             + points("passive-target", 8))
    crowded = points("allreduce", 8)
    return ([Job("waiting", Setup(hosts), waits, rounds=1, peers=("ob1", "ucx"),
                 weft_variants=OTHER_WAIT_MODES) for hosts in HOSTS]
            + [Job("waiting", Setup(1, ranks=8, unaware=unaware), crowded, rounds=1,
                   peers=("ob1", "ucx"), weft_variants=OTHER_WAIT_MODES)
               for unaware in (False, True)])


def overlap_jobs() -> list[Job]:
    # Only the first point of a launch can carry the first message.
    launches = (points("overlap-first-burst", 8) + points("overlap-send overlap-receive", 4 * MIB),
                points("overlap-first-send", 4 * MIB) + points("overlap-burst", 8))
    return [Job("overlap", Setup(hosts), launch, rounds=1, peers=("ob1", "ucx"))
            for hosts in HOSTS for launch in launches]


def thread_jobs() -> list[Job]:
    cases = {1: "latency stream", 2: "threads-latency threads-stream"}
    return [Job("threads", Setup(hosts, threads=threads), points(cases[threads], 8), rounds=1,
                peers=STRONG_PEERS) for hosts in HOSTS for threads in cases]


def startup_jobs() -> list[Job]:
    def job(setup: Setup, peers: tuple[str, ...]) -> Job:
        return Job("startup", setup, points("startup", 8), rounds=1, peers=peers)

    return [job(Setup(1), DEBIAN_PEERS), job(Setup(1, 16), ("ob1", "ucx")),
            job(Setup(1, 64), ("ob1",)), job(Setup(2), DEBIAN_PEERS),
            job(Setup(2, 32), ("ob1", "ucx"))]


def osu_jobs() -> list[Job]:
    return [Job("osu", Setup(hosts, threads=program.threads), points(name, 0), rounds=1,
                peers=("ob1", "ucx")) for hosts in HOSTS for name, program in OSU_PROGRAMS.items()]


SUITES = {
    "table": table_jobs(),
    "sweep": sweep_jobs(),
    "floor": floor_jobs(),
    "calls": call_jobs(),
    "depth": depth_jobs(),
    "collectives": collective_jobs(),
    "applications": application_jobs(DEFAULT_SEED),
    "rails": rail_jobs(),
    "waiting": waiting_jobs(),
    "overlap": overlap_jobs(),
    "threads": thread_jobs(),
    "startup": startup_jobs(),
    "osu": osu_jobs(),
}


def cases_of(suite: str) -> list[str]:
    return list(dict.fromkeys(point.case for job in SUITES[suite] for point in job.points))


CASES = list(dict.fromkeys(case for suite in SUITES for case in cases_of(suite)))


@dataclass(frozen=True)
class Selection:
    """The user's filters. An empty one lets everything through."""

    suites: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()
    sizes: tuple[int, ...] = ()
    depths: tuple[int, ...] = ()
    hosts: tuple[int, ...] = ()
    ranks: tuple[int, ...] = ()
    rounds: int | None = None
    samples: int | None = None
    seed: int = DEFAULT_SEED

    def jobs(self) -> list[Job]:
        suites = {**SUITES, "applications": application_jobs(self.seed)}
        chosen = [replace(job, points=self._points(job), rounds=self.rounds or job.rounds,
                          samples=self.samples or job.samples)
                  for suite in self._suites() for job in suites[suite]
                  if job.setup.hosts in (self.hosts or HOSTS)
                  and job.setup.ranks in (self.ranks or [job.setup.ranks])]
        chosen = [job for job in chosen if job.points]
        if not chosen:
            raise BenchError("these filters leave nothing to run; --list shows each suite's cases")
        return chosen

    def _suites(self) -> list[str]:
        return list(self.suites or (["table"] if (self.sizes or self.depths) and not self.cases
                                    else SUITES))

    def _wants(self, suite: str, point: Point) -> bool:
        if self.cases:
            # Unless suites are named, a case comes from the first suite that has it.
            home = next(name for name in SUITES if point.case in cases_of(name))
            return point.case in self.cases and (bool(self.suites) or suite == home)
        if self.sizes or self.depths:
            return bool(self.depths if point.is_depth else self.sizes)
        return True

    def _sizes(self, point: Point) -> tuple[int, ...]:
        if point.is_depth and self.depths:
            return self.depths
        return self.sizes if point.sized_in_bytes and self.sizes else (point.size,)

    def _points(self, job: Job) -> tuple[Point, ...]:
        chosen: list[Point] = []
        for point in job.points:
            if self._wants(job.suite, point):
                chosen += points(point.case, *self._sizes(point))
        return tuple(dict.fromkeys(chosen))
