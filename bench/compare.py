#!/usr/bin/env python3
"""Runs oshbench with Farside and with its peers, and compares them in Markdown, CSV and plots.

A machine's speed drifts, so the contenders take turns in short rounds, and each ratio is the median
of the ratios within a round: Farside's time / the other's. OpenSHMEM on one node also sets
Farside's inline build against bare loads and stores. Peers hang in the rows that poll a flag, so
those are set against Farside's own wait_until. The targets are for the packaged peers on 2 PEs,
but those of the collectives over TCP hold on any number.
"""

import argparse
import os
import shlex
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from comparison import tables
from comparison.contenders import BENCH, Bare, Contender, OwnWait, Peer, is_polling, without_size
from comparison.contests import (BARE_TARGETS, CROWDED_BARRIER, LAUNCH, MPI, MPI_ON_TCP, ON_NODE,
                                 ON_TCP, TARGET_PES, WAITING_ROW, Contest, Install)
from comparison.ratios import Match

SWEEP_SIZES = "8:4m"


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW",
                        help=f"as oshbench names them, or {CROWDED_BARRIER} or {LAUNCH}; "
                        "default: the headline rows")
    parser.add_argument("--sizes", help="as in 8,4k,1m or 8:256m, for rows named without a size; "
                        "above 64m, Open MPI needs a larger SHMEM_SYMMETRIC_HEAP_SIZE")
    parser.add_argument("--sweep", action="store_true",
                        help=f"default to the main rows that have sizes, at {SWEEP_SIZES}")
    parser.add_argument("--farside", type=Path, default=BENCH.parent / "build" / "bin",
                        metavar="BIN", help="the folder of its programs; default: build/bin")
    parser.add_argument("--peer", nargs=3, action="append", metavar=("NAME", "WRAPPER", "LAUNCHER"),
                        help="its C compiler and its launcher, each a command as a shell would "
                        "split it; may be repeated; default: the packaged peers")
    parser.add_argument("--conda", type=Path, default=BENCH.parent / "build-peers", metavar="DIR",
                        help="where conda-forge's peers are, in environments named openmpi and "
                        "mpich; those that are not there are left out; default: build-peers")
    apis = parser.add_mutually_exclusive_group()
    apis.add_argument("--shmem", action="store_true", help="run only oshbench")
    apis.add_argument("--mpi", action="store_true",
                      help="run oshbench-mpi, against the best peer in each row")
    parser.add_argument("--tcp", action="store_true",
                        help="run over UCX's TCP on loopback: both APIs, unless one, a ROW or a "
                        "--peer is named; a launcher that --peer names must bring its own options "
                        "for TCP")
    parser.add_argument("--rounds", type=int,
                        help=f"default: {ON_NODE.rounds}, or {ON_TCP.rounds} with --tcp")
    parser.add_argument("--pes", type=int, default=TARGET_PES, help="default: %(default)s")
    parser.add_argument("--quick", action="store_true", help="take samples too short to trust")
    parser.add_argument("--output", type=Path, metavar="DIR", help="write CSV and plots there")
    parser.add_argument("--plot-format", choices=["svg", "png"], default="svg")
    arguments = parser.parse_intermixed_args(words)

    if arguments.pes < 1 or (arguments.rounds is not None and arguments.rounds < 1):
        parser.error("--rounds and --pes must be at least 1")
    if arguments.mpi and {CROWDED_BARRIER, LAUNCH} & {*arguments.rows}:
        parser.error(f"{CROWDED_BARRIER} and {LAUNCH} are not rows of --mpi")
    if arguments.sweep:
        arguments.sizes = arguments.sizes or SWEEP_SIZES
    return arguments


def chosen_contests(arguments: argparse.Namespace) -> list[Contest]:
    if not arguments.tcp:
        return [MPI if arguments.mpi else ON_NODE]
    if arguments.mpi:
        return [MPI_ON_TCP]
    # A row's name and a peer's wrapper belong to one API.
    if arguments.shmem or arguments.rows or arguments.peer:
        return [ON_TCP]
    return [ON_TCP, MPI_ON_TCP]


def with_defaults(arguments: argparse.Namespace, contest: Contest) -> argparse.Namespace:
    """The arguments for one contest, which decides whatever the command line left open."""
    rows = arguments.rows
    if arguments.sweep:
        rows = rows or contest.sweep_rows
    elif not rows:
        rows = [without_size(row) if arguments.sizes else row for row in contest.headline_rows]
    if any(map(is_polling, rows)):
        rows = [*rows, WAITING_ROW]
    chosen = {"contest": contest, "rows": rows, "rounds": arguments.rounds or contest.rounds}
    return argparse.Namespace(**vars(arguments) | chosen)


def arrange_matches(arguments: argparse.Namespace, scratch: Path) -> list[Match]:
    contest = arguments.contest
    wrapper = str(arguments.farside.absolute() / contest.wrapper)
    program, *options = shlex.split(contest.launcher)
    launcher = [str(arguments.farside.absolute() / program), *options]
    targets = contest.targets_on(arguments.pes)
    named = [Install(*each) for each in arguments.peer or []]
    packaged = [found for each in contest.peers if (found := each.locate(arguments.conda))]

    ours = Contender("Farside", [wrapper], launcher, scratch / "plain")
    peers: list[Contender] = [
        Peer(each.name, shlex.split(each.wrapper), shlex.split(each.launcher),
             scratch / f"peer{number}", spared_rows=each.spared_rows)
        for number, each in enumerate(named or packaged)]
    matches = [Match(ours, peers, targets)]
    if contest is ON_NODE:
        inline = Contender("Farside inline", [wrapper, "-DFARSIDE_INLINE"], launcher,
                           scratch / "inline")
        bare = Bare("bare", shlex.split(os.environ.get("CC", "cc")), [], scratch / "bare")
        matches.append(Match(inline, [bare], BARE_TARGETS if arguments.pes == TARGET_PES else {}))
    if any(map(is_polling, arguments.rows)):
        matches.append(Match(ours, [OwnWait(ours)], targets))
    return matches


def contenders_in(matches: list[Match]) -> list[Contender]:
    return list(dict.fromkeys(each for match in matches for each in (match.ours, *match.rivals)))


def run_rounds(arguments: argparse.Namespace, contenders: list[Contender]) -> None:
    options = ["--quick"] if arguments.quick else []
    if arguments.sizes:
        options += ["--sizes", arguments.sizes]
    with ThreadPoolExecutor() as pool:
        builds = [pool.submit(each.build, arguments.contest.sources, arguments.rows)
                  for each in contenders]
    for build in builds:
        build.result()
    for number in range(1, arguments.rounds + 1):
        print(f"round {number} of {arguments.rounds}", file=sys.stderr)
        # The order alternates, so that going first favours nobody.
        for contender in contenders if number % 2 else reversed(contenders):
            contender.run_round(arguments.pes, options, arguments.rows)


def print_tables(arguments: argparse.Namespace, matches: list[Match]) -> None:
    print(f"{arguments.contest.title}. Nanoseconds for one operation; {arguments.pes} PEs on "
          f"{len(os.sched_getaffinity(0))} cores; medians of {arguments.rounds} rounds.")
    with_peers, *others = matches
    builds = dict.fromkeys(match.ours for match in matches)
    tables.print_match(with_peers, [*builds, *with_peers.rivals], list(with_peers.ours.times))
    for match in others:
        tables.print_match(match, contenders_in([match]), [ratio.case for ratio in match.ratios()])
    if not arguments.tcp:
        tables.print_yardsticks(contenders_in([with_peers]))
    tables.print_skipped(contenders_in(matches))


def prepare_output(folder: Path) -> None:
    """Fails now, and not after all the rounds."""
    if not find_spec("matplotlib"):
        sys.exit(f"compare.py: --output needs matplotlib, which {sys.executable} lacks.\n"
                 "  Debian's python3-matplotlib serves /usr/bin/python3.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        sys.exit(f"compare.py: cannot make the folder {folder}: {error.strerror}.")


def write_files(arguments: argparse.Namespace, matches: list[Match]) -> None:
    from comparison import plots  # Only here, so that the tables need no matplotlib.

    stem = arguments.output / f"{arguments.contest.name}-{'sweep' if arguments.sweep else 'ratios'}"
    tables.write_csv(matches, stem.with_suffix(".csv"))
    picture = stem.with_suffix(f".{arguments.plot_format}")
    if arguments.sweep:
        plots.plot_sweeps(contenders_in(matches), picture)
    elif with_ratios := [match for match in matches if match.ratios()]:
        plots.plot_ratios(with_ratios, picture)


def compare(arguments: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        matches = arrange_matches(arguments, Path(scratch))
        run_rounds(arguments, contenders_in(matches))
    print_tables(arguments, matches)
    if arguments.output:
        write_files(arguments, matches)


def main() -> None:
    arguments = parse_arguments(sys.argv[1:])
    if arguments.output:
        prepare_output(arguments.output)
    for number, contest in enumerate(chosen_contests(arguments)):
        if number:
            print()
        compare(with_defaults(arguments, contest))


if __name__ == "__main__":
    main()
