"""Writes the Fortran module `shmem` and its entry points, from the tables and the C headers."""

import re
import textwrap
from typing import Iterable, Iterator, Mapping, Sequence

from entries import NOTICE
from generate import ShmemApi, parse_options, write
from shmem_module import Specific, fortran_type, generics

HANDLE = re.compile(r"^typedef struct \w+ ?\* ?(\w+);", re.M)
STRUCTURE = re.compile(r"^typedef struct \{(.*?)\} (\w+);", re.M | re.S)
CONSTANT = re.compile(r"^#define (SHMEMX?_\w+) (.*)", re.M)
COMPARISONS = {"equal": "==", "unequal": "/="}


def types(header: str) -> Iterator[str]:
    for name in HANDLE.findall(header):
        yield from (f"type, bind(C), public :: {name}", "  integer(c_intptr_t), private :: handle",
                    "end type")
    for fields, name in STRUCTURE.findall(header):
        yield f"type, bind(C), public :: {name}"
        for c_type, field in re.findall(r"^ *([\w ]+) (\w+);", fields, re.M):
            yield f"  {fortran_type(c_type)} :: {field}"
        yield "end type"


def constant(name: str, value: str) -> str:
    if handle := re.fullmatch(r"FARSIDE_HANDLE\((\w+), (\d+)\)", value):
        kind, value = f"type({handle[1]})", f"{handle[1]}({handle[2]})"
    elif value.startswith('"'):
        kind = "character(len=*)"
    else:
        kind = "integer(c_long)" if re.fullmatch(r"\d+L", value) else "integer(c_int)"
        value = re.sub(r"(?<=\d)L$", "", value)
    return f"{kind}, parameter, public :: {name} = {value}"


def comparisons(handles: Sequence[str]) -> Iterator[str]:
    for word, operator in COMPARISONS.items():
        yield f"interface operator({operator})"
        for handle in handles:
            yield from (f"  elemental logical(4) function farside_f08_{handle}_{word}(a, b)",
                        "    import", f"    type({handle}), intent(in) :: a, b", "  end function")
        yield "end interface"


def comparison_definitions(handles: Sequence[str]) -> Iterator[str]:
    for word, operator in COMPARISONS.items():
        for handle in handles:
            yield (f"FARSIDE_API int farside_f08_{handle}_{word}_(const {handle} *a, "
                   f"const {handle} *b) {{ return *a {operator.replace('/', '!')} *b; }}")


def procedures(specifics: Iterable[Specific]) -> Iterator[str]:
    """Each in full: gfortran 12 miscompiles the second call of a PROCEDURE(...), BIND(C)."""
    yield "interface"
    yield from (f"  {line}" for specific in specifics for line in specific.interface())
    yield "end interface"


def interfaces(names: Mapping[str, Sequence[Specific]]) -> Iterator[str]:
    for name, specifics in names.items():
        yield from (f"public :: {name}", f"interface {name}",
                    *(f"  procedure {specific.name}" for specific in specifics), "end interface")


def source(lines: Iterable[str]) -> str:
    return "\n".join(line if len(line) <= 120 else " &\n    ".join(textwrap.wrap(line, 116))
                     for line in lines)


def main() -> None:
    options = parse_options(__doc__)
    layer = options.layer.parent
    api = ShmemApi(layer)
    header = "".join((layer / "include" / name).read_text()
                     for name in ("shmem.h.in", "shmemx.h.in"))
    constants = dict(CONSTANT.findall(header.replace("@VERSION@", options.version)))
    handles = HANDLE.findall(header)
    names = generics(api.c + api.extensions, constants)
    specifics = {specific.name: specific for each in names.values() for specific in each}.values()

    text = (options.layer / "include" / "shmem.f90.in").read_text()
    for part, lines in (("TYPES", types(header)),
                        ("CONSTANTS", (constant(*pair) for pair in constants.items())),
                        ("COMPARISONS", comparisons(handles)),
                        ("PROCEDURES", procedures(specifics)),
                        ("GENERICS", interfaces(names))):
        text = text.replace(f"@{part}@", source(lines))
    write(options.headers / "farside" / "fortran" / "shmem.f90", text)

    definitions = "\n".join([*comparison_definitions(handles),
                             *(s.definition() for s in specifics)])
    write(options.sources / "entries.cpp", f"""\
// {NOTICE}
#include <shmemx.h>

#include "shmem/module/descriptors.hpp"

namespace farside::shmem::fortran {{
extern "C" {{

{definitions}

}}
}}
""")


if __name__ == "__main__":
    main()
