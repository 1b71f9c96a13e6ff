"""Writes the profiler's definition of every public routine, from the tables of both APIs."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Dict, Iterator, NamedTuple, Optional

import mpi_table
import table
from generate import ShmemApi, parse_options, write

STARTS_SHMEM = "note_start(pshmem_my_pe(), pshmem_n_pes())"
WITHOUT_DATA = ("setup", "memory", "teams", "contexts", "ordering", "waits", "locks", "fortran",
                "extensions", "race_events")


class Wrapper(NamedTuple):
    name: str
    shown_as: str
    prototype: str
    call: str
    has_result: bool
    afterwards: Optional[str]  # A statement, in which `timed` is the call and `outcome` its result.
    may_be_the_programs: bool = False

    def definition(self, index: int) -> str:
        keep, give = ("const auto outcome = ", " return outcome;") if self.has_result else ("", "")
        if "IntegerOrReal" in self.prototype:
            give = " return in_both_registers(outcome);"
        body = (f"{{ TimedCall timed({index}); {keep}{self.call}; timed.end(); "
                f"{self.afterwards or ''};{give} }}")
        if not self.may_be_the_programs:
            return f"{self.prototype} {body}"
        # With a hidden version it takes only the calls that were linked to Farside's routine, and
        # does not cover a function or a variable of that name in a program's shared library.
        inner = f"farside_timed_{self.name}"
        return (f"{self.prototype.replace(self.name, inner)} {body}\n"
                f'asm(".symver {inner}, {self.name}@FARSIDE_1");')


def shmem_traffic(family: table.Family, function: table.Function, fortran: bool) -> Optional[str]:
    """Works it out from the names that the specification gives the parameters."""
    values = {p.name: f"*{p.name}" if fortran else p.name for p in function.parameters}
    if "t_size" in values:
        return "timed.note({*t_size})"
    if "t_sizes" in values:
        members = values.get("PE_size", "pshmem_team_n_pes(team)")
        return f"timed.note(total_of({members}, t_sizes))"
    counts = [values[name] for name in ("nelems", "nreduce", "bsize", "nblocks") if name in values]
    if family.keys["topic"] in WITHOUT_DATA or not (counts or "pe" in values):
        return None
    word = next(p.name for p in function.parameters if p.type.endswith("*"))
    size = " * ".join([f"size_t{{{function.element_size}}}", *counts] if counts
                      else [f"sizeof *{word}"])
    if "pe" not in values:
        return f"timed.note({{{size}}})"
    target = f"world_pe(ctx, {values['pe']})" if function.takes_context else values["pe"]
    return f"timed.note({{{size}, {target}}})"


def shmem_wrappers(api: ShmemApi) -> Iterator[Wrapper]:
    for fortran, families in ((False, api.c + api.extensions + api.vendors), (True, api.fortran)):
        for family in (f for f in families if not f.has("noreturn") and not f.has("query")):
            for f in family.functions:
                afterwards = shmem_traffic(family, f, fortran)
                if f.body.startswith(("initialize", "start_pes")):
                    afterwards = STARTS_SHMEM
                elif f.name == "shmem_pcontrol":
                    afterwards = "set_level(level)"
                arguments = ", ".join(p.name for p in f.parameters if p.name)
                yield Wrapper(f.name, f.name[:-1].upper() if fortran else f.name,
                              f"FARSIDE_API {f.prototype(f.name)}", f"p{f.name}({arguments})",
                              f.result != "void", afterwards, "guard" in family.keys)


def mpi_afterwards(function: mpi_table.Function, rules: Dict[str, Dict[str, str]]) -> Optional[str]:
    name = function.name.removeprefix("MPI_").removesuffix("_c")
    actions, traffic = ({name: text for names, text in rules[title].items()
                         for name in names.split()} for title in ("actions", "traffic"))
    if name in actions:
        return actions[name]
    if name.startswith("File_") and any(p.name == "count" for p in function.parameters):
        return "timed.note(share(count, datatype))"
    if name.endswith("_init"):
        return f"remember(*request, {traffic.get(name.removesuffix('_init'), '{}')})"
    found = traffic.get(name, traffic.get(name[1:].capitalize()) if name[0] in "IR" else None)
    return found and f"timed.note({found})"


def mpi_wrappers(api: mpi_table.MpiTable, rules_file: Path) -> Iterator[Wrapper]:
    rules = mpi_table.read_ini(rules_file)
    queries = rules["queries"]["names"].split()
    for f in (f for f in api.functions() if f.body):
        if any(fnmatchcase(f.name.removesuffix("_c"), f"MPI_{query}") for query in queries):
            continue
        afterwards = mpi_afterwards(f, rules)
        arguments = ", ".join(p.name for p in f.parameters if p.name != "...")
        yield Wrapper(f.name, f.name, f"FARSIDE_MPI_API {f.prototype(f.name)}",
                      f"P{f.name}({arguments})", True,
                      afterwards and f"if (outcome == MPI_SUCCESS) {afterwards}")


def main() -> None:
    options = parse_options(__doc__)
    root = options.layer.parents[1]
    shmem = ShmemApi(root / "shmem")
    mpi = mpi_table.MpiTable(root / "mpi_compat" / "api" / "c.ini")
    wrappers = [*shmem_wrappers(shmem), *mpi_wrappers(mpi, options.layer / "api" / "mpi.ini")]

    twins = "\n".join(f"FARSIDE_API {f.prototype('p' + f.name)};"
                      for family in shmem.vendors + shmem.fortran for f in family.functions)
    definitions = "\n".join(w.definition(index) for index, w in enumerate(wrappers))
    names = "\n".join(f'  "{w.shown_as}",' for w in wrappers)
    write(options.sources / "wrappers.cpp", f"""\
// Generated from the tables of both APIs.
#include "shmem/fortran.hpp"
#include "tools/profiler/traffic.hpp"

namespace farside::profiler {{

using shmem::CharacterLength;
using shmem::IntegerOrReal;

constexpr const char* kNames[] = {{
{names}
}};
constinit const std::span<const char* const> routine_names = kNames;

extern "C" {{

{twins}

{definitions}

}}
}}
""")


if __name__ == "__main__":
    main()
