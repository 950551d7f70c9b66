"""A CSV file that is published again and again, with a crawler that reads every column."""

import csv
from datetime import UTC, datetime

MODULE = """
from ijf_crawl.protocol import Data, Settings, ids, tables

SETTINGS = Settings(**{settings})

def seed(scheduler):
    return None

def sections(data):
    rows = list(tables.rows(data, ["donor"]))
    named = [(row["id"], row) for row in rows] if "id" in rows[0] else ids.for_rows(rows)
    return [Data("row", row | {{"rid": rid}}) for rid, row in named]

def parse(data, p_rid, p_rdate):
    return data.data["rid"], data.data["day"], []

def fields(data):
    return {{name: cell or None for name, cell in data.data.items() if name not in ("id", "rid")}}
"""


class Table:
    def __init__(self, project, rows, **settings):
        self.project, self.rows = project, [*map(dict, rows)]
        self.install(**settings)

    def install(self, *additions, **settings):
        module = MODULE.format(settings={"snapshot": True, "import_label": "file"} | settings)
        self.project.write("\n".join([module, *additions]))

    def publish(self, as_of=None):
        with (path := self.project.folder / "table.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, self.rows[0])
            writer.writeheader()
            writer.writerows(self.rows)
        outcome = self.project.crawl(file=path, as_of=as_of or datetime.now(UTC).date())
        assert outcome.is_complete, str(outcome)
        return outcome

    def story(self):
        """Every event after the first edition, in order, with its record's donor."""
        found = self.project.sql("""
            SELECT fields ->> 'donor', change, differences FROM record_changes JOIN records USING (rid)
            WHERE changed_at > (SELECT min(first_seen) FROM records) ORDER BY changed_at, 1
        """)
        return [
            f"{donor} " + (", ".join("{field}: {old} -> {new}".format(**each) for each in differences or ()) or change)
            for donor, change, differences in found
        ]
