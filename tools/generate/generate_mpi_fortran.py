"""Writes mpif.h, the module mpi and the Fortran entry points, from the tables in mpi_compat."""

from typing import Dict, Iterator, List

from generate import parse_options, write
from mpi_fortran import HANDLES, Binding, bindings
from mpi_table import MpiTable, read_ini

NOTICE = "Generated from the tables in mpi_compat."


def constants(table: Dict[str, Dict[str, str]]) -> Iterator[str]:
    """In lines that suit fixed and free form."""
    for section, rows in table.items():
        for title, words in rows.items():
            if section == "sentinels" and title.removeprefix("MPI_") not in (*HANDLES, "Offset"):
                continue
            for name, value in (word.split("=") for word in words.split()):
                if name.startswith(("T_", "F_")):
                    continue
                kind = "(MPI_OFFSET_KIND)" if title == "MPI_Offset" else ""
                number = value if section == "aliases" else int(value, 0)
                yield f"      integer{kind} MPI_{name}\n      parameter (MPI_{name} = {number})"


def entries(routines: List[Binding]) -> str:
    definitions = "\n".join(routine.definition() for routine in routines)
    return (f'// {NOTICE}\n#include "mpi_compat/fortran/callbacks.hpp"\n'
            '#include "mpi_compat/fortran/conventions.hpp"\n\n'
            f'namespace farside::mpi::fortran {{\nextern "C" {{\n\n{definitions}\n}}\n}}\n')


def main() -> None:
    options = parse_options(__doc__)
    api = options.layer.parent / "api"
    routines = bindings(MpiTable(api / "c.ini").functions(),
                        read_ini(options.layer / "api" / "fortran.ini"))
    parts = {"CONSTANTS": "\n".join(constants(read_ini(api / "constants.ini"))),
             "INTERFACES": "\n".join(line for routine in routines for prefix in ("", "P")
                                     for line in routine.interface(prefix))}

    def filled(template: str) -> str:
        text: str = (options.layer / "include" / template).read_text()
        for name, part in parts.items():
            text = text.replace(f"@{name}@", part)
        return text

    parts["DECLARATIONS"] = filled("declarations.h.in")
    write(options.headers / "mpif.h", filled("mpif.h.in"))
    write(options.sources / "mpi.f90", filled("mpi.f90.in"))
    write(options.sources / "entries.cpp", entries(routines))
    write(options.sources / "public_names.txt", "".join(f"{r.symbol}\n" for r in routines))
    write(options.sources / "hiding.map",
          f"/* {NOTICE} */\n{{\n  global: mpi_*_; pmpi_*_; farside_mpi_*;\n  local: *;\n}};\n")


if __name__ == "__main__":
    main()
