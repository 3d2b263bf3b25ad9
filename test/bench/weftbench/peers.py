"""The MPI installations, and the options that force each transport in them."""

import os
import re
import subprocess
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .model import FLOOR, BenchError, Point, Setup

PROGRAM_SOURCES = Path(__file__).resolve().parent.parent / "program"
FLOOR_SOURCE = PROGRAM_SOURCES.with_name("floor") / "floor.c"
# Open MPI 5 would also hand the shorter name, mca_base_component_path, to PMIx.
COMPONENT_PATH = "opal_mca_base_component_path"
PREFIX_OPTIONS = {"ompi5": "--ompi5 or OMPI5_PREFIX", "mpich": "--mpich or MPICH_PREFIX"}


def output_of(*command: str | Path, environment: dict[str, str] | None = None) -> str:
    result = subprocess.run(command, text=True, capture_output=True, check=False,
                            env={**os.environ, **(environment or {})})
    if result.returncode != 0:
        raise BenchError(f"{command[0]} failed:\n{result.stderr.strip()}")
    return result.stdout


@dataclass(frozen=True)
class Installation:
    name: str  # system, ompi5 or mpich
    mpicc: str
    mpirun: str
    prefix: Path | None = None

    @staticmethod
    def of_build(build: Path) -> "Installation":
        """The Open MPI that Weft was configured for."""
        makefile = build / "Makefile"
        text = makefile.read_text(encoding="utf-8") if makefile.exists() else ""
        tools = dict(re.findall(r"^(MPICC|MPIRUN) = (.+)$", text, re.MULTILINE))
        return Installation("system", tools.get("MPICC", "mpicc"), tools.get("MPIRUN", "mpirun"))

    @staticmethod
    def at(name: str, prefix: Path) -> "Installation":
        prefix = prefix.resolve()
        if not (prefix / "bin/mpicc").exists():
            raise BenchError(f"{prefix} has no bin/mpicc; give {PREFIX_OPTIONS[name]} "
                             "the directory that holds bin and lib")
        return Installation(name, str(prefix / "bin/mpicc"), str(prefix / "bin/mpirun"), prefix)

    def version(self) -> str:
        number = re.search(r"\d+\.\d+[\w.]*", output_of(self.mpirun, "--version"))
        return f"{'MPICH' if self.name == 'mpich' else 'Open MPI'} {number[0] if number else ''}"

    def compile_program(self, directory: Path) -> Path:
        """Builds the benchmark program, with the same compiler and flags for every MPI."""
        program = directory / f"weft-bench-{self.name}"
        stamp = directory / f"weft-bench-{self.name}.mpicc"
        newest = max(source.stat().st_mtime for source in PROGRAM_SOURCES.glob("*.[ch]"))
        if not (program.exists() and program.stat().st_mtime > newest
                and stamp.exists() and stamp.read_text(encoding="utf-8") == self.mpicc):
            run_path = [f"-Wl,-rpath,{self.prefix}/lib"] if self.prefix else []
            output_of(self.mpicc, "-std=c11", "-D_GNU_SOURCE", "-O2", "-g", "-pthread", *run_path,
                      "-o", program, *sorted(PROGRAM_SOURCES.glob("*.c")),
                      environment={"OMPI_CC": "cc", "MPICH_CC": "cc"})
            stamp.write_text(self.mpicc, encoding="utf-8")
        return program

    def compile_floor(self, directory: Path) -> Path:
        library = directory / "floor.so"
        output_of(self.mpicc, "-std=c11", "-D_GNU_SOURCE", "-O2", "-shared", "-fPIC", "-o", library,
                  FLOOR_SOURCE, "-lfabric", environment={"OMPI_CC": "cc"})
        return library


@dataclass(frozen=True)
class Peer:
    name: str
    installation: Installation
    parameters: tuple[tuple[str, str], ...] = ()  # MCA
    environment: tuple[str, ...] = ()  # NAME=VALUE

    def describe(self) -> str:
        options = [f"--mca {name} {value}" for name, value in self.parameters
                   if name != COMPONENT_PATH]
        return f"{self.installation.version()}: `{' '.join([*options, *self.environment])}`"

    def obstacle(self, setup: Setup, point: Point) -> str | None:
        """Why this peer cannot finish the point, so that no time is spent waiting for it."""
        if self.name == "stock" and point.case.startswith("depth-posted") and point.size >= 1024:
            return "stock hangs with thousands of receives posted, so it skips those cases."
        if self.name == "mpich" and point.case.startswith("depth-unexpected") and setup.hosts > 1:
            return "mpich hangs on deep unexpected queues across hosts, so it skips those cases."
        if self.name == "ucx" and point.case == "passive-target" and setup.hosts > 1:
            return "ucx hangs in passive-target access across hosts, so it skips that case."
        if self.name == "mpich" and point.case.startswith("osu"):
            return "mpich cannot run OSU binaries that were built for Open MPI."
        return None

    def with_settings(self, settings: list[str], label: str = "") -> "Peer":
        """This Weft with more NAME=VALUE settings, where NAME may leave out mtl_weft_."""
        parameters = dict(self.parameters)
        for setting in settings:
            name, _, value = (part.strip() for part in setting.partition("="))
            known = _parameter_names(self.installation, parameters[COMPONENT_PATH])
            full_name = next((each for each in (f"mtl_weft_{name}", name) if each in known), None)
            if full_name is None or not value:
                raise BenchError(f"'{setting}' is not NAME=VALUE for an MCA parameter; "
                                 "docs/parameters.md lists Weft's")
            parameters[full_name] = value
        return replace(self, name=f"{self.name} {label}".strip(),
                       parameters=tuple(parameters.items()))


@cache
def _parameter_names(installation: Installation, component_path: str) -> frozenset[str]:
    """Open MPI ignores a misspelt parameter, which would make a variant equal the default."""
    ompi_info = Path(installation.mpirun).with_name("ompi_info")
    listing = output_of(ompi_info, "--all", "--parsable", environment={
        f"OMPI_MCA_{COMPONENT_PATH}": component_path, "OMPI_MCA_mtl": "weft"})
    return frozenset(re.findall(r":param:(\w+):", listing))


def weft_peer(build: Path, name: str = "weft") -> Peer:
    component = build.resolve() / "component"
    if not (component / "mca_mtl_weft.so").exists():
        raise BenchError(f"{component} has no mca_mtl_weft.so; run make in {build} first")
    return Peer(name, Installation.of_build(build),
                ((COMPONENT_PATH, f"{component}:SYSTEM_DEFAULT"), ("mtl", "weft")))


class Rival(NamedTuple):
    """A Peer that names its installation, which the user may not have."""

    installation: str
    parameters: tuple[tuple[str, str], ...] = ()
    environment: tuple[str, ...] = ()


_STOCK = (("pml", "cm"), ("mtl", "ofi"), ("mtl_ofi_provider_include", "tcp;ofi_rxm"))
_UCX = (("pml", "ucx"), ("pml_ucx_tls", "any"), ("pml_ucx_devices", "any"))
# Open MPI 5 spends a second of every launch on byte transports that only ob1 would use.
_NO_BTLS = (("btl", "self"),)
_UCX_ENVIRONMENT = ("UCX_TLS=self,sm,tcp",)

# plots.py needs a colour for each transport, and takes a name that ends in 5 for Open MPI 5's.
RIVALS = {
    "stock": Rival("system", _STOCK),
    "ob1": Rival("system", (("pml", "ob1"), ("btl", "self,vader,tcp"))),
    "ucx": Rival("system", _UCX, _UCX_ENVIRONMENT),
    "stock5": Rival("ompi5", _STOCK + _NO_BTLS),
    "ob1-5": Rival("ompi5", (("pml", "ob1"), ("btl", "self,sm,tcp"))),
    "ucx5": Rival("ompi5", _UCX + _NO_BTLS, _UCX_ENVIRONMENT),
    FLOOR: Rival("system", (("pml", "ob1"), ("btl", "self,tcp"))),  # For all but the timed calls.
    "mpich": Rival("mpich", environment=("MPIR_CVAR_CH4_NETMOD=ofi", "FI_PROVIDER=tcp")),
}


def rival_peers(names: list[str] | None, installations: dict[str, Installation]) -> list[Peer]:
    """The named peers, or all those whose installation is known."""
    peers = []
    for name, (home, parameters, environment) in RIVALS.items():
        if home in installations and (names is None or name in names):
            peers.append(Peer(name, installations[home], parameters, environment))
        elif names is not None and name in names:
            raise BenchError(f"the peer {name} needs {PREFIX_OPTIONS[home]}")
    return peers
