"""Hands the engine's log and errors to Dagster."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from ijf_crawl.display import terminal
from ijf_crawl.errors import IjfError, UsageError
from ijf_crawl.orchestration.runs import forbid_retries


@contextmanager
def as_dagster_errors(context: dg.AssetExecutionContext | dg.OpExecutionContext) -> Iterator[None]:
    class ToRunLog(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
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
        raise dg.Failure(terminal(str(error))) from None
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
