"""Generates the OpenSHMEM bindings from their tables."""

import argparse
from pathlib import Path
from typing import List, Mapping

import entries
import fortran
import headers
import inlines
from table import Family, Table


class ShmemApi:
    def __init__(self, layer: Path) -> None:
        c_table = Table(layer / "api" / "c.ini")
        self.c = list(c_table.families())
        self.extensions = [family for path in sorted((layer / "api" / "extensions").glob("*.ini"))
                           for family in Table(path, base=c_table).families()]
        vendors_table = Table(layer / "api" / "vendors.ini", base=c_table)
        self.vendors = list(vendors_table.families())
        self.fortran = list(fortran.families(Table(layer / "api" / "fortran.ini"), vendors_table))


def parse_options(description: str) -> argparse.Namespace:
    """What the build gives each of the generators."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--layer", type=Path, required=True, help="the folder that has api/")
    parser.add_argument("--headers", type=Path, required=True, help="where headers go")
    parser.add_argument("--sources", type=Path, required=True, help="where sources go")
    parser.add_argument("--version", required=True)
    return parser.parse_args()


def write(path: Path, text: str) -> None:
    """Leaves an unchanged file alone, so that nothing is rebuilt."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def write_headers(templates: Path, folder: Path, parts: Mapping[str, str]) -> None:
    for template in filter(Path.is_file, templates.rglob("*")):
        text = template.read_text()
        for name, part in parts.items():
            text = text.replace(f"@{name}@", part)
        name = str(template.relative_to(templates)).removesuffix(".in")
        write(folder / name, text)
        if name.startswith(("shmem", "pshmem")):
            forwarding = f'#include "../{name}"\n'
            write(folder / "mpp" / name, forwarding if name.endswith(".h") else text)


def write_declaring_headers(families: List[Family], folder: Path) -> None:
    """The copies of shmem.fh that `oshfort --declare-functions` puts first on the include path."""
    plain = (folder / "shmem.fh").read_text()
    for variant, everything in (("declare-some", False), ("declare-all", True)):
        for name in ("shmem.fh", "mpp/shmem.fh"):
            write(folder / "farside" / variant / name,
                  f"{plain}\n{fortran.declarations(families, everything)}")


def write_sources(families: List[Family], folder: Path) -> None:
    functions = [function for family in families for function in family.functions]
    write(folder / "entries.cpp", entries.entries(families))
    write(folder / "public_names.txt", "".join(f"{f.name}\n" for f in functions))
    write(folder / "hiding.map", entries.export_list(functions, hides_the_rest=True))
    write(folder / "open.map", entries.export_list(functions, hides_the_rest=False))


def main() -> None:
    options = parse_options(__doc__)
    api = ShmemApi(options.layer)
    templates = options.layer / "include"
    write_headers(templates, options.headers, {
        "VERSION": options.version,
        "PROTOTYPES": headers.prototypes(api.c),
        "TWINS": headers.prototypes(api.c, prefix="p"),
        "EXTENSIONS": headers.prototypes(api.extensions),
        "EXTENSION_TWINS": headers.prototypes(api.extensions, prefix="p"),
        "EXTENSION_OVERLOADS": headers.overloads(api.extensions),
        "EXTENSION_GENERICS": headers.generics(api.extensions),
        "EXTENSION_COMPLEX_GENERICS": headers.complex_overloads(api.extensions, generic_names=True),
        "EXTENSION_COMPLEX_OVERLOADS":
            headers.complex_overloads(api.extensions, generic_names=False),
        "INLINES": inlines.definitions(api.c),
        "OVERLOADS": headers.overloads(api.c),
        "GENERICS": headers.generics(api.c),
        "COMPLEX_GENERICS": headers.complex_overloads(api.c, generic_names=True),
        "COMPLEX_OVERLOADS": headers.complex_overloads(api.c, generic_names=False),
        "VENDOR_PROTOTYPES": headers.prototypes(api.vendors),
        "VENDOR_TWINS": headers.prototypes(api.vendors, prefix="p"),
        "VENDOR_OVERLOADS": headers.overloads(api.vendors),
        "VENDOR_GENERICS": headers.generics(api.vendors),
        "SHORTER_OVERLOADS": headers.shorter_overloads(api.vendors),
        "SHORTER_MACROS": headers.shorter_macros(api.vendors),
        "FORTRAN_CONSTANTS": fortran.constants((templates / "shmem.h.in").read_text()),
    })
    write_declaring_headers(api.fortran, options.headers)
    write_sources(api.c + api.extensions + api.vendors + api.fortran, options.sources)


if __name__ == "__main__":
    main()
