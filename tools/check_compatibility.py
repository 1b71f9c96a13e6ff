#!/usr/bin/env python3
"""Compares what a build offers to programs with the list of what has been promised."""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

HEADERS = ("mpi.h", "pshmemx.h")
LIBRARIES = ("libfarside.so", "libmpi_abi.so", "libmpi_fortran.so", "libfarside-fortran.so")
# These rightly differ from one release to the next.
CHANGING = re.compile(r"VENDOR_STRING")
# A build that hides nothing also exports the C++ names. Fortran's modules call the exceptions.
INTERNAL = re.compile(r"_Z|farside_(?!f08_|mpi_)")


def output_of(*command: str | Path, text: str = "") -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def preprocessed(prefix: Path, *options: str) -> str:
    return output_of("cc", "-std=c99", "-E", "-P", "-DFARSIDE_SHORT_NAMES",
                     "-DFARSIDE_VENDOR_NAMES", f"-I{prefix}/include", *options, "-",
                     text="".join(f"#include <{name}>\n" for name in HEADERS))


def signatures(prefix: Path) -> dict[str, str]:
    """Each declared function's types, without the names of its parameters."""
    source = re.sub(r"__attribute__\(\(.*?\)\)+ |__extension__ |extern ", "", preprocessed(prefix))
    found = {}
    for result, name, parameters in re.findall(r"^([\w ]+?[ *]+)(\w+)\((.*)\);$", source, re.M):
        types = re.sub(r"(?<=[ *])\w+(?=$|,|\[)", "", parameters)
        found[name] = re.sub(r" (?=\W)|(?<=\W) ", "", f"{result}({types})")
    return found


def symbols(prefix: Path) -> Iterator[str]:
    """A routine and its profiling twin make one line, which begins with the twin's letter."""
    types = signatures(prefix)
    for library in LIBRARIES:
        path = prefix / "lib" / library
        yield from (f"soname {name}" for name in re.findall(r"SONAME +(\S+)",
                                                            output_of("objdump", "-p", path)))
        exported = set(re.findall(r"^(\w+(?:@@FARSIDE_1)?) [TW]",
                                  output_of("nm", "-DP", "--defined-only", path), re.M))
        for symbol in (name for name in exported if not INTERNAL.match(name)):
            if symbol[0] in "pP" and symbol[1:] in exported:
                continue
            twin = "".join(f"[{letter}]" for letter in "pP" if letter + symbol in exported)
            yield f"symbol {twin}{symbol} {types.get(symbol.partition('@')[0], '')}".rstrip()


def constants(prefix: Path) -> Iterator[str]:
    definitions = preprocessed(prefix, "-dM")
    macros = re.findall(r"^#define (_?SHMEMX?_\w+|MPI_\w+) (.*)", definitions, re.M)
    yield from (f"constant {name}" + ("" if CHANGING.search(name) else f" {value}")
                for name, value in macros)


def settings(table: Path) -> Iterator[str]:
    rows = re.findall(r'^SETTING\((\w+),\s*\w+,\s*"[^"]*",\s*"([^"]*)"', table.read_text(), re.M)
    for name, variables in rows:
        yield f"setting {name}"
        yield from (f"setting {name} {variable}" for variable in variables.split())


def options(prefix: Path) -> Iterator[str]:
    for names in re.findall(r"^  (-[^\s\[]+)", output_of(prefix / "bin/oshrun", "--help"), re.M):
        yield from (f"option oshrun {name}" for name in names.split(","))


def main() -> None:
    root = Path(__file__).resolve().parents[1]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="a build folder")
    parser.add_argument("--list", type=Path, default=root / "tests/compatibility/promised.txt")
    parser.add_argument("--add", action="store_true", help="promise all that is new, too")
    chosen = parser.parse_args()

    offered = {*symbols(chosen.prefix), *constants(chosen.prefix), *options(chosen.prefix),
               *settings(root / "base" / "settings.def")}
    promised = set(chosen.list.read_text().splitlines())
    if broken := sorted(promised - offered):
        sys.exit("\n".join(["These are removed or changed, so programs would break:", *broken]))
    if chosen.add:
        chosen.list.write_text("".join(f"{line}\n" for line in sorted(offered)))
    elif new := sorted(offered - promised):
        sys.exit("\n".join(["These are new. If they are to stay for ever, run this with --add:",
                            *new]))
    print(f"All {len(offered)} promises are kept.")


if __name__ == "__main__":
    main()
