"""Writes mpif.h, the Fortran modules and their entry points, from the tables in mpi_compat."""

from typing import Dict, Iterator, List, Sequence

import mpi_f08
from generate import parse_options, write
from mpi_fortran import HANDLES, Binding, all_but
from mpi_removed import Removed, RemovedBinding, c_definition
from mpi_table import Function, MpiTable, read_ini

NOTICE = "Generated from the tables in mpi_compat."


def constants(table: Dict[str, Dict[str, str]], typed: bool) -> Iterator[str]:
    """In lines that suit fixed and free form."""
    for section, rows in table.items():
        for title, words in rows.items():
            handle = "Datatype" if section == "aliases" else title.removeprefix("MPI_")
            if section == "sentinels" and handle not in (*HANDLES, "Offset"):
                continue
            for name, value in (word.split("=") for word in words.split()):
                if name.startswith(("T_", "F_")):
                    continue
                kind = "integer(MPI_OFFSET_KIND)" if handle == "Offset" else "integer"
                number = value if section == "aliases" else str(int(value, 0))
                if typed and handle in HANDLES:
                    kind = f"type(MPI_{handle})"
                    number = value if section == "aliases" else f"MPI_{handle}({number})"
                yield f"      {kind} MPI_{name}\n      parameter (MPI_{name} = {number})"


def definitions(routines: Sequence[Binding]) -> Iterator[str]:
    """Most of mpi_f08's routines are the others under a second name."""
    written: Dict[str, Binding] = {}
    for routine in routines:
        first = written.setdefault(routine.prototype("") + routine.statements(), routine)
        yield routine.definition(None if first is routine else first)


def entries(routines: Sequence[Binding], in_c: Sequence[Function]) -> str:
    text = "\n".join([*definitions(routines), *mpi_f08.comparison_definitions(),
                      *map(c_definition, in_c)])
    includes = "".join(f'#include "mpi_compat/fortran/{name}.hpp"\n'
                       for name in ("callbacks", "conventions", "removed", "sections"))
    return (f"// {NOTICE}\n{includes}\n"
            f'namespace farside::mpi::fortran {{\nextern "C" {{\n\n{text}\n}}\n}}\n')


def main() -> None:
    options = parse_options(__doc__)
    api = options.layer.parent / "api"
    table = MpiTable(api / "c.ini")
    rules = read_ini(options.layer / "api" / "fortran.ini")
    left_out = rules["left_out"]
    functions = all_but(table.functions(), left_out["everywhere"])
    plain = [Binding(f, rules) for f in all_but(functions, left_out["mpi"])]
    typed = mpi_f08.typed_bindings(all_but(functions, left_out["mpi_f08"]), rules)
    removed = Removed(api, table)
    numbers = [read_ini(api / "constants.ini"), removed.constants]

    def filled(template: str, **parts: str) -> str:
        text: str = (options.layer / "include" / template).read_text()
        for name, part in parts.items():
            text = text.replace(f"@{name}@", part)
        return text

    def declarations(is_typed: bool) -> str:
        lines = (line for part in numbers for line in constants(part, is_typed))
        return filled("declarations.h.in", CONSTANTS="\n".join(lines),
                      OWN=filled("typed.h.in" if is_typed else "untyped.h.in"))

    write(options.headers / "mpif.h", filled("mpif.h.in", DECLARATIONS=declarations(False)))
    write(options.sources / "mpi.f90", filled(
        "mpi.f90.in", DECLARATIONS=declarations(False),
        INTERFACES="\n".join(line for routine in plain for prefix in ("", "P")
                             for line in routine.interface(prefix))))
    write(options.sources / "mpi_f08.f90", filled(
        "mpi_f08.f90.in", DECLARATIONS=declarations(True),
        HANDLES="\n".join(mpi_f08.handle_types()),
        CALLBACKS="\n".join(line for callback in all_but(table.callbacks(), left_out["callbacks"])
                            for line in mpi_f08.callback_interface(callback)),
        INTERFACES="\n".join(mpi_f08.generic_interfaces(typed))))

    # The removed routines have no interfaces, which would clash with a program's own.
    routines: List[Binding] = [*plain, *typed,
                               *(RemovedBinding(f, rules) for f in removed.functions)]
    names = [r.symbol for r in routines] + [f.name for f in removed.functions]
    write(options.sources / "entries.cpp", entries(routines, removed.functions))
    write(options.sources / "public_names.txt", "".join(f"{name}\n" for name in names))
    exported = "mpi_*_; pmpi_*_; MPI_*; PMPI_*; farside_mpi_*;"
    write(options.sources / "hiding.map",
          f"/* {NOTICE} */\n{{\n  global: {exported}\n  local: *;\n}};\n")


if __name__ == "__main__":
    main()
