"""The code location of a deployment: the same assets, with each step sent to a Celery worker."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg
from dagster_celery.executor import CELERY_CONFIG, CeleryExecutor

from ijf_crawl.orchestration.heartbeat import watching
from ijf_crawl.orchestration.internals import retry_mode
from ijf_crawl.orchestration.project import definitions


class _EndsWithItsRun(CeleryExecutor):
    """Celery's executor waits for good on a worker that died, even once its run has been failed."""

    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
        with watching(plan_context.instance, plan_context.run_id):
            yield from super().execute(plan_context, execution_plan)  # type: ignore[no-untyped-call]


@dg.executor(name="celery", config_schema=CELERY_CONFIG, requirements=dg.multiple_process_executor_requirements())
def _celery(context: dg.InitExecutorContext) -> dg.Executor:
    config: dict[str, Any] = dict(context.executor_config)
    config["retries"] = retry_mode(config["retries"])
    return _EndsWithItsRun(**config)  # type: ignore[no-untyped-call]


_settings: Any = dg.config_from_files([str(Path(__file__).with_name("celery.yaml"))])
defs = definitions(executor=_celery.configured(_settings["execution"]["config"], name="celery"))
