"""Writes the generated parts of the public C headers."""

import re
from dataclasses import replace
from typing import Iterator, List, Sequence, Tuple

from table import Family, Function, Parameter

# These are other names for a standard type, and may not stand beside it in a _Generic list.
SAME_AS = {
    "int8": "schar", "int16": "short", "int32": "int", "int64": "long", "ptrdiff": "long",
    "uint8": "uchar", "uint16": "ushort", "uint32": "uint", "uint64": "ulong", "size": "ulong",
}

COMPLEX = re.compile(r"((?:const )?(\w+) _Complex) \*")


def attributes(family: Family) -> str:
    return "".join(f"FARSIDE_{flag.upper()} " for flag in ("deprecated", "noreturn")
                   if family.has(flag))


def prototypes(families: Sequence[Family], prefix: str = "") -> str:
    paragraphs = []
    for family in families:
        lines = [f"FARSIDE_API {attributes(family)}{f.prototype(prefix + f.name)};"
                 for f in family.functions]
        if not prefix:
            lines.insert(0, f"/* {family.keys['doc']} */")
            if "guard" in family.keys:
                lines = [f"#ifdef {family.keys['guard']}", *lines, "#endif"]
        paragraphs.append("\n".join(lines))
    return "\n\n".join(paragraphs)


def distinctly_typed(family: Family) -> List[Function]:
    present = {f.type_name for f in family.functions}
    return [f for f in family.functions
            if f.type_name and SAME_AS.get(f.type_name, "") not in present]


def selector(function: Function) -> int:
    """The position of the parameter whose type picks the routine."""
    return next(i for i, p in enumerate(function.parameters) if p.type.endswith("*"))


def associations(family: Family, takes_context: bool) -> Iterator[str]:
    for function in distinctly_typed(family):
        if function.takes_context == takes_context:
            pointer = function.parameters[selector(function)].type
            forms = {pointer, pointer.removeprefix("const ")}
            if family.has("volatile"):
                forms.add(f"volatile {pointer}")
            yield from (f"{form}: {function.name}" for form in sorted(forms))


def generic(family: Family) -> str:
    choices = list(associations(family, takes_context=False))
    if family.has("context"):
        inner = [*associations(family, takes_context=True),
                 "default: farside_has_no_such_routine_for_this_type"]
        choices.append(", \\\n      ".join(
            ["shmem_ctx_t: _Generic(FARSIDE_ARG1(__VA_ARGS__, 0)", *inner]) + ")")
    head = f"_Generic(FARSIDE_ARG{selector(family.functions[0])}(__VA_ARGS__, 0)"
    selection = ", \\\n    ".join([head, *choices])
    return f"#define {family.generic_name}(...) \\\n  {selection})(__VA_ARGS__)"


def generics(families: Sequence[Family]) -> str:
    return "\n\n".join(generic(family) for family in families if family.has("generic"))


def overload(family: Family, function: Function, name: str) -> str:
    return (f"__extension__ inline {attributes(family)}{function.prototype(name)} "
            f"{{ {function.call(function.name)} }}")


def volatile_overload(family: Family, function: Function, name: str) -> str:
    first, *rest = function.parameters
    declared = replace(function, parameters=(replace(first, type=f"volatile {first.type}"), *rest))
    passed = replace(function, parameters=(
        Parameter(first.type, f"const_cast<{first.type}>({first.name})"), *rest))
    return (f"__extension__ inline {attributes(family)}{declared.prototype(name)} "
            f"{{ {passed.call(function.name)} }}")


def overloads(families: Sequence[Family]) -> str:
    taken = {f.prototype(f.name) for family in families for f in family.functions}
    lines = []
    for family in families:
        typed = distinctly_typed(family) if family.has("generic") else []
        name = family.generic_name
        lines += [overload(family, f, name) for f in typed if f.prototype(name) not in taken]
        if family.has("volatile"):
            lines += [volatile_overload(family, f, name) for f in typed]
            lines += [volatile_overload(family, f, f.name) for f in family.functions]
    return "\n".join(lines)


def complex_overloads(families: Sequence[Family], generic_names: bool) -> str:
    """Those that take std::complex, under either the generic names or the routines' own."""
    lines = []
    for family in (f for f in families if f.has("generic") or not generic_names):
        for function in (f for f in family.functions if f.type_name in ("complexd", "complexf")):
            parameters = tuple(replace(p, type=COMPLEX.sub(r"farside_complex<\2, \1>", p.type))
                               for p in function.parameters)
            converting = replace(function, name=f"::{function.name}", parameters=parameters)
            name = family.generic_name if generic_names else function.name
            lines.append(overload(family, converting, name))
    return "\n".join(lines)


def shorter_forms(families: Sequence[Family]) -> Iterator[Tuple[Family, Function, str]]:
    """Each with the name of the standard routine that has one more parameter."""
    return ((family, f, f.name.replace("shmemx_", "shmem_"))
            for family in families if family.has("shorter") for f in family.functions)


def shorter_overloads(families: Sequence[Family]) -> str:
    return "\n".join(overload(*form) for form in shorter_forms(families))


def shorter_macros(families: Sequence[Family]) -> str:
    return "\n".join(f"#define {name}(...) \\\n  FARSIDE_ARG{len(f.parameters) + 1}"
                     f"(__VA_ARGS__, {name}, {f.name}, )(__VA_ARGS__)"
                     for _, f, name in shorter_forms(families))
