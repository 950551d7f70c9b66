"""Goes through one record's sightings in order, and says of each what the source changed and which version it is."""

from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass, field, replace
from typing import Protocol

from ijf_crawl.changes import edits, pages, values
from ijf_crawl.changes.edits import Difference, PageChange, Step
from ijf_crawl.changes.pages import Texts
from ijf_crawl.changes.sightings import EITHER_CODE, Fields, Page, Sighting
from ijf_crawl.changes.succession import id_key, is_made_up
from ijf_crawl.protocol import unread


class Context(Texts, Protocol):
    """What a comparison needs besides the two sightings."""

    #: A version's fields are laid over those of the versions before it.
    has_merged_versions: bool
    #: Each version has a date of its own.
    has_dated_versions: bool

    def template(self, old: Sighting, new: Sighting) -> Container[str]:
        """Of the crawls after the old sighting, up to the new one's."""

    def reread(self, sighting: Sighting, rids: Collection[str]) -> Sighting | None:
        """Its responses as today's crawler reads them, under any of these ids. None if it cannot."""


@dataclass
class Finding:
    version: int
    is_whole: bool
    #: Set where they are not the sighting's own, because a page is gone.
    fields: Fields | None = None
    stale_fields: list[str] = field(default_factory=list)
    #: The edit, if there is one.
    differences: list[Difference] = field(default_factory=list)
    matched_by: str | None = None
    page_changes: list[PageChange] = field(default_factory=list)
    #: It differs from the sighting before, but other code read that one, and its responses cannot be read again.
    is_unconfirmed: bool = False
    #: Today's crawler had a say in this, so the next one may find otherwise.
    was_reread: bool = False
    parser_changed: bool = False
    previous_crawl_id: str | None = None
    fetch_id: str | None = None
    previous_fetch_id: str | None = None


def findings(sightings: list[Sighting], context: Context) -> Iterator[Finding]:
    """One for each sighting."""
    version, last_fields = 1, None
    # Imports that show other fields than crawls are compared with imports, and crawls with crawls.
    # Rows that cannot be read say nothing of an edit, so sightings are compared only if they lack the same ones.
    known: dict[tuple[bool, frozenset[str]], Sighting] = {}
    for sighting in sightings:
        unread_rows = frozenset(page.data_hash for page in sighting.pages if page.label == unread.LABEL)
        finding = Finding(version, not (sighting.has_failed_page or unread_rows))
        kind = sighting.is_separate_import, unread_rows
        known = {other: each for other, each in known.items() if other[1] in (unread_rows, frozenset())}
        if sighting.has_failed_page:
            yield finding
            continue
        if kind in known:
            known[kind] = _judge(known[kind], sighting, context, finding)
            is_edited = any(each.change == "edited" for each in finding.page_changes)
            version += bool(finding.differences or finding.is_unconfirmed or is_edited)
        else:
            version += last_fields is not None and not unread_rows and not values.is_same(last_fields, sighting.fields)
            known[kind] = sighting
        if unread_rows and (readable := known.get((sighting.is_separate_import, frozenset()))):
            finding.stale_fields = sorted(readable.fields)
        finding.version, last_fields = version, sighting.fields
        yield finding


def _judge(old: Sighting, new: Sighting, context: Context, finding: Finding) -> Sighting:
    """Fills in the finding, and gives what is now known of the record."""
    old_pages, new_pages, is_sure = pages.by_one_reader(old.pages, new.pages, context)
    if old_pages is not old.pages:
        old, new = replace(old, pages=old_pages), replace(new, pages=new_pages)
        finding.was_reread = finding.is_unconfirmed = not is_sure
    step = counted = edits.compare(old, new, context.template(old, new), context)
    finding.parser_changed = any(page.code != new.code for page in old.pages) or EITHER_CODE in (new.code or "")
    is_renumbered = _is_renumbered(old, new)
    if finding.parser_changed and (step.differences or step.page_changes or is_renumbered):
        counted, is_renumbered = _like_with_like(old, new, step, context, finding)
    finding.differences = [each for each in counted.differences if not _is_respelled_id(each, new.rid)]
    if context.has_dated_versions:
        finding.differences = [each for each in finding.differences if each.field != "rdate"]
    finding.page_changes = counted.page_changes
    if old.rid != new.rid and (succession := new.succession or old.succession):
        finding.matched_by = succession.matched_by
        if is_renumbered and not succession.is_return and not any(each.new == new.rid for each in finding.differences):
            finding.differences = [*finding.differences, Difference("rid", old.rid, new.rid)]
    finding.previous_crawl_id = old.crawl_id
    finding.fetch_id, finding.previous_fetch_id = counted.new_fetch_id, counted.old_fetch_id
    if any(page.is_gone for page in step.known.pages):
        finding.is_whole, finding.fields, finding.stale_fields = (
            False,
            step.known.fields,
            edits.stale_fields(step.known),
        )
    return step.known


def _like_with_like(
    old: Sighting, new: Sighting, stored: Step, context: Context, finding: Finding
) -> tuple[Step, bool]:
    """A difference counts only between two readings by the same code. Also gives whether the id differs then."""
    # A page that answers 404, or answers again, does so whatever the code.
    gone = {page.fetch_id for page in stored.known.pages if page.is_gone}
    certain = [
        each for each in stored.page_changes if each.change == "returned" or (each.old and each.old.fetch_id in gone)
    ]
    no_edit = Step(stored.known, page_changes=certain)
    if sorted(page.data_hash for page in old.pages) == sorted(page.data_hash for page in stored.known.pages):
        return no_edit, False
    if not (old.fields or new.fields) and all(_is_whole(page, context) for page in (*old.pages, *new.pages)):
        return stored, _is_renumbered(old, new)  # No crawler has a say in the text of a whole page.
    finding.was_reread = True
    before, after = (context.reread(each, {old.rid, new.rid}) for each in (old, new))
    if not (before and after and _is_faithful(old, before, context) and _is_faithful(new, after, context)):
        finding.is_unconfirmed |= bool(stored.differences)
        return no_edit, False
    step = edits.compare(before, after, context.template(old, new), context)
    if context.has_merged_versions:
        # A version keeps what it leaves out, which the two responses alone do not show.
        confirmed = {each.field for each in step.differences}
        step.differences = [each for each in stored.differences if each.field in confirmed]
    step.page_changes = [each for each in step.page_changes if each.change == "edited" or step.differences]
    step.page_changes += [each for each in certain if not step.differences]
    return step, _is_renumbered(before, after)


def _is_renumbered(old: Sighting, new: Sighting) -> bool:
    return id_key(old.rid) != id_key(new.rid) and not (is_made_up(old) or is_made_up(new))


def _is_respelled_id(difference: Difference, rid: str) -> bool:
    key = id_key(difference.new or "")
    return key == id_key(difference.old or "") and key in (id_key(rid), *id_key(rid).split("/"))


def _is_whole(page: Page, context: Context) -> bool:
    return bool(page.document or ((text := context.of(page)) and text.is_whole_page))


def _is_faithful(stored: Sighting, reread: Sighting, context: Context) -> bool:
    """A crawler may keep state from other responses. Then it reads a record's own responses differently alone."""
    is_same_code = all(page.code == reread.code for page in stored.pages)
    return not is_same_code or context.has_merged_versions or values.is_same(stored.fields, reread.fields)
