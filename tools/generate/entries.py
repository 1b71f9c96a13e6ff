"""Writes the entry points: the profiling names, and the public names that lead to them."""

from typing import Iterable, Sequence

from table import Family, Function, substitute

NOTICE = "Generated from the table in shmem/api."


def entry(function: Function) -> str:
    name = function.name
    body = substitute(function.body, {"ROUTINE": f'"{name.rstrip("_")}"'})
    return f"""\
FARSIDE_API {function.prototype("p" + name)} {{ {function.returning(body)} }}
#ifdef FARSIDE_ALIASES
FARSIDE_API {function.prototype(name)} __attribute__((weak, alias("p{name}")));
#endif
"""


def entries(topic: str, families: Sequence[Family]) -> str:
    """A source file for one topic."""
    definitions = "\n".join(entry(f) for family in families for f in family.functions)
    return f"""\
// {NOTICE}
#include <pshmem.h>

#include "shmem/{topic}.hpp"

namespace farside::shmem {{
extern "C" {{

{definitions}
}}
}}
"""


def forwarder(function: Function, declarations: str) -> str:
    """A source file for one public name. It is small because there are thousands."""
    name = function.name
    return f"""\
/* {NOTICE} */
#include "{declarations}"
{function.prototype("p" + name)};
FARSIDE_FORWARDER {function.prototype(name)} {{ {function.call("p" + name)} }}
"""


def export_list(functions: Iterable[Function], hides_the_rest: bool) -> str:
    names = "".join(f"    {f.name};\n    p{f.name};\n" for f in functions)
    rest = "  local:\n    *;\n" if hides_the_rest else ""
    return f"""\
/* {NOTICE} */
FARSIDE_1 {{
  global:
{names}}};

/* For Farside's own libraries and tools. No promise of compatibility covers these. */
FARSIDE_PRIVATE {{
  global:
    farside_private_*;
{rest}}};
"""
