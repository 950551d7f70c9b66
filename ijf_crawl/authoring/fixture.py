"""A fixture: a folder of responses that a person can read and edit, and the records that they should give."""

import filecmp
import json
import mimetypes
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from datetime import datetime, time
from pathlib import Path
from typing import Any

import pyarrow as pa

from ijf_crawl.engine.plan import Plan, day, packed
from ijf_crawl.errors import IjfError
from ijf_crawl.loading.sources import Source

MANIFEST, GOLDEN = "fixture.json", "golden.json"
SKELETON = Path(__file__).parent / "skeleton"


@dataclass
class Answer:
    #: A final `*` stands for anything.
    url: str
    method: str = "GET"
    #: Text that the request's body must contain.
    sent: str = ""
    status: int = 200
    #: Holds the body.
    file: str = ""
    #: Where redirects ended.
    final_url: str = ""
    headers: dict[str, str] = field(default_factory=dict)

    def fits(self, method: str, url: str, body: str) -> bool:
        is_url = url.startswith(self.url[:-1]) if self.url.endswith("*") else url == self.url
        return is_url and method == self.method.upper() and self.sent in body

    @property
    def all_headers(self) -> dict[str, str]:
        guessed = mimetypes.guess_type(self.file)[0] or ""
        return {"content-type": guessed} | {name.lower(): value for name, value in self.headers.items()}


@dataclass
class Fixture:
    folder: Path
    first_day: str
    last_day: str
    #: `date`, `hist`, or `import`, which reads the first response as the imported file.
    mode: str = "date"
    #: The recording ended at its limit of requests, so some are expected to have no answer.
    stopped: bool = False
    #: The rows that STATEMENT gives.
    statement: list[dict[str, Any]] = field(default_factory=list)
    responses: list[Answer] = field(default_factory=list)

    @property
    def plan(self) -> Plan:
        first, last = day(self.first_day), day(self.last_day)
        start, end = datetime.combine(first, time.min), datetime.combine(last, time.max)
        file = f"{self.responses[0].file}#fixture" if self.mode == "import" else None
        rows = packed(pa.Table.from_pylist(self.statement)) if self.statement else None
        mode: Any = self.mode
        return Plan(mode, start.isoformat(), end.isoformat(), str(last), file=file, rows=rows)

    def save(self) -> None:
        usual = asdict(Answer(""))
        answers = [{k: v for k, v in asdict(answer).items() if v != usual[k]} for answer in self.responses]
        manifest = {name: value for name, value in asdict(self).items() if value and name != "folder"}
        write_json(self.folder / MANIFEST, manifest | {"responses": answers})


def folder_of(source: Source) -> Path:
    return source.folder / "fixtures"


def folders(source: Source) -> list[Path]:
    return sorted(path for path in folder_of(source).glob("[!._]*") if path.is_dir())


def is_skeleton(folder: Path) -> bool:
    """Whether it is still the fixture that `pipe new` wrote."""
    names = sorted(file.name for file in folder.iterdir())
    return filecmp.cmpfiles(folder, SKELETON / "fixtures" / "sample", names, shallow=False)[0] == names


def load(folder: Path) -> Fixture:
    path = folder / MANIFEST
    try:
        manifest = dict(read_json(path))
        answers = [Answer(**answer) for answer in manifest.pop("responses", ())]
        fixture = Fixture(folder, **manifest, responses=answers)
        _require_texts([fixture.first_day, fixture.last_day, *(v for a in answers for v in (a.url, a.sent, a.file))])
    except (TypeError, ValueError) as error:
        raise IjfError(f"{path} is not a fixture: {error}. See Fixtures in docs/writing-a-crawler.md.") from error
    if fixture.mode not in ("date", "hist", "import") or not answers:
        raise IjfError(f"{path} needs at least one response, and a mode of date, hist or import. Fix it.")
    for file in (folder / answer.file for answer in answers if answer.file):
        if not file.is_file():
            raise IjfError(f"{path} names {file.name}, which is not beside it. Restore the file or fix the name.")
    return fixture


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise IjfError(f"{path} cannot be read as JSON: {error}. Fix or restore it.") from error


def write_json(path: Path, value: object) -> None:
    try:
        path.write_text(json.dumps(value, indent=2, ensure_ascii=False, default=str) + "\n", encoding="utf-8")
    except OSError as error:
        raise IjfError(f"{path} cannot be written: {error.strerror}. Check its permissions.") from error


def _require_texts(values: Iterable[object]) -> None:
    for value in values:
        if not isinstance(value, str):
            raise TypeError(f"{value!r} stands where text in quotes should")
