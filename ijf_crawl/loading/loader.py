"""Imports a crawler afresh, so that its globals belong to one pass of one crawl."""

import dataclasses
import importlib
import itertools
import logging
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from ijf_crawl.errors import IjfError
from ijf_crawl.loading.sources import NAME, Source
from ijf_crawl.protocol import DMIN, Scheduler, Settings, fields, legacy

log = logging.getLogger(__name__)

_REQUIRED = ("seed", "sections", "parse")
_LEGACY_EXTRA = ("bs4", "requests")
_copies = itertools.count()
_importing = threading.Lock()


class BrokenCrawler(IjfError):
    """One crawler cannot be loaded. The others are not affected."""


@dataclass(frozen=True)
class Crawler:
    source: Source
    module: Any
    settings: Settings
    scheduler: type[Scheduler]
    earliest: date | None
    page_size: int | None
    statement: str | None
    field_types: dict[str, dict[str, Any]]

    @property
    def description(self) -> str:
        return str(self.module.__doc__ or "").strip()

    @property
    def host(self) -> str | None:
        texts = (value for value in vars(self.module).values() if isinstance(value, str))
        urls = (text for text in texts if text.startswith(("http://", "https://")))
        return self.settings.host or next((urlsplit(url).netloc.rpartition("@")[2] for url in urls), None)


def describe(source: Source) -> Crawler:
    """For reading a crawler's declarations, not for running it."""
    with loaded(source) as crawler:
        return crawler


@contextmanager
def loaded(source: Source) -> Iterator[Crawler]:
    # A package of its own stands for the crawlers folder, so `from .. import shared` is afresh too.
    package = ModuleType(f"_ijf_crawlers_{next(_copies)}")
    package.__path__ = [str(source.folder.parent.parent)]
    sys.modules[package.__name__] = package
    try:
        yield _load(source, f"{package.__name__}.{source.db}.{source.s}")
    finally:
        for name in [name for name in list(sys.modules) if name.partition(".")[0] == package.__name__]:
            del sys.modules[name]


def hook(module: Any, name: str) -> Any:
    """An optional function. In an older module the name may be a count, or `dataclasses.fields`."""
    found = getattr(module, name, None)
    return found if callable(found) and found is not dataclasses.fields else None


def raised_at(error: BaseException, source: Source) -> str:
    """The last line of the crawler's own code that `error` passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename.startswith(str(source.folder))]
    return f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""


def _load(source: Source, name: str) -> Crawler:
    if source.make:
        return _read(source, [source.make()], legacy_tls=False)
    if not (NAME.fullmatch(source.db) and NAME.fullmatch(source.s)):
        raise BrokenCrawler(f"{source} cannot be loaded. Name its folders in lower case, digits and _.")
    try:
        with _importing, legacy.installed():
            legacy.SSLManager.legacy_requested = False
            # Cached bytecode is dated to the second, and would hide an edit made within one.
            writes, sys.dont_write_bytecode = sys.dont_write_bytecode, True
            try:
                modules = [importlib.import_module(name)]
                if (source.folder / "scheduler.py").exists():
                    modules.append(importlib.import_module(f"{name}.scheduler"))
            finally:
                sys.dont_write_bytecode = writes
            return _read(source, modules, legacy.SSLManager.legacy_requested)
    except (Exception, SystemExit) as error:
        is_extra = isinstance(error, ModuleNotFoundError) and error.name in _LEGACY_EXTRA
        advice = "Install the `legacy` extra: pip install 'ijf-crawl[legacy]'" if is_extra else "Fix it"
        cause = f"{type(error).__name__}: {error}{raised_at(error, source)}"
        raise BrokenCrawler(f"{source} cannot be loaded: {cause}. {advice}, then run again.") from error


def _read(source: Source, modules: list[ModuleType], legacy_tls: bool) -> Crawler:
    module = modules[0]
    if missing := [name for name in _REQUIRED if not callable(getattr(module, name, None))]:
        raise AttributeError(f"{module.__file__} lacks the function {' and '.join(missing)}")
    settings = getattr(module, "SETTINGS", Settings())
    if not isinstance(settings, Settings):
        log.warning("%s: SETTINGS is not an ijf_crawl.protocol.Settings, so the engine does not read it", source)
        settings = Settings()
    page_size = getattr(module, "PAGE_SIZE", None)
    if page_size is not None and not (isinstance(page_size, int) and page_size > 0):
        raise ValueError(f"PAGE_SIZE is {page_size!r}, not a whole number above 0")
    statement = getattr(module, "STATEMENT", None)
    return Crawler(
        source,
        module,
        dataclasses.replace(settings, legacy_tls=settings.legacy_tls or legacy_tls),
        _scheduler_class(modules),
        _earliest(getattr(module, "EARLIEST_DATE", None)),
        page_size,
        str(statement) if statement is not None else None,
        fields.columns(getattr(module, "FIELDS", {}) if hook(module, "fields") else {}),
    )


def _earliest(value: Any) -> date | None:
    if isinstance(value, str):
        value = datetime.fromisoformat(value)
    if isinstance(value, datetime):
        value = value.date()
    if value is not None and not isinstance(value, date):
        raise TypeError(f"EARLIEST_DATE is {value!r}, not a date")
    return value if value and value > DMIN.date() else None


def _scheduler_class(modules: list[ModuleType]) -> type[Scheduler]:
    values = (value for module in modules for value in vars(module).values())
    classes = {value for value in values if isinstance(value, type) and issubclass(value, Scheduler)}
    leaves = [cls for cls in classes if not any(other is not cls and cls in other.__mro__ for other in classes)]
    if len(leaves) > 1:
        raise TypeError(f"it has several Scheduler classes: {', '.join(sorted(c.__name__ for c in leaves))}")
    return leaves[0] if leaves else Scheduler
