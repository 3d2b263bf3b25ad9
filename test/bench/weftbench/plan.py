"""Decides which peer runs which job, and in what order."""

from dataclasses import replace
from typing import NamedTuple

from .analysis import FAR, NEAR, placement
from .model import FLOOR, Job, Sample, is_weft
from .peers import Peer


class Launch(NamedTuple):
    job: Job
    peer: Peer


class Plan:
    """Each job's launches in order, and notes on the points that peers must skip."""

    def __init__(self, jobs: list[Job], peers: list[Peer], peers_named: bool = False) -> None:
        self.jobs: list[list[Launch]] = []
        self.notes: list[str] = []
        for job in jobs:
            launches = [Launch(self._within_reach(job, peer), peer)
                        for peer in entrants(job, peers, peers_named)]
            launches = [launch for launch in launches if launch.job.points]
            if launches:
                self.jobs.append(interleave(launches, job.rounds))

    def _within_reach(self, job: Job, peer: Peer) -> Job:
        obstacles = {point: peer.obstacle(job.setup, point) for point in job.points}
        for obstacle in obstacles.values():
            if obstacle is not None and obstacle not in self.notes:
                self.notes.append(obstacle)
        return replace(job, points=tuple(point for point in job.points if not obstacles[point]))


def is_invited(job: Job, name: str, peers_named: bool) -> bool:
    """Naming peers overrides a job's short list of them, unless the job is for Weft alone."""
    if name == FLOOR:  # It can carry only a ping-pong of bytes between two hosts.
        return job.peers is not None and name in job.peers
    return job.peers is None or name in job.peers or (peers_named and job.peers != ())


def entrants(job: Job, peers: list[Peer], peers_named: bool) -> list[Peer]:
    chosen = [peer for peer in peers if is_weft(peer.name)]
    chosen += [peer.with_settings([setting], setting) for peer in peers
               if peer.name == "weft" for setting in job.weft_variants]
    chosen += [peer for peer in peers if is_invited(job, peer.name, peers_named)]
    return list({peer.name: peer for peer in chosen}.values())


def interleave(launches: list[Launch], rounds: int) -> list[Launch]:
    """Each round has every launch once, and starts with a different one."""
    step = max(len(launches) // rounds, 1)
    firsts = (index * step % len(launches) for index in range(rounds))
    return [launch for first in firsts for launch in launches[first:] + launches[:first]]


def catch_up(launches: list[Launch], samples: list[Sample]) -> Launch | None:
    """A launch for a peer that has so far missed the placement that the cores are in now.

    The cores often stay put for longer than a launch, and nothing in a guest can move them.
    """
    now = placement(samples[-1].crossing) if samples else None
    if now not in (NEAR, FAR):
        return None
    placed = {(each.peer, each.point) for each in samples if any(each.crossing)}
    missed = placed - {(each.peer, each.point) for each in samples
                       if placement(each.crossing) == now}
    for job, peer in launches:
        if points := tuple(point for point in job.points if (peer.name, point) in missed):
            return Launch(replace(job, points=points), peer)
    return None
