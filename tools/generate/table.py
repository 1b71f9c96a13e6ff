"""Reads an API table, and expands its sections into functions."""

import configparser
import itertools
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Dict, Iterator, List, Mapping, Optional, Tuple

C_TYPES = {
    "longdouble": "long double", "schar": "signed char", "longlong": "long long",
    "uchar": "unsigned char", "ushort": "unsigned short", "uint": "unsigned int",
    "ulong": "unsigned long", "ulonglong": "unsigned long long",
    "size": "size_t", "ptrdiff": "ptrdiff_t",
    "complexd": "double _Complex", "complexf": "float _Complex",
    **{name: name for name in ("float", "double", "char", "short", "int", "long")},
    **{f"{u}int{bits}": f"{u}int{bits}_t" for u in ("", "u") for bits in (8, 16, 32, 64)},
}


@dataclass(frozen=True)
class Parameter:
    type: str
    name: str

    def __str__(self) -> str:
        return declare(self.type, self.name)


@dataclass(frozen=True)
class Function:
    name: str
    result: str
    parameters: Tuple[Parameter, ...]
    body: str
    type_name: Optional[str] = None
    element_size: str = "1"  # A C expression.
    takes_context: bool = False

    def prototype(self, name: str) -> str:
        listed = ", ".join(map(str, self.parameters)) or "void"
        return f"{declare(self.result, name)}({listed})"

    def call(self, name: str) -> str:
        """A statement that passes this function's parameters on to `name`."""
        arguments = ", ".join(p.name for p in self.parameters if p.name)
        return self.returning(f"{name}({arguments})")

    def returning(self, expression: str) -> str:
        return f"{expression};" if self.result == "void" else f"return {expression};"


@dataclass(frozen=True)
class Family:
    """The functions of one section, for one word of its `each`."""

    keys: Mapping[str, str]
    functions: Tuple[Function, ...]

    def has(self, flag: str) -> bool:
        return self.keys.get(flag) == "yes"

    @property
    def generic_name(self) -> str:
        return self.keys["names"].split()[0].replace("{type}_", "")


def declare(c_type: str, name: str) -> str:
    return f"{c_type}{name}" if c_type.endswith("*") else f"{c_type} {name}".strip()


def substitute(text: str, words: Mapping[str, str]) -> str:
    return re.sub(r"\b[A-Z]+\b", lambda word: words.get(word[0], word[0]), text)


def parse_signature(signature: str) -> Tuple[str, Tuple[Parameter, ...]]:
    result, listed = signature.rstrip(")").split("(")
    parameters = []
    for text in listed.split(","):
        if text.strip() != "void":
            c_type, name = re.split(r"(?<!\w)(?=\w*$)", text.strip(), maxsplit=1)
            parameters.append(Parameter(c_type.strip(), name))
    return result.strip(), tuple(parameters)


class Table:
    def __init__(self, path: Path, base: Optional["Table"] = None) -> None:
        """`base` has the sections and the sets of types that this table names and lacks."""
        self._base = base
        self._parser = configparser.ConfigParser(interpolation=None)
        self._parser.read_string(path.read_text(), str(path))
        self._sets: Dict[str, str] = {**(base._sets if base else {}), **self._parser["types"]}

    def titles(self) -> List[str]:
        return [title for title in self._parser.sections() if title != "types"]

    def own_keys(self, title: str) -> Dict[str, str]:
        return {key: " ".join(text.split()) for key, text in self._parser[title].items()}

    def keys(self, title: str) -> Dict[str, str]:
        if self._base and title not in self._parser:
            return self._base.keys(title)
        own = self.own_keys(title)
        return {**self.keys(own["like"]), **own} if "like" in own else own

    def families(self) -> Iterator[Family]:
        for title in self.titles():
            yield from self.expand({"names": title, **self.keys(title)})

    def expand(self, keys: Mapping[str, str]) -> Iterator[Family]:
        spellings = ("x", "") if "{x}" in keys["names"] else ("",)
        for word, x in itertools.product(keys.get("each", "none").split(), spellings):
            public, _, inner = word.partition(":")
            chosen = {key: text.replace("{op}", (inner or public) if key == "body" else public)
                      for key, text in keys.items()}
            chosen["names"] = chosen["names"].replace("{x}", x)
            yield Family(chosen, tuple(self._functions(chosen)))

    def _type_names(self, words: str) -> List[str]:
        sets = self._sets
        return [name for word in words.split()
                for name in (self._type_names(sets[word]) if word in sets else [word])]

    def _elements(self, keys: Mapping[str, str]) -> Iterator[Tuple[str, Optional[str], str, str]]:
        """Each name, with the name, the C type and the size of its elements."""
        for pattern in keys["names"].split():
            if "{type}" in pattern:
                for word in self._type_names(keys["types"]):
                    name, _, stands_for = word.partition(":")
                    c_type = C_TYPES.get(stands_for or name, stands_for)
                    yield pattern.format(type=name), name, c_type, f"sizeof({c_type})"
            elif "{bits}" in pattern:
                for word in keys["bits"].split():
                    name, _, size = word.partition(":")
                    yield pattern.format(bits=name), None, "void", size or str(int(name) // 8)
            else:
                yield pattern, None, "void", "1"

    def _functions(self, keys: Mapping[str, str]) -> Iterator[Function]:
        for name, type_name, c_type, size in self._elements(keys):
            words = {"TYPE": c_type, "SIZE": size}
            result, parameters = parse_signature(substitute(keys["signature"], words))
            body = substitute(keys["body"], words)
            plain = Function(name, result, parameters,
                             substitute(body, {"CTX": "SHMEM_CTX_DEFAULT"}), type_name, size)
            yield plain
            if keys.get("context") == "yes":
                yield replace(plain, name=name.replace("_", "_ctx_", 1),
                              parameters=(Parameter("shmem_ctx_t", "ctx"), *parameters),
                              body=substitute(body, {"CTX": "ctx"}), takes_context=True)
