"""Measures the matching of names: `python -m benchmarks.organizations FOLDER [--sample SEED]`.

The folder holds `vendors.csv` (parent, name) and `other_vendors.csv.gz` (name), from GoC-Spending/contracts-data.
"""

import argparse
import csv
import gzip
import random
import time
from collections import Counter
from pathlib import Path

from ijf_crawl.names.matching import match
from ijf_crawl.names.reading import read
from ijf_crawl.names.suggestions import suggest


def load(folder):
    """The parent of each labelled name, and every name."""
    with (folder / "vendors.csv").open(encoding="utf-8", newline="") as file:
        parents = {row["name"]: row["parent"] for row in csv.DictReader(file)}
    with gzip.open(folder / "other_vendors.csv.gz", "rt", encoding="utf-8", newline="") as file:
        return parents, list(dict.fromkeys([*parents, *(row["name"] for row in csv.DictReader(file))]))


def scores(parents, groups):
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


def with_all_accepted(groups, suggestions):
    parent = {}

    def root(group):
        while group in parent:
            group = parent[group]
        return group

    for each in suggestions:
        if (one := root(each.org_id)) != (other := root(each.other_org_id)):
            parent[other] = one
    return {name: root(group) for name, group in groups.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sample", type=int, metavar="SEED", help="Print 100 unlabelled names that joined a group.")
    arguments = parser.parse_args()
    parents, names = load(arguments.folder)
    started = time.process_time()
    readings = {name: read(name) for name in names}
    were_read = time.process_time()
    matches = match(readings)
    suggestions = suggest(readings, matches)
    print(f"{len(names):,} names: {were_read - started:.1f} s of CPU to read them, ", end="")
    print(f"{time.process_time() - were_read:.1f} s to match them and make {len(suggestions):,} suggestions")
    groups = {each.name: each.org_id for each in matches}
    for title, grouping in (("Rules", groups), ("Every suggestion", with_all_accepted(groups, suggestions))):
        print(f"{title}:", ", ".join(f"{name} {value:.4f}" for name, value in scores(parents, grouping).items()))
    if arguments.sample is not None:
        labelled = {groups[name] for name in parents}
        joined = [each for each in matches if each.name not in parents and each.org_id in labelled]
        print(f"100 of the {len(joined):,} unlabelled names that joined a labelled group:")
        for each in random.Random(arguments.sample).sample(joined, 100):
            print(f"  {each.name} = {each.joined_to}")


if __name__ == "__main__":
    main()
