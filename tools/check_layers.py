#!/usr/bin/env python3
"""Checks that each folder includes only from itself and from the folders below it."""

import argparse
import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Folders of equal height may not include each other.
HEIGHT = {
    "base": 0,
    "memheap": 1,
    "transport": 2,
    "runtime": 3,
    "shmem": 4,
    "mpi_compat": 4,
    "tools": 5,
    "bench": 6,
    "examples": 6,
    "tests": 7,
}

# These are included without the name of the folder that owns them.
PUBLIC_HEADERS = {
    "shmem.h": "shmem",
    "shmemx.h": "shmem",
    "pshmem.h": "shmem",
    "pshmemx.h": "shmem",
    "farside": "shmem",
    "mpp": "shmem",
    "mpi.h": "mpi_compat",
}

SOURCE_SUFFIXES = {".c", ".cpp", ".h", ".hpp", ".def", ".inc", ".in"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def owner(header: str, includer: Path) -> str | None:
    """The folder that a header belongs to, or None for another project's."""
    if header.startswith("../"):
        header = posixpath.join(includer.parent, header)
    first = posixpath.normpath(header).split("/")[0]
    return first if first in HEIGHT else PUBLIC_HEADERS.get(first)


def violations(root: Path, source: Path) -> Iterator[str]:
    folder = source.parts[0]
    lines = (root / source).read_text(encoding="utf-8").splitlines()
    for number, line in enumerate(lines, start=1):
        include = INCLUDE.match(line)
        if not include:
            continue
        other = owner(include[1], source)
        if other and other != folder and HEIGHT[other] >= HEIGHT[folder]:
            yield f"{source}:{number}: includes {include[1]}, but {other}/ is not below {folder}/"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=Path(__file__).resolve().parents[1],
                        help="the source tree (default: this one)")
    root = parser.parse_args().root

    sources = [path.relative_to(root) for folder in HEIGHT
               for path in sorted((root / folder).rglob("*")) if path.suffix in SOURCE_SUFFIXES]
    if not sources:
        sys.exit(f"{root} holds no C or C++ source in any layer.")
    found = [violation for source in sources for violation in violations(root, source)]
    if found:
        sys.exit("\n".join([*found, "Move what both need into a lower folder."]))
    print(f"{len(sources)} files keep to their layers.")


if __name__ == "__main__":
    main()
