#!/usr/bin/env python3
"""Checks that each folder includes only from itself and from the folders below it."""

import argparse
import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The lowest rung comes first. Folders on one rung may not include each other.
LADDERS = {
    "": "base memheap transport runtime shmem,mpi_compat tools bench,examples tests",
    "runtime": "races messages collectives job",
    "mpi_compat": "core datatype request check comm p2p,coll constructors rma io env tool,fortran",
}
HEIGHT = {posixpath.join(parent, folder): height for parent, ladder in LADDERS.items()
          for height, rung in enumerate(ladder.split()) for folder in rung.split(",")}
LAYERS = [folder for folder in HEIGHT if "/" not in folder]

# The APIs reach a transport only through its interface and the runtime.
APIS = ("shmem", "mpi_compat")
TRANSPORT_DETAIL = re.compile(r'["<]transport/(net|shm)/|\b(net|shm)::')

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


def rungs(path: str) -> list[str]:
    """The layer that a file lies in, and its folder there if that has a ladder too."""
    parts = posixpath.normpath(path).split("/")
    if parts[0] not in LAYERS:
        return [PUBLIC_HEADERS[parts[0]]] if parts[0] in PUBLIC_HEADERS else []
    return [folder for folder in (parts[0], "/".join(parts[:2])) if folder in HEIGHT]


def violations(root: Path, source: Path) -> Iterator[str]:
    own = rungs(source.as_posix())
    if own[0] in LADDERS and len(own) == 1 and source.suffix != ".in":
        yield f"{source}: lies in none of the folders of {own[0]}/"
    lines = (root / source).read_text(encoding="utf-8").splitlines()
    for number, line in enumerate(lines, start=1):
        if own[0] in APIS and (detail := TRANSPORT_DETAIL.search(line)):
            yield f"{source}:{number}: names something of transport/{detail[1] or detail[2]}/"
        if not (include := INCLUDE.match(line)):
            continue
        header = include[1]
        if header.startswith("../"):
            header = posixpath.join(source.parent, header)
        parting = next((pair for pair in zip(own, rungs(header)) if pair[0] != pair[1]), None)
        if parting and HEIGHT[parting[1]] >= HEIGHT[parting[0]]:
            yield (f"{source}:{number}: includes {include[1]}, "
                   f"but {parting[1]}/ is not below {parting[0]}/")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=Path(__file__).resolve().parents[1],
                        help="the source tree (default: this one)")
    root = parser.parse_args().root

    sources = [path.relative_to(root) for folder in LAYERS
               for path in sorted((root / folder).rglob("*")) if path.suffix in SOURCE_SUFFIXES]
    if not sources:
        sys.exit(f"{root} holds no C or C++ source in any layer.")
    found = [violation for source in sources for violation in violations(root, source)]
    if found:
        sys.exit("\n".join([*found, "Move what both need into a lower folder."]))
    print(f"{len(sources)} files keep to their layers.")


if __name__ == "__main__":
    main()
