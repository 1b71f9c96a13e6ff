"""Reads the MPI table, and expands its rows into functions."""

import configparser
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Dict, Iterator, List, Optional, Tuple

DICTIONARIES = ("parameters", "handle_types", "callbacks", "runs", "phrases")
SHORTHANDS = {"in": "const void *", "out": "void *", "text": "const char *",
              "seen": "const MPI_Status *"}
# The ordinary and the large type, and the suffixes of the large forms.
WIDENING = {"COUNT": ("int", "MPI_Count", ["_c"]), "SIZE": ("int", "MPI_Count", ["_c", "_x"]),
            "AINT": ("MPI_Aint", "MPI_Count", ["_c"]),
            "EXTENT": ("MPI_Aint", "MPI_Count", ["_c", "_x"]),
            "DISPL": ("int", "MPI_Aint", ["_c"])}
PARAMETER = re.compile(r"(\w+)(?::(\w+))?(\**)(\[\]\*|\[\]\[3\]|\[\])?")


def c_type(word: str) -> str:
    return SHORTHANDS.get(word, f"MPI_{word}" if word[0].isupper() else word)


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    stars: str = ""
    array: str = ""

    def declaration(self, large: bool) -> str:
        if self.name == "...":
            return self.name
        base = WIDENING[self.kind][:2][large] if self.kind in WIDENING else c_type(self.kind)
        const = "const " if self.array == "[]" else ""
        gap = "" if base.endswith("*") else " "
        return f"{const}{base}{gap}{self.stars}{self.name}{self.array.rstrip('*')}"


@dataclass(frozen=True)
class Function:
    name: str
    topic: str
    parameters: Tuple[Parameter, ...]
    body: Optional[str]  # None if the function is unsupported.
    result: Optional[str] = None  # None if it returns an error code.
    large: bool = False

    def prototype(self, name: str) -> str:
        listed = ", ".join(p.declaration(self.large) for p in self.parameters) or "void"
        return f"{self.result or 'int'} {name}({listed})"


def read_ini(path: Path) -> Dict[str, Dict[str, str]]:
    class Parser(configparser.ConfigParser):
        def optionxform(self, optionstr: str) -> str:
            return optionstr

    parser = Parser(interpolation=None, delimiters=("=",))
    parser.read_string(path.read_text(), str(path))
    return {title: {key: " ".join(text.split()) for key, text in parser[title].items()}
            for title in parser.sections()}


class MpiTable:
    def __init__(self, path: Path) -> None:
        self._sections = read_ini(path)
        self._kinds = {name: kind for kind, names in self._sections["parameters"].items()
                       for name in names.split()}
        self._rows = {key.split()[0].removeprefix("{I}"): text
                      for title, rows in self._sections.items() if title != "parameters"
                      for key, text in rows.items()}

    def handle_types(self) -> List[str]:
        return self._sections["handle_types"]["names"].split()

    def callbacks(self) -> List[Function]:
        return list(self.expand("callbacks", self._sections["callbacks"]))

    def functions(self) -> List[Function]:
        return [function for title, rows in self._sections.items() if title not in DICTIONARIES
                for function in self.expand(title, rows)]

    def _parameters(self, words: str) -> Iterator[Parameter]:
        for word in words.split():
            if word.startswith("@"):
                yield from self._parameters(self._rows[word[1:]].partition("=>")[0])
            elif parts := PARAMETER.fullmatch(word):
                name, kind, stars, array = parts.groups("")
                yield Parameter(name, kind or self._kinds.get(name, "int"), stars, array)
            elif word == "...":
                yield Parameter(word, "")
            else:
                raise ValueError(f"'{word}' is no parameter")

    def _body(self, row: str) -> str:
        return self.expand_body(row.partition("=>")[2].strip())

    def expand_body(self, body: str) -> str:
        body = re.sub(r"@(\w+)", lambda name: self._body(self._rows[name[1]]), body)
        phrases = self._sections["phrases"]
        body = re.sub(r"\b[A-Z_]+\b", lambda word: phrases.get(word[0], word[0]), body)
        return re.sub(r"\$(\w+)", r'Named{\1, "\1"}', body)

    def expand(self, title: str, rows: Dict[str, str]) -> Iterator[Function]:
        for key, row in rows.items():
            name, _, result = key.partition(" ")
            function = Function(f"MPI_{name.removeprefix('{I}')}", title,
                                tuple(self._parameters(row.partition("=>")[0])),
                                self._body(row) or None, c_type(result) if result else None)
            for form in collective_forms(function) if name.startswith("{I}") else [function]:
                yield from count_forms(form)


def collective_forms(function: Function) -> Iterator[Function]:
    assert function.body
    request = Parameter("request", "Request", "*")
    yield replace(function, body=function.body.replace("CALL", "Collective(comm).start()"))
    started = 'Collective(comm).start(out(Named{request, "request"}))'
    yield replace(function, name=f"MPI_I{function.name[4:].lower()}",
                  parameters=(*function.parameters, request),
                  body=function.body.replace("CALL", started))
    yield replace(function, name=f"{function.name}_init",
                  body=function.body.replace("CALL", started.replace(".start(", ".prepare(")),
                  parameters=(*function.parameters, Parameter("info", "Info"), request))


def count_forms(function: Function) -> Iterator[Function]:
    suffixes = {suffix for p in function.parameters if p.kind in WIDENING
                for suffix in WIDENING[p.kind][2]}
    for suffix in ["", *sorted(suffixes)]:
        large = bool(suffix)
        body = function.body and re.sub(r"\bLARGE\b", str(large).lower(), function.body)
        yield replace(function, name=function.name + suffix, body=body, large=large)
