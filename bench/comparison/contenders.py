"""Builds the benchmark with one install, runs it, and keeps its times."""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from .contests import BARE_ROWS, CROWD_PES, CROWDED_BARRIER, LAUNCH, POLLING_ROWS, WAITING_ROW

BENCH = Path(__file__).resolve().parents[1]
TIME_LIMIT_SECONDS = 600


@dataclass(frozen=True)
class Case:
    """A row at one size, on one kind of memory."""
    name: str
    row: str = field(default="", compare=False)
    size: int = field(default=0, compare=False)
    memory: str = field(default="", compare=False)


def without_memory(name: str) -> str:
    return name.partition(".")[0]


def without_size(name: str) -> str:
    return re.sub(r"_\d[\dkmgKMG,:]*(?=\.|$)", "", name)


def is_polling(name: str) -> bool:
    return without_memory(name) in POLLING_ROWS


def run(command: list[str], **environment: str) -> None:
    """Ends the comparison, with the reason, if the command fails."""
    try:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sys.stderr,
                                   env={"UCX_NET_DEVICES": "lo", **os.environ, **environment},
                                   stderr=subprocess.PIPE, text=True, errors="replace")
    except OSError as error:
        sys.exit(f"compare.py: cannot run {command[0]}: {error.strerror}.\n"
                 "  tools/test builds Farside. Debian's peers are in openmpi-bin, libopenmpi-dev, "
                 "mpich and libmpich-dev. Name other installs with --farside and --peer.")
    with process:
        try:
            # Waiting on a pipe sees the end at once. A plain wait with a limit would poll.
            _, errors = process.communicate(timeout=TIME_LIMIT_SECONDS)
        except subprocess.TimeoutExpired:
            process.terminate()  # A launcher that is killed outright cannot end its PEs.
            sys.exit(f"compare.py: no end after {TIME_LIMIT_SECONDS} s: {shlex.join(command)}")
    if process.returncode != 0:
        sys.exit(f"{errors}compare.py: status {process.returncode} from: {shlex.join(command)}")


@dataclass(eq=False)
class Contender:
    name: str
    wrapper: list[str]
    launcher: list[str]
    folder: Path
    times: dict[Case, list[float]] = field(default_factory=dict)  # Nanoseconds, by round.
    skipped: dict[str, str] = field(default_factory=dict)  # The reason, by name.

    def times_of(self, case: Case) -> list[float]:
        return self.times.get(case, [])

    def build(self, sources: str, rows: list[str]) -> None:
        self.folder.mkdir()
        programs = {"bench": sorted([*BENCH.glob("common/*.c"), *BENCH.glob(f"{sources}/*.c")])}
        if LAUNCH in rows:
            programs["launch"] = [BENCH / "launch.c"]
        for program, files in programs.items():
            run([*self.wrapper, "-O2", "-pthread", *map(str, files),
                 "-o", str(self.folder / program)])

    def launch(self, pes: int, program: str, *arguments: str) -> None:
        run([*self.launcher, "-n", str(pes), str(self.folder / program), *arguments])

    def measure(self, pes: int, arguments: list[str]) -> dict[Case, float]:
        # Through a file, since a library may write to standard output too.
        output = self.folder / "results.json"
        output.unlink(missing_ok=True)
        self.launch(pes, "bench", "--format", "json", "--output", str(output), *arguments)
        report = json.loads(output.read_text(encoding="utf-8"))
        if report["pes"] != pes:
            sys.exit(f"compare.py: {self.name} ran {report['pes']} PEs, not {pes}. "
                     "Are its wrapper and its launcher from the same install?")
        results = report["results"]
        self.skipped |= {each["name"]: each["reason"] for each in results if "reason" in each}
        return {Case(each["name"], each["row"], each["bytes"], each["memory"]): each["median_ns"]
                for each in results if each["status"] == "ok"}

    def run_round(self, pes: int, options: list[str], rows: list[str]) -> None:
        ordinary = [row for row in rows if row not in (CROWDED_BARRIER, LAUNCH)]
        medians = self.measure(pes, [*options, *ordinary]) if ordinary else {}
        if CROWDED_BARRIER in rows:
            crowded = self.measure(CROWD_PES, [*options, "barrier_all"])
            medians[Case(CROWDED_BARRIER)] = crowded[Case("barrier_all")]
        if LAUNCH in rows:
            start = time.perf_counter_ns()
            self.launch(pes, "launch")
            medians[Case(LAUNCH)] = time.perf_counter_ns() - start
        for case, nanoseconds in medians.items():
            self.times.setdefault(case, []).append(nanoseconds)


@dataclass(eq=False)
class Peer(Contender):
    """Another library. It is spared the rows in which it may hang, and any that are named."""
    spared_rows: tuple[str, ...] = ()

    def run_round(self, pes: int, options: list[str], rows: list[str]) -> None:
        super().run_round(pes, options, [
            row for row in rows
            if not is_polling(row) and without_size(row) not in self.spared_rows])


class OwnWait(Contender):
    """The rival in the polling rows: what `ours` took with wait_until, in the same run."""

    def __init__(self, ours: Contender) -> None:
        super().__init__(f"its {WAITING_ROW}", [], [], ours.folder)
        self.ours = ours

    def times_of(self, case: Case) -> list[float]:
        return self.ours.times_of(Case(WAITING_ROW)) if is_polling(case.name) else []

    def build(self, sources: str, rows: list[str]) -> None:
        pass

    def run_round(self, pes: int, options: list[str], rows: list[str]) -> None:
        pass


class Bare(Contender):
    """It forks its own processes, has few rows, and its one mapping stands for any memory."""

    def times_of(self, case: Case) -> list[float]:
        return super().times_of(Case(without_memory(case.name)))

    def build(self, sources: str, rows: list[str]) -> None:
        super().build("bare", [])

    def launch(self, pes: int, program: str, *arguments: str) -> None:
        run([str(self.folder / program), *arguments], BARE_PES=str(pes))

    def run_round(self, pes: int, options: list[str], rows: list[str]) -> None:
        offered = {*BARE_ROWS, CROWDED_BARRIER}
        super().run_round(pes, options, [row for row in map(without_memory, rows)
                                         if without_size(row) in offered])
