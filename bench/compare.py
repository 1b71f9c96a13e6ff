#!/usr/bin/env python3
"""Runs oshbench or mpibench with several installs, and prints Markdown tables that compare them.

A machine's speed drifts, so the installs take turns in short rounds, and each ratio is the median
of the ratios within a round. With no --install, it compares build/ with Debian's packages.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

BENCH = Path(__file__).resolve().parent
BUILD_BIN = BENCH.parent / "build" / "bin"
CROWD_PES = 8
TIME_LIMIT_SECONDS = 120

OPEN_MPI_OPTIONS = ("--allow-run-as-root --oversubscribe "
                    "--mca oob_tcp_if_include lo --mca btl_tcp_if_include lo")
# Open MPI 4.1.4's OpenSHMEM crashes at exit with its memory patcher.
OPEN_MPI_OSHRUN = f"/usr/bin/oshrun {OPEN_MPI_OPTIONS} --mca memory ^patcher"
UCX_ON_TCP = "-x UCX_TLS=tcp,self -x UCX_NET_DEVICES=lo"
OURS = shlex.quote(str(BUILD_BIN))


@dataclass(frozen=True)
class Contest:
    benchmark: str
    installs: list[tuple[str, str, str]]  # The default name, wrapper and launcher of each.
    rounds: int = 7
    with_crowd_and_launch: bool = False


ON_NODE = Contest("oshbench", [
    ("Farside", f"{OURS}/oshcc", f"{OURS}/oshrun"),
    ("Open MPI", "/usr/bin/oshcc", OPEN_MPI_OSHRUN)], with_crowd_and_launch=True)
ON_TCP = Contest("oshbench", [
    ("Farside", f"{OURS}/oshcc", f"{OURS}/oshrun --transport ucx {UCX_ON_TCP}"),
    ("Open MPI", "/usr/bin/oshcc",
     f"{OPEN_MPI_OSHRUN} {UCX_ON_TCP} --mca pml ob1 --mca btl tcp,self")], rounds=5)
MPI = Contest("mpibench", [
    ("Farside", f"{OURS}/mpicc", f"{OURS}/mpiexec"),
    ("Open MPI", "/usr/bin/mpicc.openmpi", f"/usr/bin/mpiexec.openmpi {OPEN_MPI_OPTIONS}"),
    ("MPICH", "/usr/bin/mpicc.mpich", "/usr/bin/mpiexec.hydra -bind-to core -iface lo")])


@dataclass
class Install:
    name: str
    wrapper: list[str]
    launcher: list[str]
    times: dict[str, list[float]] = field(default_factory=dict)  # By row: nanoseconds, by round.


def run(command: list[str]) -> str:
    """Returns the command's output, or ends the comparison with the reason that it failed."""
    try:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                   text=True, env={"UCX_NET_DEVICES": "lo", **os.environ})
    except OSError as error:
        sys.exit(f"compare.py: cannot run {command[0]}: {error.strerror}.\n"
                 "  tools/test builds Farside. Debian's peers are in openmpi-bin, libopenmpi-dev, "
                 "mpich and libmpich-dev. Name other installs with --install.")
    with process:
        try:
            output, _ = process.communicate(timeout=TIME_LIMIT_SECONDS)
        except subprocess.TimeoutExpired:
            process.terminate()  # A launcher that is killed outright cannot end its PEs.
            sys.exit(f"compare.py: no end after {TIME_LIMIT_SECONDS} s: {shlex.join(command)}")
    if process.returncode != 0:
        sys.exit(f"{output}compare.py: status {process.returncode} from: {shlex.join(command)}")
    return output


def build(contest: Contest, install: Install, folder: Path) -> None:
    folder.mkdir()
    programs = {contest.benchmark: sorted([*BENCH.glob("common/*.c"),
                                           *BENCH.glob(f"{contest.benchmark}/*.c")])}
    if contest.with_crowd_and_launch:
        programs["launch"] = [BENCH / "launch.c"]
    for program, sources in programs.items():
        run([*install.wrapper, "-O2", *map(str, sources), "-o", str(folder / program)])


def run_round(contest: Contest, install: Install, folder: Path, pes: int,
              options: list[str]) -> None:
    def job(size: int, program: str, *arguments: str) -> str:
        return run([*install.launcher, "-n", str(size), str(folder / program), *arguments])

    times = parse_medians(job(pes, contest.benchmark, *options))
    if contest.with_crowd_and_launch:
        crowded = parse_medians(job(CROWD_PES, contest.benchmark, *options, "barrier_all"))
        times[f"barrier_all, {CROWD_PES} PEs"] = crowded["barrier_all"]
        start = time.perf_counter_ns()
        job(pes, "launch")
        times["launch to exit"] = time.perf_counter_ns() - start

    for row, nanoseconds in times.items():
        install.times.setdefault(row, []).append(nanoseconds)


def parse_medians(output: str) -> dict[str, float]:
    """Picks the rows out from among its comments and a library's own messages."""
    lines = (line.split() for line in output.splitlines())
    return {words[0]: float(words[1]) for words in lines
            if len(words) == 4 and all(word.replace(".", "", 1).isdigit() for word in words[1:])}


def median_time(times: list[float]) -> str:
    median = statistics.median(times)
    return f"{median:,.1f}" if median < 100 else f"{median:,.0f}"


def paired_ratio(times: list[float], others: list[float]) -> str:
    return f"{statistics.median(a / b for a, b in zip(times, others, strict=True)):.3f}"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    print()
    for cells in [header, ["---"] + ["--:"] * (len(header) - 1), *rows]:
        print(f"| {' | '.join(cells)} |")


def print_between_installs(installs: list[Install]) -> None:
    first, *others = installs
    print_table(
        ["Row", *(each.name for each in installs),
         *(f"{first.name} / {other.name}" for other in others)],
        [[row, *(median_time(each.times[row]) for each in installs),
          *(paired_ratio(times, other.times[row]) for other in others)]
         for row, times in first.times.items()])


def print_against_best_peer(installs: list[Install]) -> None:
    """The last column is the first install's speed, as a share of the row's fastest peer's."""
    first, *peers = installs
    print_table(
        ["Row", *(each.name for each in installs), f"best peer / {first.name}"],
        [[row, *(median_time(each.times[row]) for each in installs),
          paired_ratio(min((peer.times[row] for peer in peers), key=statistics.median), times)]
         for row, times in first.times.items()])


def print_within_installs(installs: list[Install]) -> None:
    on_both = [row.removesuffix(".global") for row in installs[0].times if row.endswith(".global")]
    pairs = [(f"globals / heap, {row}", f"{row}.global", f"{row}.heap") for row in on_both]
    pairs += [(f"put / memcpy, {memory}", f"put_1m.{memory}", f"memcpy_1m.{memory}")
              for memory in ("heap", "global")]
    print_table(
        ["Ratio", *(each.name for each in installs)],
        [[title, *(paired_ratio(each.times[row], each.times[yardstick]) for each in installs)]
         for title, row, yardstick in pairs])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--install", nargs=3, action="append",
                        metavar=("NAME", "WRAPPER", "LAUNCHER"),
                        help="the C compiler and the launcher, each a command as a shell would "
                        "split it; the first install is compared with each of the others")
    contests = parser.add_mutually_exclusive_group()
    contests.add_argument("--mpi", dest="contest", action="store_const", const=MPI,
                          help="run mpibench, by default against Open MPI and MPICH")
    contests.add_argument("--tcp", dest="contest", action="store_const", const=ON_TCP,
                          help="run oshbench over UCX's TCP on loopback; a launcher that --install "
                          "names must bring its own options for that")
    parser.set_defaults(contest=ON_NODE)
    parser.add_argument("--rounds", type=int,
                        help=f"default: {ON_NODE.rounds}, or {ON_TCP.rounds} with --tcp")
    parser.add_argument("--pes", type=int, default=2, help="default: %(default)s")
    parser.add_argument("--quick", action="store_true", help="take samples too short to trust")
    arguments = parser.parse_args()
    if arguments.rounds is None:
        arguments.rounds = arguments.contest.rounds
    if arguments.rounds < 1 or arguments.pes < 1:
        parser.error("--rounds and --pes must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    contest = arguments.contest
    options = ["--quick"] if arguments.quick else []
    installs = [Install(name, shlex.split(wrapper), shlex.split(launcher))
                for name, wrapper, launcher in arguments.install or contest.installs]

    with tempfile.TemporaryDirectory() as scratch:
        turns = [(install, Path(scratch, str(index))) for index, install in enumerate(installs)]
        for install, folder in turns:
            build(contest, install, folder)
        for number in range(1, arguments.rounds + 1):
            print(f"round {number} of {arguments.rounds}", file=sys.stderr)
            for install, folder in turns:
                run_round(contest, install, folder, arguments.pes, options)
            turns.reverse()  # So that going first favours nobody.

    print(f"Nanoseconds for one operation; {arguments.pes} PEs on "
          f"{len(os.sched_getaffinity(0))} cores; medians of {arguments.rounds} rounds.")
    if contest is MPI and len(installs) > 1:
        print_against_best_peer(installs)
    else:
        print_between_installs(installs)
    if contest is ON_NODE:
        print_within_installs(installs)


if __name__ == "__main__":
    main()
