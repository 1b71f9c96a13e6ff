"""Generates the OpenSHMEM bindings from their tables."""

import argparse
from pathlib import Path
from typing import List, Mapping

import entries
import fortran
import headers
import inlines
from table import Family, Table


def write(path: Path, text: str) -> None:
    """Leaves an unchanged file alone, so that nothing is rebuilt."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def write_headers(templates: Path, folder: Path, parts: Mapping[str, str]) -> None:
    for template in templates.iterdir():
        text = template.read_text()
        for name, part in parts.items():
            text = text.replace(f"@{name}@", part)
        name = template.name.removesuffix(".in")
        write(folder / name, text)
        if "shmem" in name:
            forwarding = f'#include "../{name}"\n'
            write(folder / "mpp" / name, forwarding if name.endswith(".h") else text)


def write_sources(families: List[Family], folder: Path) -> None:
    functions = [function for family in families for function in family.functions]
    write(folder / "entries.cpp", entries.entries(families))
    write(folder / "public_names.txt", "".join(f"{f.name}\n" for f in functions))
    write(folder / "hiding.map", entries.export_list(functions, hides_the_rest=True))
    write(folder / "open.map", entries.export_list(functions, hides_the_rest=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layer", type=Path, required=True, help="the shmem folder")
    parser.add_argument("--headers", type=Path, required=True, help="where headers go")
    parser.add_argument("--sources", type=Path, required=True, help="where sources go")
    parser.add_argument("--version", required=True)
    options = parser.parse_args()

    c_table = Table(options.layer / "api" / "c.ini")
    c_api = list(c_table.families())
    fortran_api = list(fortran.families(Table(options.layer / "api" / "fortran.ini"), c_table))
    templates = options.layer / "include"
    write_headers(templates, options.headers, {
        "VERSION": options.version,
        "PROTOTYPES": headers.prototypes(c_api),
        "TWINS": headers.prototypes(c_api, prefix="p"),
        "INLINES": inlines.definitions(c_api),
        "OVERLOADS": headers.overloads(c_api),
        "GENERICS": headers.generics(c_api),
        "FORTRAN_CONSTANTS": fortran.constants((templates / "shmem.h.in").read_text()),
    })
    write_sources(c_api + fortran_api, options.sources)


if __name__ == "__main__":
    main()
