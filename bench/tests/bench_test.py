"""Runs the benchmarks briefly, as a user would. The environment says where the programs are."""

import csv
import json
import os
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

BIN = Path(os.environ["BIN"])
OSHBENCH = BIN / "oshbench"
COMPARE = Path(__file__).resolve().parents[1] / "compare.py"
sys.path.insert(0, str(COMPARE.parent))

Finished = subprocess.CompletedProcess[str]


def run(*command: str | Path, **environment: str) -> Finished:
    return subprocess.run(command, capture_output=True, text=True, timeout=100, check=False,
                          env=os.environ | environment)


def launch(program: str | Path, *arguments: str | Path, pes: int = 2) -> Finished:
    return run(BIN / "oshrun", "-n", str(pes), program, "--quick", *arguments)


class BenchTest(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def output(self, finished: Finished) -> str:
        self.assertEqual(finished.returncode, 0, finished.stderr)
        return finished.stdout

    def results(self, finished: Finished) -> dict[str, Any]:
        return {each["name"]: each for each in json.loads(self.output(finished))["results"]}

    def assert_fails(self, finished: Finished, message: str) -> None:
        self.assertNotEqual(finished.returncode, 0)
        self.assertEqual(finished.stderr.count(message), 1, finished.stderr)


class Rows(BenchTest):
    def assert_all_ran(self, finished: Finished, but: tuple[str, ...] = ()) -> None:
        results = self.results(finished).values()
        self.assertTrue(results)
        self.assertEqual({each["row"] for each in results if each["status"] != "ok"}, {*but})

    def test_every_row_gets_the_right_data(self) -> None:
        for pes, sizes in ((1, "--sizes 8,24"), (2, ""), (3, "--sizes 8,24,40k")):
            with self.subTest(pes=pes):
                options = ["--format", "json", *sizes.split()]
                self.assert_all_ran(launch(OSHBENCH, *options, "--threads", "2", pes=pes))
                self.assert_all_ran(launch(BIN / "oshbench-mpi", *options, pes=pes),
                                    but=("one_way", "isend") if pes == 1 else ())
                self.assert_all_ran(run(os.environ["BARE"], "--quick", *options, BARE_PES=str(pes)))

    def test_the_heap_grows_and_globals_do_not(self) -> None:
        results = self.results(launch(OSHBENCH, "--format", "json", "put_3m"))
        self.assertEqual({name: each["status"] for name, each in results.items()},
                         {"put_3m.heap": "ok", "put_3m.global": "skipped"})

    def test_missing_data_is_noticed(self) -> None:
        rows = ["put", "get", "put_nbi", "get_nbi", "overlap", "put_hot", "put_cold", "sum", "scan",
                "collect", "fcollect", "alltoall", "gups", "halo", "bucket_sort", "random_get",
                "random_fetch_add", "put_signal_nbi"]
        finished = launch(os.environ["LOSSY"], "--format", "json", "--sizes", "4k", "g", *rows)
        self.assert_fails(finished, "put_4k.heap: the data is wrong")
        for each in json.loads(finished.stdout)["results"]:
            self.assertEqual(each["status"], "wrong" if each["row"] in rows else "ok", each)
            self.assertEqual("median_ns" in each, each["row"] not in rows)


class Output(BenchTest):
    ROWS = ["g.heap", "put_4k.heap", "put_2m.global"]

    def test_table(self) -> None:
        self.assertRegex(self.output(launch(OSHBENCH, *self.ROWS)),
                         r"\ng.heap( +[\d.]+){4}\nput_4k.heap( +[\d.]+){5}\nput_2m.global +skipped")

    def test_csv(self) -> None:
        text = self.output(launch(OSHBENCH, "--format", "csv", *self.ROWS))
        header, *lines = csv.reader(text.splitlines())
        word, page, large = (dict(zip(header, line, strict=True)) for line in lines)
        self.assertEqual((word["name"], word["mb_per_second"]), ("g.heap", ""))
        self.assertAlmostEqual(float(page["mb_per_second"]) * float(page["median_ns"]) / 4096e3, 1,
                               places=2)
        self.assertEqual(large["reason"], "globals hold only 1 MiB")

    def test_json_in_a_file(self) -> None:
        path = self.folder / "results.json"
        self.assertEqual(self.output(launch(OSHBENCH, "--format=json", "--output", path, "g")), "")
        for each in json.loads(path.read_text())["results"]:
            self.assertTrue(0 < each["least_ns"] <= each["median_ns"] <= each["most_ns"])


class CommandLine(BenchTest):
    def test_names_and_options_choose_the_cases(self) -> None:
        finished = launch(OSHBENCH, "--format", "json", "--sizes", "24,512:2k", "--memory", "heap",
                          "get", "get_1k", "put_nbi_8.global", "thread_fetch_add")
        self.assertEqual([name for name, each in self.results(finished).items()
                          if each["status"] == "ok"],
                         ["get_24.heap", "get_512.heap", "get_1k.heap", "get_2k.heap",
                          "put_nbi_8.global", "thread_fetch_add.heap"])

    def test_help_lists_the_rows(self) -> None:
        self.assertIn("bucket_sort", self.output(launch(OSHBENCH, "--help")))

    def test_each_mistake_is_named_once(self) -> None:
        for arguments, message in {
            "putt": "no row 'putt'", "g_8": "no row 'g_8'", "put.stack": "no memory 'stack'",
            "barrier_all.global": "does not run on globals", "--fast": "no option '--fast'",
            "--sizes": "--sizes needs a value", "--sizes 12": "multiple of 8",
            "--sizes 8,": "write sizes as", "--sizes 4kb": "write sizes as",
            "--sizes 1m:8": "smaller size", "--sizes 99999999999999999999k": "largest size",
            "--threads 0": "--threads takes", "--format xml": "no format 'xml'",
            f"--output {self.folder}/absent/file": "cannot write",
        }.items():
            with self.subTest(arguments):
                self.assert_fails(launch(OSHBENCH, *arguments.split()), message)

    def test_a_small_heap_is_named(self) -> None:
        self.assert_fails(run(OSHBENCH, "put_64m", SHMEM_SYMMETRIC_SIZE="16m"), "heap is too small")


class Compare(BenchTest):
    def compare(self, wrapper: str, *arguments: str) -> Finished:
        """This build stands in for the peer."""
        peer = [shlex.quote(str(BIN / program)) for program in (wrapper, "oshrun")]
        return run(sys.executable, COMPARE, "--quick", "--rounds", "2", "--farside", BIN,
                   "--peer", "twin", *peer, "--output", self.folder, *arguments)

    def text_of_plot(self, name: str) -> str:
        return " ".join(ElementTree.parse(self.folder / name).getroot().itertext())

    def test_headline_rows(self) -> None:
        self.assertRegex(self.output(self.compare("oshcc")),
                         r"(?s)Farside / twin.*barrier_8_pes.*launch_to_exit.*"
                         r"Farside inline / bare.*put_1m.heap / memcpy_1m.heap")
        self.assertIn("launch_to_exit", self.text_of_plot("shmem-ratios.svg"))
        targets = self.targets("shmem-ratios.csv")
        self.assertEqual((targets["g.global", "twin"], targets["g.global", "bare"]), ("0.012", "3"))

    def test_mpi_sweep(self) -> None:
        finished = self.compare("mpicc", "--mpi", "--sweep", "--sizes", "8:32")
        self.assertIn("| allreduce_16 |", self.output(finished))
        self.assertIn("one_way", self.text_of_plot("mpi-sweep.svg"))

    def targets(self, name: str) -> dict[tuple[str, str], str]:
        """By row and rival."""
        lines = csv.DictReader((self.folder / name).read_text().splitlines())
        return {(line["name"], line["rival"]): line["target"] for line in lines}

    def test_polling_is_set_against_our_own_waiting_and_no_peer(self) -> None:
        self.output(self.compare("oshcc", "--tcp", "ping_pong_fetch", "ping_pong_load"))
        self.assertEqual(self.targets("tcp-ratios.csv"),
                         {("ping_pong.heap", "twin"): "",
                          ("ping_pong_fetch", "its ping_pong.heap"): "1",
                          ("ping_pong_load", "its ping_pong.heap"): "3"})

    def test_only_collectives_keep_their_targets_on_more_pes(self) -> None:
        self.output(self.compare("mpicc", "--mpi", "--tcp", "--pes", "3", "one_way_8", "bcast_64"))
        self.assertEqual(self.targets("mpi-tcp-ratios.csv"),
                         {("one_way_8", "twin"): "", ("bcast_64", "twin"): "1.05"})

    def test_tcp_covers_both_apis_unless_something_names_one(self) -> None:
        from compare import chosen_contests, parse_arguments

        for options, names in {"--tcp": "tcp mpi-tcp", "--tcp --mpi": "mpi-tcp", "--mpi": "mpi",
                               "--tcp --shmem": "tcp", "--tcp g": "tcp", "": "shmem"}.items():
            contests = chosen_contests(parse_arguments(options.split()))
            self.assertEqual([contest.name for contest in contests], names.split())

    def test_every_target_over_tcp_has_a_row_that_the_benchmark_knows(self) -> None:
        from comparison.contenders import without_memory
        from comparison.contests import MPI_ON_TCP, ON_TCP

        for contest, program in ((ON_TCP, OSHBENCH), (MPI_ON_TCP, BIN / "oshbench-mpi")):
            names = self.results(launch(program, "--format", "json", *contest.headline_rows))
            self.assertLessEqual({*contest.targets_on(2)}, {*map(without_memory, names)})

    def test_a_conda_peer_takes_part_only_where_it_is_installed(self) -> None:
        from compare import arrange_matches, parse_arguments, with_defaults
        from comparison.contests import MPI

        folder = self.folder / "my peers"
        (folder / "mpich").mkdir(parents=True)
        arguments = with_defaults(parse_arguments(["--mpi", "--conda", str(folder)]), MPI)
        [match] = arrange_matches(arguments, self.folder)
        self.assertEqual([peer.name for peer in match.rivals], ["Open MPI 4", "MPICH 4", "MPICH 5"])
        self.assertIn(f"{folder}/mpich/bin/mpicc", match.rivals[-1].wrapper)
        self.assertEqual(match.rivals[-1].launcher[0], f"{folder}/mpich/bin/mpiexec.hydra")

    def test_verdicts(self) -> None:
        from comparison.contenders import Case, Contender
        from comparison.ratios import Match

        case = Case("g.heap")

        def contender(*times: float) -> Contender:
            return Contender("", [], [], self.folder, {case: [*times]})

        rivals = [contender(90, 90, 90), contender(10, 40, 20)]
        expectations: list[tuple[tuple[float, ...], dict[str, float], float, str]] = [
            ((5, 20, 30), {"g": 0.5}, 0.5, "met"), ((5, 20, 30), {}, 0.5, ""),
            ((5, 20, 30), {"g": 0.5, "g.heap": 0.4}, 0.5, "missed"),
            ((20, 80, 1), {"g": 0.5}, 2, "lost"), ((20, 80, 1), {"g": 3.0}, 2, "met"),
            ((20, 80, 1), {"g": 1.5}, 2, "missed"),
        ]
        for times, targets, value, verdict in expectations:
            [ratio] = Match(contender(*times), rivals, targets).ratios()
            self.assertEqual((ratio.value, ratio.verdict), (value, verdict))


if __name__ == "__main__":
    unittest.main()
