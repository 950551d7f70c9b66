"""Says what became of a series of editions."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ijf_crawl.display import counted, one_line
from ijf_crawl.editions.model import Unread
from ijf_crawl.engine.publishing.outcome import Outcome


class Wave(NamedTuple):
    name: str
    outcome: Outcome
    #: The edition after it, if that has the records again.
    undone_by: str | None = None


@dataclass
class Report:
    source: str
    #: The editions that this run completed.
    imported: list[Outcome] = field(default_factory=list)
    #: How many an earlier run had completed.
    already_stored: int = 0
    unread: list[Unread] = field(default_factory=list)
    #: The editions that are held, and record no event.
    waves: list[Wave] = field(default_factory=list)
    #: Waves whose removals this run accepted. They are among `imported`.
    accepted: list[Wave] = field(default_factory=list)

    @property
    def is_failure(self) -> bool:
        """Whether a person has something to see to."""
        return bool(self.unread) or any(not wave.undone_by for wave in self.waves)

    def __str__(self) -> str:
        counts = {"already stored": self.already_stored, "held": len(self.waves), "not read": len(self.unread)}
        others = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
        lines = [f"{self.source}: {counted(len(self.imported), 'edition')} imported{others}."]
        lines += [f"{one_line(each.name)} was not read. {each.reason}" for each in self.unread]
        lines += [f"{one_line(wave.name)} was {wave.outcome.reason}. That is accepted." for wave in self.accepted]
        for name, outcome, undone_by in self.waves:
            lines.append(f"{one_line(name)} is held as {outcome.reason}.")
            if undone_by:
                lines.append(f"  The next edition, {one_line(undone_by)}, undoes it, so it is no takedown.")
            else:
                lines.append(f"  To see them: pipe {outcome.db} {outcome.s} wave --crawl {outcome.crawl_id}")
        if any(not wave.undone_by for wave in self.waves):
            lines.append(
                "A held edition records no event. If the records were taken down, run this again with "
                "--accept-removals. A wave that the next edition undoes stays held even then."
            )
        return "\n".join(lines)
