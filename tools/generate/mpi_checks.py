"""Reads the table of MPI's full checks, and writes their wrappers and the macros of mpi_check.h."""

from pathlib import Path
from typing import Iterator, List, Optional

from mpi_table import Function, MpiTable, read_ini

BUFFERS = ("buf", "buffer", "sendbuf", "recvbuf", "inbuf", "outbuf", "inoutbuf", "origin_addr",
           "compare_addr", "result_addr", "base")


def arguments(function: Function) -> str:
    return ", ".join(parameter.name for parameter in function.parameters)


class Checks:
    def __init__(self, api: Path, table: MpiTable) -> None:
        self._sections = read_ini(api / "checks.ini")
        self._table = table
        listed = {name for rows in self._sections.values() for name in rows["functions"].split()}
        if unknown := listed - {f.name.removeprefix("MPI_") for f in table.functions()}:
            raise ValueError(f"checks.ini names {sorted(unknown)}, which c.ini lacks")

    def _lists(self, section: str, function: Function) -> bool:
        rows = self._sections[section]
        name = function.name.removeprefix("MPI_").removesuffix("_c")
        return name in rows["functions"].split() or function.topic in rows.get("topics", "").split()

    def _checks(self, function: Function) -> List[str]:
        return [self._table.expand_body(rows["check"]) for title, rows in self._sections.items()
                if "check" in rows and self._lists(title, function)]

    def wrapper(self, function: Function) -> Optional[str]:
        """It inspects the call, and then makes it again."""
        checks = self._checks(function)
        is_governed = self._lists("threads", function)
        if not checks and not is_governed:
            return None
        threads = "Threads::by_level" if is_governed else "Threads::any"
        prototype = function.prototype(f"inspect_{function.name}")
        return (f"[[gnu::cold, gnu::noinline]] static {prototype}"
                f' {{ const Inspection inspection("{function.name}", {threads}); '
                + "".join(f"{check}; " for check in checks)
                + f"return P{function.name}({arguments(function)}); }}\n")

    def macros(self) -> Iterator[str]:
        for function in self._table.functions():
            names = [parameter.name for parameter in function.parameters]
            places = [place for place, name in enumerate(names) if name in BUFFERS]
            if not places or not (self._checks(function) or function.topic.startswith("coll/")):
                continue
            taken = names[:places[-1] + 1]
            passed = (f"FARSIDE_SEE({name})" if name in BUFFERS else name for name in taken)
            yield (f"#define {function.name}({', '.join(taken)}, ...) "
                   f"{function.name}({', '.join(passed)}, __VA_ARGS__)")
