"""Writes the definitions that FARSIDE_INLINE adds to the public header."""

from typing import Sequence

from table import Family, Function, substitute

MAP = "farside_inline_layout_1"


def definition(function: Function, use: str, statements: str) -> str:
    """`statements` work on `at`, which points to the first parameter's object at `pe`."""
    if use == "ordering":
        opening = ""
        is_direct = f"{MAP}->pes[FARSIDE_DIRECT_ORDERING] != 0"
    else:
        target = function.parameters[0]
        element = target.type.removeprefix("const ").removesuffix(" *")
        found = (f"farside_direct_find_word({MAP}, {target.name}, pe, sizeof *at)"
                 if use == "atomic"
                 else f"farside_direct_find({MAP}, FARSIDE_DIRECT_COPY, {target.name}, pe, 0)")
        opening = f"  {element} *const at = ({element} *){found};\n"
        is_direct = "at != NULL"
        statements = substitute(statements, {"TYPE": element})
    return (f"FARSIDE_API {function.prototype('p' + function.name)};\n"
            f"FARSIDE_INLINED {function.prototype(function.name)} {{\n{opening}"
            f"  if (__builtin_expect({is_direct}, 1)) {{ {statements} }}\n"
            f"  else {function.call('p' + function.name)}\n}}")


def definitions(families: Sequence[Family]) -> str:
    return "\n\n".join(
        definition(function, *family.keys["inline"].split(": ", 1))
        for family in families if family.keys.get("inline")
        for function in family.functions if not function.takes_context)
