"""Generates the OpenSHMEM bindings from their tables."""

import argparse
from pathlib import Path
from typing import Dict, List, Mapping

import entries
import headers
from table import Family, Table


def write(path: Path, text: str) -> Path:
    """Leaves an unchanged file alone, so that nothing is rebuilt."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text() != text:
        path.write_text(text)
    return path


def write_headers(templates: Path, folder: Path, parts: Mapping[str, str]) -> None:
    for template in templates.iterdir():
        text = template.read_text()
        for name, part in parts.items():
            text = text.replace(f"@{name}@", part)
        name = template.name.removesuffix(".in")
        write(folder / name, text)
        write(folder / "mpp" / name, f'#include "../{name}"\n' if name.endswith(".h") else text)


def cmake_list(variable: str, paths: List[Path]) -> str:
    return f"set({variable}\n" + "".join(f"  [=[{path}]=]\n" for path in paths) + ")\n"


def write_sources(families: List[Family], folder: Path) -> None:
    topics: Dict[str, List[Family]] = {}
    for family in families:
        topics.setdefault(family.keys["topic"], []).append(family)
    functions = [function for family in families for function in family.functions]

    entry_files = [write(folder / f"{topic}_entries.cpp", entries.entries(topic, members))
                   for topic, members in topics.items()]
    forwarders = [write(folder / "forwarders" / f"{f.name}.c",
                        entries.forwarder(f, "shmem/api/forwarder.h")) for f in functions]
    write(folder / "hiding.map", entries.export_list(functions, hides_the_rest=True))
    write(folder / "open.map", entries.export_list(functions, hides_the_rest=False))
    write(folder / "sources.cmake",
          cmake_list("entry_sources", entry_files) + cmake_list("forwarder_sources", forwarders))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layer", type=Path, required=True, help="the shmem folder")
    parser.add_argument("--headers", type=Path, required=True, help="where headers go")
    parser.add_argument("--sources", type=Path, required=True, help="where sources go")
    parser.add_argument("--version", required=True)
    options = parser.parse_args()

    c_api = list(Table(options.layer / "api" / "c.ini").families())
    write_headers(options.layer / "include", options.headers, {
        "VERSION": options.version,
        "PROTOTYPES": headers.prototypes(c_api),
        "TWINS": headers.prototypes(c_api, prefix="p"),
        "OVERLOADS": headers.overloads(c_api),
        "GENERICS": headers.generics(c_api),
    })
    write_sources(c_api, options.sources)


if __name__ == "__main__":
    main()
