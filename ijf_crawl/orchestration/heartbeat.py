"""A working step shows that it lives, and stops when its run has been ended from outside."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import dagster as dg

from ijf_crawl import environment
from ijf_crawl.errors import UsageError

log = logging.getLogger(__name__)

_LONGEST_BEAT_SECONDS = 10


def silence_seconds() -> float:
    """How long a run may log nothing before it is taken for dead."""
    seconds = environment.SILENCE_SECONDS.seconds()
    if not 0 < seconds < threading.TIMEOUT_MAX:
        raise UsageError(f"{environment.SILENCE_SECONDS.name} is {seconds:g}. Set it to a number above 0.")
    return seconds


@contextmanager
def beating(context: dg.AssetExecutionContext | dg.OpExecutionContext, message: object) -> Iterator[None]:
    """Logs `message` every few seconds. It does not end normally unless the run is still going."""
    # An instance may drop INFO, and a step that is not heard is taken for dead.
    level = max(logging.INFO, context.log.getEffectiveLevel())
    with watching(context.instance, context.run.run_id, lambda: context.log.log(level, str(message))):
        yield
    if _status(context.instance, context.run.run_id) is not dg.DagsterRunStatus.STARTED:
        raise dg.DagsterExecutionInterruptedError("The run was ended while this step worked.")


@contextmanager
def watching(instance: dg.DagsterInstance, run_id: str, beat: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Interrupts this process once the run has ended. No signal reaches a step on a Celery worker."""
    seconds, done = min(_LONGEST_BEAT_SECONDS, silence_seconds() / 6), threading.Event()

    def watch() -> None:
        was_canceling = False
        while not done.wait(seconds):
            try:
                beat()
                status = _status(instance, run_id)
            except Exception:  # Storage may be back by the next beat, and this thread must be there.
                log.exception("Dagster's storage did not answer a heartbeat")
                continue
            # Dagster's own signal gets one beat to work: a second would cut the clean-up short.
            if status is dg.DagsterRunStatus.CANCELING and not was_canceling:
                was_canceling = True
            elif status is not dg.DagsterRunStatus.STARTED:
                if is_main and not done.is_set():
                    signal.pthread_kill(caller, signal.SIGINT)
                return

    caller, is_main = threading.get_ident(), threading.current_thread() is threading.main_thread()
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _status(instance: dg.DagsterInstance, run_id: str) -> dg.DagsterRunStatus | None:
    run = instance.get_run_by_id(run_id)
    return run.status if run else None
