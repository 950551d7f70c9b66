"""Hands the engine's log and errors to Dagster, without what may quote a record: no purge reaches Dagster's storage."""

import copy
import logging
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from ijf_crawl.display import terminal
from ijf_crawl.errors import IjfError, UsageError
from ijf_crawl.loading.hooks import CrawlerError
from ijf_crawl.orchestration.runs import forbid_retries
from ijf_crawl.warehouse.queries.checks import without_values


def unquoted(error: BaseException) -> str:
    """Its message, less the words of a crawler or a query that failed on a record."""
    message, cause = str(error), error
    while True:
        safe = str(cause.kind) if isinstance(cause, CrawlerError) else without_values(cause)
        message = message.replace(str(cause), safe)
        if not (deeper := cause.__cause__):
            return terminal(message)
        cause = deeper


@contextmanager
def as_dagster_errors(context: dg.AssetExecutionContext | dg.OpExecutionContext) -> Iterator[None]:
    class ToRunLog(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if isinstance(arguments := record.args, tuple):
                record = copy.copy(record)
                record.args = tuple(unquoted(each) if isinstance(each, Exception) else each for each in arguments)
            context.log.log(record.levelno, terminal(self.format(record)))

    logger, handler = logging.getLogger("ijf_crawl"), ToRunLog(logging.INFO)
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    except KeyboardInterrupt as error:
        raise dg.DagsterExecutionInterruptedError(str(error)) from None
    except IjfError as error:
        if isinstance(error, UsageError):
            forbid_retries(context)
        raise dg.Failure(unquoted(error)) from None
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
