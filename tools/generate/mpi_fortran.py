"""How each function of the MPI table looks from Fortran, and the C++ that leads from there to C."""

import re
from typing import Iterator, List, Mapping, NamedTuple, Optional, Sequence

from mpi_table import WIDENING, Function, Parameter

HANDLES = ("Comm", "Datatype", "Errhandler", "File", "Group", "Info", "Message", "Op", "Request",
           "Session", "Win")
KINDS = {"Aint": "integer(MPI_ADDRESS_KIND)", "Offset": "integer(MPI_OFFSET_KIND)",
         "Count": "integer(MPI_COUNT_KIND)", "int": "integer", "double": "double precision"}
ANY_TYPE = "type(*), dimension(*)"


class Argument(NamedTuple):
    name: str
    fortran: str  # Its type.
    shape: str
    c_type: str
    passed: str  # The expression that the C function gets.


def plain_kind(function: Function, parameter: Parameter) -> str:
    if parameter.kind not in WIDENING:
        return parameter.kind
    return WIDENING[parameter.kind][:2][function.large].removeprefix("MPI_")


class Binding:
    def __init__(self, function: Function, rules: Mapping[str, Mapping[str, str]]) -> None:
        self.function = function
        self.symbol = f"{function.name.lower()}_"
        self._rules = rules
        self._short = function.name.removeprefix("MPI_")
        self.own_body = self._rule("bodies", self._short)
        self.all_arguments = [self._argument(p) for p in function.parameters if p.name != "..."]
        self.arguments = [a for a in self.all_arguments if a.fortran]
        self.has_ierror = not function.result and self._short != "Pcontrol"

    def _rule(self, section: str, word: str) -> Optional[str]:
        """The value of the first row that has a pattern for `word`."""
        return next((value for patterns, value in self._rules[section].items()
                     if any(re.fullmatch(pattern, word) for pattern in patterns.split())), None)

    def _argument(self, parameter: Parameter) -> Argument:
        name = parameter.name
        kind = plain_kind(self.function, parameter)
        role = self._rule("roles", f"{self._short}/{name}")
        shape = {"": "", "[][3]": "(3,*)"}.get(parameter.array, "(*)")
        if role == "absent":
            return Argument(name, "", "", "", "nullptr" if parameter.stars else "0")
        if role == "address":
            return Argument(name, KINDS["Aint"], "", "MPI_Aint *", name)
        if role == "integer":
            return Argument(name, "integer", "", "int *", name)
        if "function" in kind:
            return Argument(name, "external", "", "Procedure *",
                            f"reinterpret_cast<MPI_{kind} *>({name})")
        if kind in ("in", "out"):
            return Argument(name, ANY_TYPE, "", "void *", f"c_buffer({name})")
        if kind in ("text", "char"):
            if parameter.array:
                return Argument(name, ANY_TYPE, "", "void *", "nullptr")
            wrapper = "TextResult" if kind == "char" else "Text" if role == "name" else "Trimmed"
            return Argument(name, "character(*)", "", "char *", f"{wrapper}({name}, {name}_length)")
        if kind in ("Status", "seen"):
            rest = ",*" if name.startswith("array") else ""
            return Argument(name, "integer", f"(MPI_STATUS_SIZE{rest})", "int *",
                            f"c_statuses({name})")
        if kind in HANDLES:
            length = self._rule("lengths", f"{self._short}/{name}") if parameter.array else "1"
            assert length, f"{self._short}/{name} needs a length"
            wrapper = "ConstHandles" if parameter.array == "[]" else "Handles"
            by_address = parameter.stars or parameter.array
            passed = (f"{wrapper}<MPI_{kind}>({name}, {length})" if by_address
                      else f"handle<MPI_{kind}>(*{name})")
            return Argument(name, "integer", shape, "int *", passed)
        passed = (f"reinterpret_cast<int (*)[3]>({name})" if parameter.array == "[][3]"
                  else f"c_weights({name})" if "weights" in name
                  else name if parameter.stars or parameter.array else f"*{name}")
        return Argument(name, "logical" if role == "logical" else KINDS[kind], shape,
                        "int *" if kind == "int" else f"MPI_{kind} *", passed)

    def prototype(self, symbol: str) -> str:
        listed = [f"{a.c_type}{a.name}" for a in self.arguments]
        listed += ["int *ierror"] * self.has_ierror
        listed += [f"std::size_t {a.name}_length" for a in self.arguments if a.c_type == "char *"]
        return f"{self.function.result or 'void'} {symbol}({', '.join(listed)})"

    def definition(self) -> str:
        call = f"{self.function.name}({', '.join(a.passed for a in self.all_arguments)})"
        call = (self.own_body or "CALL").replace("CALL", call)
        statement = f"*ierror = {call}" if self.has_ierror else f"return {call}"
        if not self.has_ierror and not self.function.result:
            statement = call
        return (f"FARSIDE_MPI_API {self.prototype('p' + self.symbol)} {{ {statement}; }}\n"
                f"FARSIDE_MPI_API {self.prototype(self.symbol)}"
                f' __attribute__((weak, alias("p{self.symbol}")));\n')

    def interface(self, prefix: str) -> Iterator[str]:
        result = self.function.result
        unit = "function" if result else "subroutine"
        names = [a.name for a in self.arguments] + ["ierror"] * self.has_ierror
        listed = ", &\n    ".join(names)
        yield f"{unit} {prefix}{self.function.name}({listed})"
        yield "  import"
        if result:
            yield f"  {KINDS[result.removeprefix('MPI_')]} :: {prefix}{self.function.name}"
        for argument in self.arguments:
            if argument.fortran == ANY_TYPE:
                yield f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {argument.name}"
            yield f"  {argument.fortran} :: {argument.name}{argument.shape}"
        if self.has_ierror:
            yield "  integer :: ierror"
        yield f"end {unit}"


def bindings(functions: Sequence[Function],
             rules: Mapping[str, Mapping[str, str]]) -> List[Binding]:
    return [Binding(f, rules) for f in functions
            if not re.fullmatch(rules["c_only"]["names"], f.name.removeprefix("MPI_"))]
