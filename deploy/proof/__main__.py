"""Two workers crawl four sources. S3 fails for a while, one worker is killed, and the other finishes its crawl."""

import json
import math
import os
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import unquote

import boto3
import dagster as dg

from deploy.proof.outage import FlakyS3
from deploy.proof.services import Disproved, Services
from deploy.proof.sites import RECORDS, Hit, Host, record, record_ids
from ijf_crawl import api

DEPLOY = Path(__file__).parents[1]
BUCKET = "ijf-proof"
WORKERS = ("worker-1", "worker-2")
RPS = 8
OUTAGE_SECONDS = 5
#: The source whose worker is killed, while it waits for this record.
VICTIM, HELD = "a", record_ids("a")[RECORDS // 2]

_began = time.monotonic()


def say(news: str) -> None:
    print(f"{time.monotonic() - _began:4.0f} s  {news}", flush=True)


def require(holds: object, claim: str) -> None:
    if not holds:
        raise Disproved(f"It is not so that {claim}.")
    say(f"ok: {claim}")


def prove(services: Services) -> None:
    own, other, shared = (services.enter_context(Host()) for _ in range(3))
    hosts = {"a": own, "b": other, "c": shared, "d": shared}
    own.held_path, shared.held_path = f"/{VICTIM}/{HELD}", "/robots.txt"
    _configure(services, hosts)
    s3 = services.enter_context(FlakyS3(os.environ["AWS_ENDPOINT_URL"]))
    # The outage begins as the victim asks for its fifth record, so that its crawl has to live through it.
    own.on_path[f"/{VICTIM}/{record_ids(VICTIM)[4]}"] = lambda: s3.go_down(OUTAGE_SECONDS)
    through_proxy = {"AWS_ENDPOINT_URL": s3.url}
    instance = services.enter_context(dg.DagsterInstance.get())  # Makes the tables, before others race to.
    services.give_up = lambda: _require_no_failure(instance, allowed=own.release.is_set())
    say("PostgreSQL, Redis and S3 are up")
    for name in WORKERS:
        worker = ["dagster-celery", "worker", "start", "-A", "dagster_celery.app", "-y", DEPLOY / "celery.yaml"]
        services.start(
            name, *worker, "-n", name, "--", "--concurrency", 1, env=_machine(services, name) | through_proxy
        )
    daemon = ["dagster-daemon", "run", "-w", DEPLOY / "workspace.yaml"]
    services.start("daemon", *daemon, env=_machine(services, "daemon") | through_proxy)

    # Neither source of the shared host may end before the other wants it, or its pool would go untried.
    services.wait_for("runs of both sources of one host", lambda: _runs(instance, "c") and _runs(instance, "d"))
    shared.release.set()
    held = services.wait_for("a crawl", lambda: [hit for hit in own.hits if hit.path == own.held_path])
    services.wait_for("its checkpoint in S3", _is_checkpointed)
    refused = [path for method, path in s3.refused if method == "PUT" and f"/s={VICTIM}/" in unquote(path)]
    require(
        refused and len(_runs(instance, VICTIM)) == 1,
        f"S3 answered 503 for {OUTAGE_SECONDS} s, to {len(refused)} writes of proof/{VICTIM}, and its run went on",
    )
    services.wait_for("work on both workers", lambda: _workers(own.hits + other.hits + shared.hits) == set(WORKERS))
    killed = held[0].worker
    services.end(killed)
    shutil.rmtree(services.folder / killed)
    own.release.set()
    say(f"killed {killed} in the middle of proof/{VICTIM}, and deleted its folder")

    keys = [dg.AssetKey(["proof", source, "pages"]) for source in hosts]
    services.wait_for("four green partitions", lambda: all(map(instance.get_latest_materialization_event, keys)))
    say("the four partitions are green")
    _check_resume(instance, own.hits, killed)
    _check_records(list(hosts))
    _check_rate([own, other, shared])
    services.wait_for("the killed step's run process ending", lambda: _has_let_go(instance))
    services.wait_for("crawl_stats following", lambda: _crawls_in_stats(instance) == len(hosts))
    say("ok: warehouse/crawl_stats followed, with a row for each crawl")
    _check_turns(instance)
    logs = _objects("compute-logs/", ".err").values()
    require(all(any(f"proof/{each} ".encode() in log for log in logs) for each in hosts), "compute logs are in S3")


def _configure(services: Services, hosts: dict[str, Host]) -> None:
    for name in list(os.environ):
        if name.startswith(("IJF_", "AWS_", "DAGSTER_")) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.chdir(services.folder)  # Away from any .env.
    os.environ.update(
        services.start_stores(),
        PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        IJF_DATA=f"s3://{BUCKET}/data",
        IJF_LOG_BUCKET=BUCKET,
        IJF_CRAWLERS=str(services.folder / "crawlers"),
        IJF_SENSORS="proof/*",
        # Shorter than the defaults, which would make the proof wait four minutes.
        IJF_SILENCE_SECONDS="15",
        IJF_LEASE_SECONDS="10",
    )
    os.environ.update(_machine(services, "judge"))
    boto3.client("s3").create_bucket(Bucket=BUCKET)
    # Where it is about noon, so that no second day falls due during the proof.
    zone = f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"
    for source, host in hosts.items():
        package = services.folder / "crawlers" / "proof" / source
        package.mkdir(parents=True)
        shutil.copy(Path(__file__).with_name("crawler.py"), package / "__init__.py")
        (package / "site.json").write_text(json.dumps({"url": f"{host.url}/{source}", "rps": RPS, "zone": zone}))


def _machine(services: Services, name: str) -> dict[str, str]:
    """An environment with its own Dagster home, cache, locks and rate limiter, as on a machine of its own."""
    folder = services.folder / name
    folder.mkdir()
    shutil.copy(DEPLOY / "dagster.yaml", folder)
    places = dict.fromkeys(["DAGSTER_HOME", "IJF_CACHE", "TMPDIR"], str(folder))
    return {**os.environ, **places, "IJF_USER_AGENT": name}


def _require_no_failure(instance: dg.DagsterInstance, allowed: int) -> None:
    failed = instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE]))
    if len(failed) > allowed:
        events = [entry.dagster_event for entry in instance.all_logs(failed[0].run_id) if entry.dagster_event]
        told = (f"{event.message} {getattr(event.event_specific_data, 'error', None) or ''}" for event in events)
        raise Disproved("\n".join([f"A run of {failed[0].job_name} failed:", *told, ""]))


def _check_resume(instance: dg.DagsterInstance, hits: list[Hit], killed: str) -> None:
    retry, first = _runs(instance, VICTIM)
    require(first.is_failure and retry.parent_run_id == first.run_id, "Dagster failed the dead run and retried it")
    before = {hit.path for hit in hits if hit.worker == killed}
    after = {hit.path for hit in hits if hit.worker != killed}
    # A resume asks for its listing again, so that no old row is joined to a new page.
    require(
        after and before & after <= {"/robots.txt", f"/{VICTIM}/", f"/{VICTIM}/{HELD}"},
        "the other worker resumed from S3, and fetched again only the listing and the record that was in flight",
    )


def _check_records(sources: list[str]) -> None:
    stored = api.query("SELECT s, rid, data FROM pages WHERE label = 'record'").rows()
    true = [(source, rid, record(rid)) for source in sources for rid in record_ids(source)]
    require(Counter(stored) == Counter(true), f"the {len(true)} records are exact, and each is stored once")
    crawls = api.query("SELECT s, status, completeness FROM crawls ORDER BY s").rows()
    require(crawls == [(each, "complete", "verified") for each in sources], "each source has one verified crawl")


def _check_rate(hosts: list[Host]) -> None:
    # Only a request's arrival can be late, and it arrives before the next is sent: hence one request's grace.
    times = [sorted(hit.at for hit in host.hits) for host in hosts]
    most = max(sum(start <= at < start + 2 for at in each) for each in times for start in each)
    require(most <= 2 * RPS + 1, f"no host saw more than its {RPS} requests a second: {most} in the busiest 2 s")


def _check_turns(instance: dg.DagsterInstance) -> None:
    steps = [instance.get_run_step_stats(_runs(instance, source)[0].run_id)[0] for source in "cd"]
    # A step's first mark is its being sent to Celery, which the pool must hold back even if a worker is free.
    first, second = sorted((step.markers[0].start_time or 0, step.end_time or math.inf) for step in steps)
    require(first[1] <= second[0], "the two sources of one host took turns in its pool")


def _runs(instance: dg.DagsterInstance, source: str) -> list[dg.DagsterRun]:
    """The latest first."""
    return list(instance.get_runs(dg.RunsFilter(job_name=f"proof__{source}__crawl")))


def _workers(hits: list[Hit]) -> set[str]:
    return {hit.worker for hit in hits}


def _objects(prefix: str, suffix: str) -> dict[str, bytes]:
    items = boto3.resource("s3").Bucket(BUCKET).objects.filter(Prefix=prefix)
    return {item.key: item.get()["Body"].read() for item in items if item.key.endswith(suffix)}


def _is_checkpointed() -> bool:
    """Whether S3 has the victim's last response before the one that is held."""
    path = f"/{VICTIM}/{record_ids(VICTIM)[RECORDS // 2 - 1]}".encode()
    return any(path in segment for segment in _objects(f"data/checkpoints/db=proof/s={VICTIM}/", ".jsonl").values())


def _has_let_go(instance: dg.DagsterInstance) -> bool:
    dead = _runs(instance, VICTIM)[-1]
    events = instance.all_logs(dead.run_id, of_type=dg.DagsterEventType.ENGINE_EVENT)
    return any("Process for run exited" in event.message for event in events)


def _crawls_in_stats(instance: dg.DagsterInstance) -> object:
    event = instance.get_latest_materialization_event(dg.AssetKey(["warehouse", "crawl_stats"]))
    return event and event.asset_materialization and event.asset_materialization.metadata["dagster/row_count"].value


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the services end too.
    folder = Path(tempfile.mkdtemp(prefix="ijf-proof-"))
    try:
        with Services(folder) as services:
            prove(services)
    except Disproved as error:
        for log in sorted(folder.glob("*.log")):
            print(f"--- {log.name}", *log.read_text(errors="replace").splitlines()[-25:], sep="\n", file=sys.stderr)
        sys.exit(f"The proof failed. {error} The whole logs are in {folder}.")
    shutil.rmtree(folder)
    say("The proof holds.")


if __name__ == "__main__":
    main()
