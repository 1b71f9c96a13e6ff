"""Turns a C routine into the specific procedures of the Fortran module `shmem`."""

import itertools
import re
from dataclasses import dataclass
from typing import Collection, Dict, Iterator, List, NamedTuple, Optional, Sequence, Tuple

from table import C_TYPES, Family, Function, Parameter, declare, parse_signature

NARROW, WIDE = "integer(c_int32_t)", "integer(c_int64_t)"
CHARACTER = "character(kind=c_char)"
STRING = "character(kind=c_char, len=*)"

# Fortran has no unsigned types, so a signed one of the same size stands for each.
FORTRAN_TYPES = {
    "char": CHARACTER, "void": "type(*)",
    "float": "real(c_float)", "double": "real(c_double)", "long double": "real(c_long_double)",
    "float _Complex": "complex(c_float)", "double _Complex": "complex(c_double)",
    "signed char": "integer(c_int8_t)", "unsigned char": "integer(c_int8_t)",
    "size_t": WIDE, "ptrdiff_t": WIDE,
    **{f"{sign}{name}": f"integer(c_int{bits}_t)" for sign in ("", "unsigned ")
       for name, bits in (("short", 16), ("int", 32), ("long", 64), ("long long", 64))},
    **{f"{u}int{bits}_t": f"integer(c_int{bits}_t)" for u in ("", "u") for bits in (8, 16, 32, 64)},
}

COUNTS = ("nelems", "nreduce", "nblocks", "npes")
COUNTED = ("dest", "source", "ivars", "indices", "status", "cmp_values", "target_pes")
STRIDES = {"dest": "dst", "source": "sst"}


class Element(NamedTuple):
    """A type that C has no routine to move, and that goes through an untyped one."""
    name: str
    fortran: str
    size: int


# Not LOGICAL: with it in a BIND(C) procedure, -std=f2018 refuses every USE of the module.
UNTYPED_ELEMENTS = (Element("complexf", "complex(c_float)", 8),
                    Element("complexd", "complex(c_double)", 16))

# What a routine with one untyped address takes for it. One argument of any type and rank cannot
# serve: its descriptor holds the address of a C_PTR variable, but the value of a C_PTR expression.
ADDRESSES = {
    "pointer": "type(c_ptr), value",
    **{f"rank{rank}": f"type(*), dimension({','.join(':' * rank)}), target"
       for rank in range(1, 8)},
    # The intent keeps out a C_LOC that another module has passed on, which matches any type.
    **{name: f"{FORTRAN_TYPES[C_TYPES[name]]}, target, intent(inout)"
       for name in "int8 int16 int32 int64 float double longdouble complexf complexd char".split()},
}


class Argument(NamedTuple):
    name: str
    fortran: str  # Its type and attributes.
    received: str  # Its type in the entry point.
    passed: str  # What the C routine gets.


@dataclass(frozen=True)
class Specific:
    """A procedure behind a generic name, and the entry point that it is."""
    name: str
    result: str
    arguments: Tuple[Argument, ...]
    call: str

    @property
    def returns_text(self) -> bool:
        """No procedure with BIND(C) can, so this one has gfortran's own conventions."""
        return self.result == "const char *"

    def interface(self) -> Tuple[str, ...]:
        kind = "subroutine" if self.result == "void" else "function"
        head = f"{kind} {self.name}({', '.join(a.name for a in self.arguments)})"
        lines = [head if self.returns_text else f"{head} bind(C)", "  import",
                 *(f"  {a.fortran} :: {a.name}" for a in self.arguments)]
        if self.returns_text:
            lines.append(f"  character(len=SHMEM_MAX_NAME_LEN) :: {self.name}")
        elif self.result == "void *":
            lines.append(f"  type(c_ptr) :: {self.name}")
        elif self.result != "void":
            lines.append(f"  {fortran_type(self.result)} :: {self.name}")
        return (*lines, f"end {kind}")

    def definition(self) -> str:
        listed = [declare(a.received, a.name) for a in self.arguments]
        if self.returns_text:
            listed = ["char *text", "size_t length", *listed]
            return (f"FARSIDE_API void {self.name}_({', '.join(listed)}) "
                    f"{{ pad({self.call}, text, length); }}")
        return (f"FARSIDE_API {declare(self.result, self.name)}({', '.join(listed)}) "
                f"{{ return {self.call}; }}")


def pointee(c_type: str) -> str:
    return c_type.removeprefix("const ").removesuffix("*").strip()


def fortran_type(c_type: str) -> str:
    if re.fullmatch(r"shmemx?_\w+", c_type):
        return f"type({c_type})"
    if c_type not in FORTRAN_TYPES:
        raise SystemExit(f"The Fortran module has no type for `{c_type}`. Add one in {__file__}.")
    return FORTRAN_TYPES[c_type]


class Binding:
    """One C routine. With `element`, an untyped one that is to take arrays of that type.

    `address` is the key in ADDRESSES, for a routine that has one untyped address."""

    def __init__(self, family: Family, function: Function, element: Optional[Element] = None,
                 address: str = "") -> None:
        self._address = ADDRESSES.get(address, "")
        self._function = function
        self._element = element
        self._parameters = [p for p in function.parameters if p.type != "..."]
        self._names = [p.name for p in self._parameters]
        self._signature = family.keys["signature"]
        variant = element.name if element else address
        self._stem = f"farside_f08_{function.name}_{variant}".rstrip("_")

    def specifics(self) -> Iterator[Specific]:
        yield from self._with_each_kind(self._stem, {})
        if defaults := self._defaults():
            yield from self._with_each_kind(f"{self._stem}_short", defaults)

    def _defaults(self) -> Dict[str, str]:
        """What a shorter form leaves out: configurations with their masks, or an array's bytes."""
        defaults = {}
        for first, second in zip(self._parameters, self._parameters[1:]):
            if re.fullmatch(r"const \w+_config_t \*", first.type) and second.name.endswith("mask"):
                defaults.update({first.name: "nullptr", second.name: "0"})
            elif "dimension" in self._address and second.name == "bytes":
                defaults["bytes"] = f"bytes_in({first.name})"
        return defaults

    def _with_each_kind(self, name: str, defaults: Dict[str, str]) -> Iterator[Specific]:
        """A default integer may stand for a long one, so there is a procedure for each choice."""
        every = [self._argument(p) for p in self._parameters]
        given = tuple(a for a in every if a.name not in defaults)
        if defaults:
            call = f"{self._stem}({', '.join(defaults.get(a.name, a.name) for a in every)})"
        else:
            call = f"{self._function.name}({', '.join(a.passed for a in every)})"
        yield Specific(name, self._function.result, given, call)

        wide = [a for a in given if a.fortran == f"{WIDE}, value"]
        # Beyond two, those of one C type go together, which bounds the module's size.
        group = {a.name: a.name if len(wide) <= 2 else a.received for a in wide}
        groups = list(dict.fromkeys(group.values()))
        widening = f"{name}({', '.join(a.name for a in given)})"
        for kinds in itertools.product("48", repeat=len(groups)):
            narrow = {key for key, kind in zip(groups, kinds) if kind == "4"}
            if narrow:
                arguments = tuple(a._replace(fortran=f"{NARROW}, value", received="int")
                                  if group.get(a.name) in narrow else a for a in given)
                yield Specific(f"{name}_{''.join(kinds)}", self._function.result, arguments,
                               widening)

    def _argument(self, parameter: Parameter) -> Argument:
        name, c_type = parameter.name, parameter.type
        if c_type == "char":  # gfortran 12 passes an address for some CHARACTER values.
            return Argument(name, f"{CHARACTER}, intent(in)", "const char *", f"*{name}")
        if not c_type.endswith("*"):
            scaled = name == "nelems" and self._element and self._function.element_size == "1"
            return Argument(name, f"{fortran_type(c_type)}, value", c_type,
                            self._bytes(name, "void") if scaled else name)
        intent = "in" if c_type.startswith("const ") else "inout"
        if pointee(c_type) == "char" and not self._function.type_name:
            passed = f"trimmed({name}).c_str()" if intent == "in" else f"Padded({name}).room()"
            return Argument(name, f"{STRING}, intent({intent})", "const Descriptor *", passed)
        if pointee(c_type) == "void" and self._address:
            if "dimension" not in self._address:
                return Argument(name, self._address, c_type, name)
            # ASYNCHRONOUS refuses a vector subscript, which makes a copy.
            return self._array(parameter, intent)._replace(fortran=f"{self._address}, asynchronous")
        if self._is_array(parameter):
            return self._array(parameter, intent)
        # Without TARGET, gfortran assumes that no later call reads or changes the variable.
        attributes = f"intent({intent}), target"
        if c_type.endswith("_config_t *") and intent == "in":
            attributes += ", optional"
        return Argument(name, f"{fortran_type(pointee(c_type))}, {attributes}", c_type, name)

    def _is_array(self, parameter: Parameter) -> bool:
        """An array's dummy has any rank, so it takes a scalar too, but costs a descriptor."""
        written = {p.name: p.type for p in parse_signature(self._signature)[1]}
        c_type = written.get(parameter.name, parameter.type)
        if pointee(parameter.type) == "void":
            return True
        if pointee(c_type) == "TYPE":
            return "size_t" in self._signature
        return not (c_type == "int *" or parameter.name == "lock"
                    or pointee(c_type).startswith(("uint64_t", "shmem")))

    def _array(self, parameter: Parameter, intent: str) -> Argument:
        name, routine, inner = parameter.name, self._function.name, pointee(parameter.type)
        fortran = STRING if inner == "char" else fortran_type(inner)
        if inner == "void" and self._element:
            fortran = self._element.fortran
        is_local = name == ("source" if "put" in routine else "dest" if "get" in routine else "")
        access = f"intent({intent})"
        described = f'{name}, "{routine}", "{name}", {self._reach(parameter)}'
        found = f"address_of({described})"
        if is_local and routine.endswith(("_nbi", "_nb")):
            access = "intent(inout)"  # Refuses an expression, whose value would not last.
        elif is_local:
            found = f"LocalBuffer({described}, Flow::{intent}).address()"
        if name == "status" or (name == "pSync" and "team" in self._names):
            access += ", optional"
        return Argument(name, f"{fortran}, dimension(..), target, {access}", "const Descriptor *",
                        f"static_cast<{parameter.type}>({found})")

    def _reach(self, array: Parameter) -> str:
        """How many bytes of the array the call is sure to use."""
        following = self._names[self._names.index(array.name) + 1:]
        if following[:1] == ["bytes"]:
            return "bytes"
        count = next((p.name for p in self._parameters
                      if p.name in COUNTS and not p.type.endswith("*")), None)
        if not count or array.name not in COUNTED:
            return "0"
        if (stride := STRIDES.get(array.name)) in self._names:
            count = f"span_of({count}, {stride}, {'bsize' if 'bsize' in self._names else 1})"
        return self._bytes(count, pointee(array.type))

    def _bytes(self, count: str, c_type: str) -> str:
        untyped = self._element.size if self._element else self._function.element_size
        return f"times({count}, {untyped if c_type == 'void' else f'sizeof({c_type})'})"


def own_specifics(family: Family, function: Function) -> List[Specific]:
    has_one_address = [pointee(p.type) for p in function.parameters].count("void") == 1
    return [specific for address in (ADDRESSES if has_one_address else [""])
            for specific in Binding(family, function, address=address).specifics()]


def one_for_each_kind(functions: Sequence[Function]) -> Collection[Function]:
    """Of the typed routines that Fortran cannot tell apart, the first signed one."""
    chosen: Dict[str, Function] = {}
    typed = (f for f in functions if f.type_name)
    for function in sorted(typed, key=lambda f: str(f.type_name).startswith(("u", "size"))):
        chosen.setdefault(fortran_type(function.element_size[len("sizeof("):-1]), function)
    return chosen.values()


def untyped_bindings(family: Family, functions: Sequence[Function]) -> Iterator[Binding]:
    by_size = {f.element_size: f for f in functions if not f.type_name}
    # A count can be turned into bytes, but a stride cannot.
    in_bytes = None if "ptrdiff_t" in family.keys["signature"] else by_size.get("1")
    typed = {f.type_name for f in functions}
    for element in (e for e in UNTYPED_ELEMENTS if e.name not in typed):
        if function := by_size.get(str(element.size), in_bytes):
            yield Binding(family, function, element)


def generics(families: Sequence[Family], constants: Collection[str]) -> Dict[str, List[Specific]]:
    """Every public name of a routine, with its procedures."""
    found: Dict[str, List[Specific]] = {}

    def add(name: str, specifics: Sequence[Specific]) -> None:
        # Fortran ignores case, and SHMEM_SIGNAL_SET is a constant too.
        public = f"{name}_value" if name.upper() in constants else name
        found.setdefault(public, []).extend(specifics)

    for family in (f for f in families if not f.has("deprecated")):
        own = {f.name: own_specifics(family, f) for f in family.functions}
        for name, specifics in own.items():
            add(name, specifics)
        for takes_context in (False, True):
            functions = [f for f in family.functions if f.takes_context == takes_context]
            if family.has("generic"):
                for function in one_for_each_kind(functions):
                    add(family.generic_name, own[function.name])
                for binding in untyped_bindings(family, functions):
                    add(family.generic_name, list(binding.specifics()))
            elif takes_context:
                for function in functions:
                    add(function.name.replace("_ctx_", "_", 1), own[function.name])
    add("shmem_sync", found["shmem_team_sync"])
    return found
