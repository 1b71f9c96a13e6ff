"""Turns routines that are described as C into the ones that gfortran calls."""

import re
from dataclasses import replace
from typing import Dict, Iterator, Sequence

from table import Family, Function, Parameter, Table, substitute

DEFAULT_INTEGERS = ("size_t", "ptrdiff_t")
BY_VALUE = "CharacterLength"

RESULTS = {"int": "integer", "IntegerOrReal": "integer", "int32_t": "integer(kind=4)",
           "int64_t": "integer(kind=8)", "float": "real(kind=4)", "double": "real(kind=8)"}

CONSTANT = re.compile(r"#define (SHMEM_\w*(?:VERSION|NAME_LEN|CMP_..|SYNC_\w+|DATA_SIZE)) (\w+)")


def by_reference(function: Function) -> Function:
    parameters = []
    body = function.body
    for parameter in (p for p in function.parameters if p.type != "..."):
        if not parameter.type.endswith("*") and parameter.type != BY_VALUE:
            stored = "int" if parameter.type in DEFAULT_INTEGERS else parameter.type
            value = f"static_cast<{parameter.type}>(*{parameter.name})"
            body = re.sub(rf"\b{parameter.name}\b", value, body)
            parameter = Parameter(f"const {stored} *", parameter.name)
        parameters.append(parameter)
    body = substitute(body, {"ROUTINE": f'"{function.name.upper()}"'})
    return replace(function, name=f"{function.name}_", parameters=tuple(parameters), body=body)


def sections(own: Table, c_api: Table) -> Iterator[Dict[str, str]]:
    for title in own.titles():
        keys = own.own_keys(title)
        if keys:
            yield {"names": title, **(c_api.keys(keys["like"]) if "like" in keys else {}), **keys}
        else:
            yield from ({"names": name, **c_api.keys(name)} for name in title.split())


def families(own: Table, c_api: Table) -> Iterator[Family]:
    for keys in sections(own, c_api):
        for family in own.expand({**keys, "context": "no"}):
            yield replace(family, functions=tuple(map(by_reference, family.functions)))


def constants(c_header: str) -> str:
    """The C header's numbers that Fortran has too, in lines that suit fixed and free form."""
    return "\n".join(f"      integer {name}\n      parameter ({name} = {value.rstrip('L')})"
                     for name, value in CONSTANT.findall(c_header))


def declarations(api: Sequence[Family], everything: bool) -> str:
    """Of functions, for shmem.fh. MY_PE and NUM_PES are too often a program's variables."""
    lines = []
    for family in (family for family in api if everything or "declared" in family.keys):
        for f in (f for f in family.functions if f.result != "void" and f.name.startswith("shmem")):
            result = family.keys.get("declared") or RESULTS[f.result]
            lines.append(f"      {result}, external :: {f.name[:-1].upper()}\n")
    return "".join(lines)
