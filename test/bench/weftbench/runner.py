"""Runs a plan's launches, and keeps only samples that are proven good."""

import json
import shlex
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .launch import Launcher
from .model import FLOOR, Job, Point, Results, Sample, is_weft
from .osu import ended_as_usual, osu_command, parse_osu_times, passed_validation
from .peers import Peer
from .plan import Launch, Plan, catch_up
from .progress import Progress

# A job that keeps failing is given up, lest each of its points wait for a time-out.
MOST_FAILURES = 2


@dataclass
class Runner:
    launcher: Launcher
    directory: Path  # For programs and the crossing file: every test host must see it.
    sample_milliseconds: int
    osu_directory: Path | None = None
    show_commands: bool = False
    results: Results = field(default_factory=Results)
    progress: Progress = field(default_factory=lambda: Progress(0))

    def run(self, plan: Plan) -> None:
        self.directory.mkdir(parents=True, exist_ok=True)
        self.results.notes += plan.notes
        peers = {peer.name: peer for launches in plan.jobs for _, peer in launches}
        for name in sorted(peers, key=lambda name: not is_weft(name)):
            self.results.peers[name] = peers[name].describe()
        self.progress = Progress(sum(map(len, plan.jobs)))
        for launches in plan.jobs:
            first_sample = len(self.results.samples)
            for launch in launches:
                self._launch(launch)
            for _ in range(len({peer.name for _, peer in launches})):
                extra = catch_up(launches, self.results.samples[first_sample:])
                if extra is None:
                    break
                self.progress.add_launch()
                self._launch(extra)
        self.progress.clear()

    def _launch(self, launch: Launch) -> None:
        job, peer = launch
        self.progress.begin(f"{job.suite}, {job.setup}, {peer.name}")
        if job.suite == "osu":
            self._run_osu(job, peer)
        else:
            self._run_points(job, peer)

    def _run_points(self, job: Job, peer: Peer) -> None:
        """Launches the job, and launches what is left of it again after a point fails."""
        waiting = list(job.points)
        records: list[dict[str, Any]] = []

        def take_line(line: str) -> None:
            if line.startswith('{"metric"'):
                records.append(json.loads(line))
            elif line.startswith('{"end"'):
                self._close_point(Launch(job, peer), waiting.pop(0), records, json.loads(line))
                records.clear()

        for _ in range(MOST_FAILURES):
            records.clear()
            with tempfile.NamedTemporaryFile(dir=self.directory, prefix="crossing-") as crossing:
                program = self._program(job, peer, crossing.name, waiting)
                failure = self.launcher.run(self._command(job, peer, program), take_line)
            if failure is not None or waiting:
                where = waiting.pop(0) if waiting else "exit"
                self._fail(job, peer, f"at {where}: {failure or 'it ended without a result'}")
            if not waiting:
                return
        self._fail(job, peer, f"twice, so {len(waiting)} more points were not run")

    def _program(self, job: Job, peer: Peer, crossing: str, points: list[Point]) -> list[str]:
        program = [str(peer.installation.compile_program(self.directory)),
                   "--sample-us", str(1000 * self.sample_milliseconds),
                   "--samples", str(job.samples)]
        if peer.name == FLOOR:
            program.insert(0, f"LD_PRELOAD={peer.installation.compile_floor(self.directory)}")
        if not self.launcher.is_crowded(job.setup):
            program += ["--crossing", crossing]
        if is_weft(peer.name):
            program.append("--weft")
        if job.setup.threads:
            program.append("--threads")
        return program + [f"{point.case}:{point.size}" for point in points]

    def _command(self, job: Job, peer: Peer, program: list[str]) -> list[str]:
        command = self.launcher.command(peer, job.setup, program)
        if self.show_commands:
            self.progress.warn(shlex.join(command))
        return command

    def _close_point(self, launch: Launch, point: Point, records: list[dict[str, Any]],
                     end: dict[str, Any]) -> None:
        job, peer = launch
        self.progress.show(str(point))
        if not end["data_correct"]:
            self._fail(job, peer, f"at {point}: wrong data")
            return
        if is_weft(peer.name):
            if not any(end["sent"].values()):
                self._fail(job, peer, f"at {point}: Weft's counters show no message")
                return
            self.results.count_weft_messages(end["sent"])
        for record in records:
            before, after = record.pop("crossing")
            self.results.samples.append(
                Sample(job.suite, job.setup, point, peer.name, crossing=(before, after), **record))

    def _run_osu(self, job: Job, peer: Peer) -> None:
        name = job.points[0].case
        if is_weft(peer.name):
            # OSU reads no counters. With cm and weft both forced, nothing else can carry the job.
            peer = replace(peer, parameters=(*peer.parameters, ("pml", "cm")))
            if not passed_validation(self._osu_output(job, peer, validate=True)):
                self._fail(job, peer, f"the validation of {name}")
                return
        lines = self._osu_output(job, peer, validate=False)
        for size, time in parse_osu_times(name, lines).items():
            self.results.samples.append(
                Sample(job.suite, job.setup, Point(name, size), peer.name, "time", time))

    def _osu_output(self, job: Job, peer: Peer, validate: bool) -> list[str]:
        assert self.osu_directory is not None
        name = job.points[0].case
        program = osu_command(self.osu_directory, name, validate)
        if peer.installation.prefix is not None:
            program = ["env", f"LD_LIBRARY_PATH={peer.installation.prefix}/lib", *program]
        lines: list[str] = []
        failure = self.launcher.run(self._command(job, peer, program), lines.append)
        if failure is not None and not ended_as_usual(name, lines):
            self._fail(job, peer, f"in {name}: {failure}")
        return lines

    def _fail(self, job: Job, peer: Peer, detail: str) -> None:
        text = f"{peer.name} ({job.setup}) failed {detail}"
        self.progress.warn(text)
        self.results.note(text)
        self.results.weft_failed |= is_weft(peer.name)
