"""Writes the comparison as Markdown and as CSV."""

import csv
from pathlib import Path
from statistics import median

from .contenders import Case, Contender
from .ratios import Match, Ratio, paired


def time_cell(times: list[float]) -> str:
    if not times:
        return ""
    middle = median(times)
    return f"{middle:,.{2 if middle < 10 else 1 if middle < 100 else 0}f}"


def ratio_cells(ratio: Ratio | None) -> list[str]:
    if not ratio:
        return ["", "", ""]
    return [str(ratio), f"{ratio.target:g}" if ratio.target else "", ratio.verdict]


def print_table(header: list[str], rows: list[list[str]]) -> None:
    if not rows:
        return
    print()
    for cells in [header, ["---"] + ["--:"] * (len(header) - 1), *rows]:
        print(f"| {' | '.join(cells)} |")


def print_match(match: Match, columns: list[Contender], cases: list[Case]) -> None:
    print_table(["Row", *(each.name for each in columns), match.title, "Target", "Result"],
                [[case.name, *(time_cell(each.times_of(case)) for each in columns),
                  *ratio_cells(match.ratio(case))] for case in cases])


def print_yardsticks(contenders: list[Contender]) -> None:
    """How each install does against itself: globals against the heap, and calls against none."""
    pairs = [(case, Case(case.name.replace(part, yardstick)))
             for part, yardstick in ((".global", ".heap"), ("put_1m.", "memcpy_1m."),
                                     ("write_all_", "pwrite_"))
             for case in contenders[0].times if part in case.name]
    print_table(["Within one install", *(each.name for each in contenders)],
                [[f"{case.name} / {other.name}",
                  *(f"{median(paired(each.times[case], each.times[other])):.3f}"
                    for each in contenders)]
                 for case, other in pairs
                 if all(case in each.times and other in each.times for each in contenders)])


def print_skipped(contenders: list[Contender]) -> None:
    notes = [f"- {each.name} skipped {name}: {reason}."
             for each in contenders for name, reason in each.skipped.items()]
    if notes:
        print("", *notes, sep="\n")


def write_csv(matches: list[Match], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["name", "bytes", "ours", "ours_ns", "rival", "rival_ns", "ratio",
                         "least_ratio", "most_ratio", "target", "result"])
        for match in matches:
            for ratio in match.ratios():
                case = ratio.case
                writer.writerow([
                    case.name, case.size, match.ours.name, f"{median(match.ours.times[case]):.3f}",
                    ratio.rival.name, f"{median(ratio.rival.times_of(case)):.3f}",
                    *(f"{each:.4g}" for each in (ratio.value, *ratio.spread)),
                    ratio.target, ratio.verdict])
