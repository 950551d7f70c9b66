"""The phases of a CanadaBuys crawl: tenders, then awards."""

from ijf_crawl.protocol import Scheduler

# The files of a fiscal year leave out open tenders, and hold an amendment under the year of first publication.
PHASES = {
    "tenders": ["tenderNoticeComplete-avisAppelOffresComplet.csv", "newTenderNotice-nouvelAvisAppelOffres.csv"],
    "awards": ["awardNoticeComplete-avisAttributionComplet.csv"],
}


class TendersThenAwards(Scheduler):
    @property
    def phase(self) -> str | None:
        return list(PHASES)[self.seeds] if self.seeds < len(PHASES) else None
