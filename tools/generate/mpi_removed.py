"""The names that MPI 3.0 removed: their declarations, and their entries for C and Fortran."""

import re
from pathlib import Path
from typing import Dict, Iterator, List, Optional, Tuple

from mpi_fortran import Argument, Binding
from mpi_table import Function, MpiTable, Parameter, read_ini

# Weak, so that a static link takes a program's own twin too.
WEAK = "__attribute__((weak)) "


class Removed:
    def __init__(self, api: Path, table: MpiTable) -> None:
        sections = read_ini(api / "removed.ini")
        self.functions: List[Function] = list(table.expand("removed", sections.pop("functions")))
        self.constants: Dict[str, Dict[str, str]] = sections

    def declarations(self) -> Iterator[str]:
        for name, declaration in [*self._constants(), *self._prototypes()]:
            yield f"#ifndef {name}\n{declaration};\n#endif"

    def _constants(self) -> Iterator[Tuple[str, str]]:
        for section, rows in self.constants.items():
            for kind, words in rows.items():
                for name, value in (f"MPI_{word}".split("=") for word in words.split()):
                    yield name, (f"enum {{ {name} = {value} }}" if section == "integers"
                                 else f"static const {kind} {name} = ({kind}){value}")

    def _prototypes(self) -> Iterator[Tuple[str, str]]:
        for function in self.functions:
            *first, last = (p.declaration(False) for p in function.parameters)
            last_name = function.parameters[-1].name
            last = f"FARSIDE_LAST({last.removesuffix(last_name).strip()}) {last_name}"
            listed = f"({', '.join([*first, last])})"
            if not any(p.kind == "Aint" and not p.stars + p.array for p in function.parameters):
                listed = f"FARSIDE_ANY({listed})"
            for name in (function.name, f"P{function.name}"):
                yield name, f"FARSIDE_REMOVED({name}, {listed})"


def c_definition(function: Function) -> str:
    name = function.name
    body = re.sub(r"^MPI_", "PMPI_", function.body or "")
    return (f"{WEAK}FARSIDE_MPI_API {function.prototype('P' + name)} {{ return {body}; }}\n"
            f"FARSIDE_MPI_API {function.prototype(name)}"
            f' __attribute__((weak, alias("P{name}")));\n')


class RemovedBinding(Binding):
    """Its addresses are INTEGERs. It never calls its namesake in C, which may be the program's."""

    def _argument(self, parameter: Parameter) -> Argument:
        plain = super()._argument(parameter)
        if parameter.kind != "Aint":
            return plain
        passed = f"Addresses({parameter.name}, *count)" if parameter.array else plain.passed
        return plain._replace(fortran="integer", c_type="int *", passed=passed)

    def _call(self) -> str:
        passed = {a.name: a.passed for a in self.all_arguments}
        return re.sub(r"\w+", lambda word: passed.get(word[0], word[0]), self.function.body or "")

    def definition(self, same_as: Optional[Binding] = None) -> str:
        return WEAK + super().definition(same_as)
