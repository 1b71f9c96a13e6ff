"""The build keeps every promise, and the guard notices one that it does not keep."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
GUARD = HERE.parents[1] / "tools" / "check_compatibility.py"
BUILD = sys.argv.pop(1)
PROMISED = (HERE / "promised.txt").read_text()


def guard(promised, *options):
    with tempfile.NamedTemporaryFile("w+") as file:
        file.write(promised)
        file.flush()
        outcome = subprocess.run([sys.executable, GUARD, BUILD, "--list", file.name, *options],
                                 capture_output=True, text=True)
        return outcome, Path(file.name).read_text()


class Compatibility(unittest.TestCase):
    def test_the_build_offers_exactly_what_is_promised(self):
        outcome, _ = guard(PROMISED)
        self.assertEqual(outcome.returncode, 0, outcome.stderr)

    def test_a_removal_or_a_change_fails_and_cannot_be_added_away(self):
        broken = ["constant SHMEM_CMP_EQ 7", "setting gone", "soname libfarside.so.0",
                  "symbol [p]shmem_long_p@@FARSIDE_1 void(long*,int,int)"]
        promised = PROMISED + "\n".join(broken)
        outcome, after = guard(promised, "--add")
        self.assertEqual(outcome.returncode, 1)
        self.assertEqual(outcome.stderr.splitlines()[1:], broken)
        self.assertEqual(after, promised)

    def test_something_new_fails_until_it_is_added(self):
        line = "symbol [p]shmem_long_p@@FARSIDE_1 void(long*,long,int)"
        older = PROMISED.replace(line + "\n", "")
        self.assertEqual(guard(older)[0].stderr.splitlines()[1:], [line])
        self.assertEqual(guard(older, "--add")[1], PROMISED)


unittest.main()
