"""The models that users see, and what each reads. It builds nothing."""

import logging

from ijf_crawl.errors import IjfError
from ijf_crawl.loading.sources import Source
from ijf_crawl.warehouse.models import catalogue
from ijf_crawl.warehouse.tables import crawlers

log = logging.getLogger(__name__)


def shown_models(sources: dict[str, Source]) -> dict[str, catalogue.Model]:
    facts = crawlers.declared(sources, {}).values()
    try:
        found = catalogue.load(facts)
    except IjfError as error:
        log.error("%s", error)  # Builds fail with it. The crawlers must still load.
        found = catalogue.load(facts, user_models=False)
    found = catalogue.without_steps(found)
    used = {ref for model in found.values() for ref in model.refs}
    return {name: model for name, model in found.items() if model.file.stem != "db_s_seen" or name in used}


def reads_crawls(model: catalogue.Model) -> bool:
    """Whether it reads the crawls' own files, and not only what is derived from them or from the crawlers."""
    return bool(model.sources.intersection(catalogue.SOURCES) - {"crawlers"})
