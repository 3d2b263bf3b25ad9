"""Starts one MPI job on private test hosts, pins its ranks, and reads what it prints."""

import os
import select
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .model import Setup
from .peers import Peer

TEST_HOSTS = Path(__file__).resolve().parents[2] / "hosts"
NAMESPACES_NOT_ALLOWED = 77
JOB_SECONDS = 300
SILENCE_SECONDS = 20

# All ranks start as one program, since Debian 13's mpirun crashes when it is given several.
PIN_BY_RANK = ('cores=($1); '
               'exec taskset --cpu-list "${cores[${OMPI_COMM_WORLD_RANK:-$PMI_RANK}]}" "${@:2}"')

# Without test hosts, every transport and the launcher must be told to stay on loopback.
LOOPBACK_ENVIRONMENT = {
    "FI_TCP_IFACE": "lo",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mtl_weft_interface_include": "lo",
    "PRTE_MCA_prte_if_include": "lo",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}


def test_hosts_allowed() -> bool:
    result = subprocess.run([TEST_HOSTS, "true"], capture_output=True, check=False)
    return result.returncode != NAMESPACES_NOT_ALLOWED


@dataclass(frozen=True)
class Launcher:
    cores: tuple[int, ...]
    use_test_hosts: bool = True
    congestion: str = ""  # TCP's congestion control, if not the machine's.

    def is_crowded(self, setup: Setup) -> bool:
        return setup.ranks * max(setup.threads, 1) > len(self.cores)

    def command(self, peer: Peer, setup: Setup, program: list[str]) -> list[str]:
        cores = " ".join(",".join(map(str, self._cores_of(rank, setup)))
                         for rank in range(setup.ranks))
        command = [peer.installation.mpirun, *self._options(peer, setup), "-n", str(setup.ranks),
                   "bash", "-c", PIN_BY_RANK, "pin", cores, "env", *peer.environment, *program]
        if not self.use_test_hosts:
            return ["timeout", str(JOB_SECONDS), *command]
        return [str(TEST_HOSTS), "--hosts", str(setup.hosts), "--links", setup.links,
                "--congestion", self.congestion, "--timeout", str(JOB_SECONDS), *command]

    def _options(self, peer: Peer, setup: Setup) -> list[str]:
        slots = setup.ranks // setup.hosts
        hosts = ",".join(f"host{host}:{slots}" for host in range(setup.hosts))
        if peer.installation.name == "mpich":
            return ["-hosts", hosts]
        parameters = {"mpi_yield_when_idle": str(int(self.is_crowded(setup) and not setup.unaware))}
        if peer.installation.name == "system":
            parameters["osc"] = "^ucx"  # Debian also rules out pt2pt, the one that crosses TCP.
        parameters.update(peer.parameters)
        options = ["--oversubscribe", "--bind-to", "none"]
        if setup.hosts > 1:
            options += ["--host", hosts]
        if peer.installation.prefix is not None:
            options += ["--prefix", str(peer.installation.prefix)]
        return options + [word for pair in parameters.items() for word in ("--mca", *pair)]

    def _cores_of(self, rank: int, setup: Setup) -> tuple[int, ...]:
        """A rank gets cores of its own if there are enough, and otherwise shares its host's."""
        if self.is_crowded(setup):
            share = len(self.cores) // setup.hosts
            return self.cores[rank * setup.hosts // setup.ranks * share:][:share]
        share = max(setup.threads, 1)
        return self.cores[rank * share:][:share]

    def run(self, command: list[str], take_line: Callable[[str], None]) -> str | None:
        """Passes on each line of output. Returns why the job failed, or None."""
        environment = {**os.environ, **({} if self.use_test_hosts else LOOPBACK_ENVIRONMENT)}
        with tempfile.TemporaryFile("w+", errors="replace") as errors, subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors,
                env=environment) as job:
            try:
                assert job.stdout is not None
                if not _read_lines(job.stdout.fileno(), take_line):
                    return f"silent for {SILENCE_SECONDS} s"
                if job.wait() == 0:
                    return None
            finally:
                job.terminate()
            errors.seek(0)
            said = " ".join(line.strip() for line in errors if line.strip("-\n "))
            return f"exit status {job.returncode}: {said[:300]}"


def _read_lines(descriptor: int, take_line: Callable[[str], None]) -> bool:
    """Returns True at the end of the output, or False after a long silence."""
    unfinished = b""
    while select.select([descriptor], [], [], SILENCE_SECONDS)[0]:
        data = os.read(descriptor, 1 << 16)
        if not data:
            return True
        *lines, unfinished = (unfinished + data).split(b"\n")
        for line in lines:
            take_line(line.decode(errors="replace"))
    return False
