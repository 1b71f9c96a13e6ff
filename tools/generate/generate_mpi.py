"""Writes mpi.h, the MPI entry points and their export list, from the tables in mpi_compat/api."""

from itertools import groupby
from pathlib import Path
from typing import Iterator, List

from generate import parse_options, write
from mpi_checks import Checks, arguments
from mpi_removed import Removed
from mpi_table import Function, MpiTable, read_ini

NOTICE = "Generated from the tables in mpi_compat/api."
ERROR_OWNERS = ("Comm", "Win", "File", "Session")


def constants(path: Path) -> Iterator[str]:
    for section, rows in read_ini(path).items():
        for title, words in rows.items():
            pairs = (word.split("=") for word in words.split())
            if section == "sentinels":
                yield "\n".join(f"#define MPI_{name} (({title}){value})" for name, value in pairs)
            else:
                yield "\n".join([f"/* {title[0].upper()}{title[1:]} */", *(
                    f"#define MPI_{name} {f'({value})' if value.startswith('-') else value}"
                    for name, value in pairs)])


def prototypes(functions: List[Function]) -> Iterator[str]:
    for prefix in ("", "P"):
        for topic, members in groupby(functions, lambda function: function.topic):
            title = topic.rpartition("/")[2].replace("_", " ").capitalize()
            title += ": profiling twins" if prefix else ""
            yield "\n".join([f"/* {title} */", *(
                f"FARSIDE_MPI_API {f.prototype(prefix + f.name)};" for f in members)])


def error_owner(function: Function) -> str:
    """The argument whose error handler is called. A new object's handle is not yet one."""
    if function.name in ("MPI_File_open", "MPI_File_delete") or "datarep" in function.name:
        return "MPI_FILE_NULL"
    if function.name.endswith(("Session_init", "from_group", "from_groups")):
        return "errhandler"
    for parameter in function.parameters:
        if parameter.kind in ERROR_OWNERS and not parameter.stars:
            return parameter.name
    if function.name.endswith(("free", "disconnect", "File_close", "Session_finalize")):
        first = function.parameters[0]
        if first.kind in ERROR_OWNERS:
            return f"{first.name} ? *{first.name} : nullptr"
    return "MPI_COMM_SELF"


def entry(function: Function, checks: Checks) -> str:
    name = function.name
    wrapper = checks.wrapper(function) or ""
    if function.result:
        definition = f"{{ return {function.body}; }}"
    else:
        handling = ("tool::code_of(fault)" if name.startswith("MPI_T_")
                    else f'report(fault, "{name}", {error_owner(function)})')
        body = function.body or "refuse_unsupported()"
        definition = (f'try {{ activity.routine = "{name}"; {body}; return MPI_SUCCESS; }}\n'
                      f"  catch (const std::exception& fault) {{ return {handling}; }}")
    if wrapper:
        definition = (f"{{ if (needs_inspection()) return inspect_{name}({arguments(function)});\n"
                      f"  {definition} }}")
    return (f"{wrapper}FARSIDE_MPI_API {function.prototype('P' + name)} {definition}\n"
            f"FARSIDE_MPI_API {function.prototype(name)}"
            f' __attribute__((weak, alias("P{name}")));\n')


def entries(functions: List[Function], checks: Checks) -> str:
    topics = sorted({"check/buffers", "check/inspection", "coll/agreement",
                     *(function.topic for function in functions if function.body)})
    includes = "".join(f'#include "mpi_compat/{topic}.hpp"\n' for topic in topics)
    definitions = "\n".join(entry(function, checks) for function in functions)
    return (f'// {NOTICE}\n#include "base/activity.hpp"\n{includes}\n'
            f'namespace farside::mpi {{\nextern "C" {{\n\n'
            f"{definitions}\n}}\n}}\n")


def main() -> None:
    options = parse_options(__doc__)
    table = MpiTable(options.layer / "api" / "c.ini")
    functions = table.functions()
    header = (options.layer / "include" / "mpi.h.in").read_text()
    for name, part in {
        "VERSION": options.version,
        "HANDLES": "\n".join(f"typedef struct MPI_ABI_{name} *MPI_{name};"
                             for name in table.handle_types()),
        "CALLBACKS": "\n".join(f"typedef {f.prototype(f.name)};" for f in table.callbacks()),
        "CONSTANTS": "\n\n".join(constants(options.layer / "api" / "constants.ini")),
        "PROTOTYPES": "\n\n".join(prototypes(functions)),
        "CONVERSIONS": "\n".join(
            f"#define {f.name.replace('toint', 'c2f').replace('fromint', 'f2c')} {f.name}"
            for f in functions if f.name.endswith(("_toint", "_fromint"))),
    }.items():
        header = header.replace(f"@{name}@", part)
    write(options.headers / "mpi.h", header)
    removed = "\n".join(Removed(options.layer / "api", table).declarations())
    template = (options.layer / "include" / "mpi_removed.h.in").read_text()
    write(options.headers / "mpi_removed.h", template.replace("@DECLARATIONS@", removed))
    checks = Checks(options.layer / "api", table)
    template = (options.layer / "include" / "mpi_check.h.in").read_text()
    write(options.headers / "mpi_check.h", template.replace("@MACROS@", "\n".join(checks.macros())))

    write(options.sources / "entries.cpp", entries(functions, checks))
    write(options.sources / "public_names.txt", "".join(f"{f.name}\n" for f in functions))
    write(options.sources / "unsupported_names.txt",
          "".join(f"{f.name}\n" for f in functions if not f.body))
    # With no symbol version, so that a program built with this library runs with any other.
    write(options.sources / "hiding.map",
          f"/* {NOTICE} */\n{{\n  global: MPI_*; PMPI_*; shmemx_*;\n  local: *;\n}};\n")


if __name__ == "__main__":
    main()
