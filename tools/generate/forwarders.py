"""Makes an object file for each public name, from the compiled pattern of a forwarder."""

import argparse
import subprocess
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objcopy", required=True)
    parser.add_argument("--pattern", required=True, help="the object file to copy")
    parser.add_argument("--names", type=Path, required=True, help="a file with one on each line")
    parser.add_argument("--folder", type=Path, required=True, help="where NAME.o goes")
    options = parser.parse_args()

    for name in options.names.read_text().split():
        twin = ("P" if name[0].isupper() else "p") + name
        subprocess.run([options.objcopy, f"--redefine-sym=farside_forwarder={name}",
                        f"--redefine-sym=farside_twin={twin}", options.pattern,
                        options.folder / f"{name}.o"], check=True)


if __name__ == "__main__":
    main()
