"""The manual agrees with the tables, the programs and the examples."""

import re
import subprocess
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
BIN = Path(sys.argv.pop(1))
PAGES = [ROOT / "README.md", *DOCS.glob("*.md")]


def anchors_of(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


def squeezed(code):
    return " ".join(code.split())


class Docs(unittest.TestCase):
    def test_the_settings_page_has_each_setting_with_its_variables_and_default(self):
        table = re.findall(r'^SETTING\((\w+),\s*\w+,\s*"([^"]*)",\s*"([^"]*)"',
                           (ROOT / "base" / "settings.def").read_text(), re.M)
        # Only the first table has a column for other variables.
        page = re.findall(r"^\| `(\w+)` \|(?:([^|]*)\|)? `?([^|`]*)`? \|[^|]*\|$",
                          (DOCS / "settings.md").read_text(), re.M)
        self.assertGreater(len(table), 20)
        self.assertCountEqual(
            [(name, re.findall(r"\w+", others), default) for name, others, default in page],
            [(name, others.split(), default or "unset") for name, default, others in table])

    def test_the_mpi_page_lists_exactly_what_is_unsupported(self):
        section = (DOCS / "mpi.md").read_text().split("## Unsupported")[1].split("\n## ")[0]
        table = (BIN.parent / "mpi_compat" / "generated" / "unsupported_names.txt").read_text()
        self.assertCountEqual(re.findall(r"`(MPI_[A-Z][a-z]\w+)`", section), table.split())

    def test_every_link_leads_somewhere(self):
        links = [(page, link) for page in PAGES
                 for link in re.findall(r"\]\(([^):]+)\)", page.read_text())]
        self.assertGreater(len(links), 30)
        for page, link in links:
            with self.subTest(page=page.name, link=link):
                name, _, anchor = link.partition("#")
                target = page.parent / name if name else page
                self.assertTrue(target.exists())
                if anchor:
                    self.assertIn(anchor, anchors_of(target))

    def test_the_tutorial_quotes_only_code_that_the_tests_run(self):
        examples = squeezed("".join(path.read_text() for path in (ROOT / "examples").glob("*.c*")))
        quotes = re.findall(r"```(?:c|cpp)\n(.*?)```", (DOCS / "tutorial.md").read_text(), re.S)
        self.assertGreater(len(quotes), 3)
        for quote in quotes:
            self.assertIn(squeezed(quote), examples)

    def test_each_program_has_a_manual_page_with_all_its_options(self):
        for program in BIN.iterdir():
            with self.subTest(program=program.name):
                page = (DOCS / "man" / f"{program.name}.1").read_text().replace("\\-", "-")
                self.assertIn(program.name, page.split(".SH")[1])
                if program.read_bytes().startswith(b"#!"):
                    usage = program.read_text().replace("\n#", "\n")
                else:
                    usage = subprocess.check_output([program, "--help"], text=True)
                listed = " ".join(re.findall(r"^ {2,3}(-\S+)", usage, re.M))
                options = re.findall(r"-[-\w:]+", listed)
                self.assertTrue(options)
                self.assertEqual(set(options) - set(re.findall(r"-[-\w:]+", page)), set())


unittest.main()
