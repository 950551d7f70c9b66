"""Times the matching of names and a profile, and scores the matching on labelled vendors.

Their folder holds `vendors.csv` (parent, name) and `other_vendors.csv.gz` (name), from GoC-Spending/contracts-data.
"""

import csv
import gzip
import random
import time
from collections import Counter
from pathlib import Path

import pyarrow as pa

from benchmarks import awards
from benchmarks.harness import PIPE, Folder, Measure, folder, median, require
from ijf_crawl.names.index import NameIndex

_NAMES, _NEW_NAMES = 120_000, 300
_SAMPLE_SEED = 3


def load(labelled: Path) -> tuple[dict[str, str], list[str]]:
    """The parent of each labelled name, and every name."""
    with (labelled / "vendors.csv").open(encoding="utf-8", newline="") as file:
        parents = {row["name"]: row["parent"] for row in csv.DictReader(file)}
    with gzip.open(labelled / "other_vendors.csv.gz", "rt", encoding="utf-8", newline="") as file:
        return parents, list(dict.fromkeys([*parents, *(row["name"] for row in csv.DictReader(file))]))


def scores(parents: dict[str, str], groups: dict[str, str]) -> dict[str, float]:
    """Over the labelled names only."""
    both = Counter((parent, groups[name]) for name, parent in parents.items())
    true, found = Counter(parents.values()), Counter(groups[name] for name in parents)
    right, wanted, made = (sum(n * (n - 1) for n in sizes.values()) for sizes in (both, true, found))
    precision = sum(n * n / found[group] for (_, group), n in both.items()) / len(parents)
    recall = sum(n * n / true[parent] for (parent, _), n in both.items()) / len(parents)
    return {
        "pairwise precision": right / made,
        "pairwise F1": 2 * right / (made + wanted),
        "B-cubed F1": 2 * precision * recall / (precision + recall),
    }


def with_all_accepted(groups: dict[str, str], suggestions: pa.Table) -> dict[str, str]:
    parent: dict[str, str] = {}

    def root(group: str) -> str:
        while group in parent:
            group = parent[group]
        return group

    for each in suggestions.to_pylist():
        if (one := root(each["org_id"])) != (other := root(each["other_org_id"])):
            parent[other] = one
    return {name: root(group) for name, group in groups.items()}


def vendors(labelled: Path) -> None:
    """Real vendors, of which some are labelled: the scores, and 100 other names that joined those, to be read."""
    parents, names = load(labelled)
    began = time.process_time()
    index = NameIndex.of(names)
    suggestions = index.suggestions
    print(f"  {len(names):,} names, {len(suggestions):,} suggestions: {time.process_time() - began:.1f} s of CPU")
    groups = {name: name for name in names} | index.org_ids()
    for title, grouping in (("rules", groups), ("every suggestion", with_all_accepted(groups, suggestions))):
        print(f"  {title:<34}" + ", ".join(f"{name} {value:.4f}" for name, value in scores(parents, grouping).items()))
    labelled_name = {groups[name]: name for name in reversed(parents)}
    joined = [name for name in names if name not in parents and groups[name] in labelled_name]
    print(f"  100 of the {len(joined):,} unlabelled names that joined a labelled group:")
    for name in random.Random(_SAMPLE_SEED).sample(joined, 100):
        print(f"    {name!r} = {labelled_name[groups[name]]!r}")


def organizations(rounds: int) -> None:
    """1,000,000 contracts with 120,000 names: a profile, and a day that brings 300 new names."""
    rows = 1_000_000
    with folder("") as place:
        _report("import and first build", _imported(place, range(rows), range(_NAMES)))
        for title, name in (("show a supplier", awards.supplier(0)), ("show a buyer of 10,000", "Department 5")):
            _report(title, median([place.run(PIPE, "org", "show", name) for _ in range(rounds)]))
        days = []
        for start in range(0, rounds * _NEW_NAMES, _NEW_NAMES):
            numbers = range(rows + 2 * start, rows + 2 * (start + _NEW_NAMES))
            days.append(_imported(place, numbers, range(_NAMES + start, _NAMES + start + _NEW_NAMES)))
        _report("import and build of a day", median(days))
        newest = awards.supplier(_NAMES + rounds * _NEW_NAMES - 1)
        require(newest in place.run(PIPE, "org", "show", newest).output, f"{newest} was not matched.")


def _imported(place: Folder, numbers: range, suppliers: range) -> Measure:
    awards.write(place.path / "awards.csv", numbers, suppliers)
    return place.run(PIPE, "pro", "bench", "import", "awards.csv", "--no-text")


def _report(title: str, measure: Measure) -> None:
    print(f"  {title:<34}{measure}, {measure.cpu:.1f} s of CPU", flush=True)
