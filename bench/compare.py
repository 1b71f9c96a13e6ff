#!/usr/bin/env python3
"""Runs oshbench with several OpenSHMEM installs, and prints Markdown tables that compare them.

A machine's speed drifts, so the installs take turns in short rounds, and each ratio is the median
of the ratios within a round. With no --install, it compares build/ with Debian's Open MPI.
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
PROGRAMS = {"oshbench": sorted(BENCH.glob("oshbench/*.c")), "launch": [BENCH / "launch.c"]}
CROWD_PES = 8
TIME_LIMIT_SECONDS = 120

# Open MPI 4.1.4 crashes at exit with its memory patcher. The rest keeps it on loopback.
OPEN_MPI_LAUNCHER = ("/usr/bin/oshrun --allow-run-as-root --oversubscribe --mca memory ^patcher "
                     "--mca oob_tcp_if_include lo --mca btl_tcp_if_include lo")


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
                 "  tools/test builds Farside, and Debian's Open MPI is in openmpi-bin and "
                 "libopenmpi-dev. Name other installs with --install.")
    with process:
        try:
            output, _ = process.communicate(timeout=TIME_LIMIT_SECONDS)
        except subprocess.TimeoutExpired:
            process.terminate()  # A launcher that is killed outright cannot end its PEs.
            sys.exit(f"compare.py: no end after {TIME_LIMIT_SECONDS} s: {shlex.join(command)}")
    if process.returncode != 0:
        sys.exit(f"{output}compare.py: status {process.returncode} from: {shlex.join(command)}")
    return output


def build(install: Install, folder: Path) -> None:
    folder.mkdir()
    for program, sources in PROGRAMS.items():
        run([*install.wrapper, "-O2", *map(str, sources), "-o", str(folder / program)])


def run_round(install: Install, folder: Path, pes: int, options: list[str]) -> None:
    def job(size: int, program: str, *arguments: str) -> str:
        return run([*install.launcher, "-n", str(size), str(folder / program), *arguments])

    times = parse_medians(job(pes, "oshbench", *options))
    crowded = parse_medians(job(CROWD_PES, "oshbench", *options, "barrier_all"))
    times[f"barrier_all, {CROWD_PES} PEs"] = crowded["barrier_all"]
    start = time.perf_counter_ns()
    job(pes, "launch")
    times["launch to exit"] = time.perf_counter_ns() - start

    for row, nanoseconds in times.items():
        install.times.setdefault(row, []).append(nanoseconds)


def parse_medians(output: str) -> dict[str, float]:
    """Picks oshbench's rows out from among its comments and a library's own messages."""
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
    parser.add_argument("--rounds", type=int, default=7, help="default: %(default)s")
    parser.add_argument("--pes", type=int, default=2, help="default: %(default)s")
    parser.add_argument("--quick", action="store_true", help="take samples too short to trust")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or arguments.pes < 1:
        parser.error("--rounds and --pes must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    installs = [Install(name, shlex.split(wrapper), shlex.split(launcher))
                for name, wrapper, launcher in arguments.install or []]
    installs = installs or [
        Install("Farside", [str(BUILD_BIN / "oshcc")], [str(BUILD_BIN / "oshrun")]),
        Install("Open MPI", ["/usr/bin/oshcc"], OPEN_MPI_LAUNCHER.split())]

    with tempfile.TemporaryDirectory() as scratch:
        turns = [(install, Path(scratch, str(index))) for index, install in enumerate(installs)]
        for install, folder in turns:
            build(install, folder)
        for number in range(1, arguments.rounds + 1):
            print(f"round {number} of {arguments.rounds}", file=sys.stderr)
            for install, folder in turns:
                run_round(install, folder, arguments.pes, ["--quick"] if arguments.quick else [])
            turns.reverse()  # So that going first favours nobody.

    print(f"Nanoseconds for one operation; {arguments.pes} PEs on "
          f"{len(os.sched_getaffinity(0))} cores; medians of {arguments.rounds} rounds.")
    print_between_installs(installs)
    print_within_installs(installs)


if __name__ == "__main__":
    main()
