#!/usr/bin/env python3
"""Spares a second build of Farside from compiling what the first has compiled.

    reuse_objects.py save STORE SOURCE_FOLDER BUILD_FOLDER
    reuse_objects.py launch STORE SOURCE_FOLDER BUILD_FOLDER COMPILER ARGUMENT...

The second form is a compiler launcher. It takes the saved object only if, apart from those two
folders, the command is the same, and so is each file of theirs that the first compiler read.
ccache cannot do that, since the two builds lay their folders out differently.
"""

import hashlib
import json
import shutil
import sys
from os import execvp
from pathlib import Path

# What differs between the builds, and leaves the code as it is.
IGNORED = {"-Werror", "-Winvalid-pch", "-Wno-error=invalid-pch", "-MD"}
IGNORED_WITH_VALUE = {"-o", "-MT", "-MF"}


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def value_of(option: str, command: list[str]) -> str:
    return command[command.index(option) + 1]


class Tree:
    def __init__(self, source: str, build: str) -> None:
        self.source, self.build = source, build

    def general(self, text: str) -> str:
        return text.replace(self.build, "<build>").replace(self.source, "<source>")

    def own(self, text: str) -> str:
        return text.replace("<build>", self.build).replace("<source>", self.source)

    def key_of(self, command: list[str]) -> str:
        kept = []
        for before, word, after in zip(["", *command], command, [*command[1:], ""]):
            is_precompiled = "cmake_pch" in (after if word == "-include" else word)
            if not (is_precompiled or word in IGNORED or {before, word} & IGNORED_WITH_VALUE):
                kept.append(self.general(word))
        return digest(repr(kept).encode())


def save(store: Path, tree: Tree) -> None:
    import shlex  # Not above, where each launch would pay for them.
    import subprocess

    build = Path(tree.build)
    if not (build / "build.ninja").exists():
        return
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    inputs = {}
    for block in filter(None, listing.split("\n\n")):
        heading, *lines = block.splitlines()
        if heading.endswith("(VALID)"):
            inputs[heading.split(": #deps")[0]] = [line.strip() for line in lines]

    for entry in json.loads((build / "compile_commands.json").read_text()):
        command = shlex.split(entry["command"])
        output = Path(entry["directory"], value_of("-o", command))
        name = str(output.relative_to(build))
        if name.startswith("tests/") or name not in inputs:
            continue
        read = [(build / path).resolve() for path in inputs[name]
                if "cmake_pch" not in path and not path.startswith(("/usr/include", "/usr/lib"))]
        if all(path.exists() and path.stat().st_mtime <= output.stat().st_mtime for path in read):
            saved = store / tree.key_of(command)
            shutil.copyfile(output, saved)
            saved.with_suffix(".json").write_text(json.dumps(
                {tree.general(str(path)): digest(path.read_bytes()) for path in read}))


def launch(store: Path, tree: Tree, command: list[str]) -> None:
    saved = store / tree.key_of(command)
    try:
        inputs = json.loads(saved.with_suffix(".json").read_text())
        is_same = all(digest(Path(tree.own(path)).read_bytes()) == inputs[path] for path in inputs)
    except OSError:
        is_same = False
    if not is_same:
        execvp(command[0], command)
    output = value_of("-o", command)
    shutil.copyfile(saved, output)
    Path(value_of("-MF", command)).write_text(f"{output}:\n")


if __name__ == "__main__":
    if sys.argv[1] == "save":
        save(Path(sys.argv[2]), Tree(*sys.argv[3:5]))
    else:
        launch(Path(sys.argv[2]), Tree(*sys.argv[3:5]), sys.argv[5:])
