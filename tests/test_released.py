"""The documented interface of the release, as `released.toml` lists it. It may grow, and nothing else."""

import inspect
import pkgutil
import tomllib
from itertools import takewhile
from pathlib import Path

import click
import pyarrow.parquet as pq
import pytest
from support.project import CHECKOUT

from ijf_crawl import __version__, environment
from ijf_crawl.cli import crawling, main
from ijf_crawl.orchestration.project import definitions
from ijf_crawl.protocol import Render

RELEASED = tomllib.loads(Path(__file__).with_name("released.toml").read_text())


def lost(released, current):
    """Both map a name to a list of facts about it."""
    for name, facts in released.items():
        if name not in current:
            yield f"{name} is gone"
        else:
            yield from (f"{name}: `{fact}` is gone or changed" for fact in facts if fact not in current[name])


def lost_or_reordered(released, current):
    yield from lost(released, current)
    for name, facts in released.items():
        kept = [fact for fact in current.get(name, ()) if fact in facts]
        for now, then in zip(kept, sorted(kept, key=facts.index), strict=True):
            if now != then:
                yield f"{name}: `{now}` has moved before `{then}`"
                break


def refuse(breaks):
    if breaks := list(breaks):
        pytest.fail("\n".join(["The released interface is broken:", *breaks]), pytrace=False)


def find(name):
    try:
        return pkgutil.resolve_name(f"ijf_crawl.{name}")
    except (ImportError, AttributeError) as error:
        refuse([f"ijf_crawl.{name} is gone: {error}"])


def parameters(function):
    """As in a `def`, without the annotations."""
    signature = inspect.signature(function)
    bare = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
    # Render's own defaults are pinned apart, so that it may gain a field.
    written = str(inspect.Signature(bare)).replace(repr(Render()), "Render()")
    return written[1:-1].split(", ") if bare else []


def signature_breaks(name, released):
    current = parameters(find(name))
    yield from lost({name: [each for each in released if each != "*"]}, {name: current})
    was, now = (list(takewhile(lambda each: each[0] != "*", listed)) for listed in (released, current))
    if now[: len(was)] != was or "/" in now:
        yield f"{name}: the positional parameters were ({', '.join(was)}), and are ({', '.join(now)})"
    for each in current:
        if each not in released and "=" not in each and each[0] not in "*/":
            yield f"{name}: `{each}` is newly required"


def test_signatures_and_settings():
    refuse(each for name, released in RELEASED["signatures"].items() for each in signature_breaks(name, released))


def test_attributes():
    classes = {name: find(name) for name in RELEASED["attributes"]}
    current = {name: [*dir(cls), *inspect.get_annotations(cls)] for name, cls in classes.items()}
    refuse(lost(RELEASED["attributes"], current))


def test_constants_and_enums():
    current = {name: [str(find(name))] for name in RELEASED["constants"]}
    refuse(lost({name: [value] for name, value in RELEASED["constants"].items()}, current))
    members = {name: find(name).__members__.items() for name in RELEASED["enums"]}
    refuse(lost(RELEASED["enums"], {name: [f"{key}={value}" for key, value in members[name]] for name in members}))


def test_exceptions():
    current = {name: [base.__name__ for base in find(name).__mro__] for name in RELEASED["exceptions"]}
    refuse(lost(RELEASED["exceptions"], current))


def test_what_a_legacy_crawler_imports(project, registry):
    lines = [f"from {module} import {name}" for module, names in RELEASED["legacy"].items() for name in names]
    calls = ["SSLManager()._allow_legacy_renegotiation()", "get_logger('a')", "get_logger(name='a', debug=False)"]
    project.write(registry.module(*lines, *calls, "get_logger('a', False)"))
    assert project.crawl().is_complete


def usage(command):
    """Its arguments by position, each spelling of each flag, and each choice."""
    arguments = [parameter for parameter in command.params if isinstance(parameter, click.Argument)]
    for parameter in command.params:
        facts = parameter.to_info_dict()
        kind = "flag" if facts.get("is_flag") else parameter.type.name
        kind += " repeated" * (parameter.multiple or parameter.nargs == -1) + " required" * parameter.required
        default = "" if facts["default"] is None or facts["default"] is False else f" = {facts['default']!r}"
        for name in [f"argument {arguments.index(parameter) + 1}"] if parameter in arguments else parameter.opts:
            yield f"{name}: {kind}{default}"
            yield from (f"{name} {choice}" for choice in getattr(parameter.type, "choices", ()))


def test_commands():
    groups = {"pipe": main.pipe, "pipe DB S": crawling.source_commands}
    commands = {f"{start} {name}": each for start, group in groups.items() for name, each in group.commands.items()}
    current = {name: list(usage(command)) for name, command in (groups | commands).items()}
    released = RELEASED["commands"]
    refuse(lost(released, current))
    refuse(lost(dict.fromkeys(["pipe DB S crawl", "pipe site"], RELEASED["setting_flags"]), current))
    added = [(name, fact) for name in released for fact in current[name] if fact not in released[name]]
    refuse(f"{name}: `{fact}` is new" for name, fact in added if " required" in fact)


def test_environment():
    variables = [value for value in vars(environment).values() if isinstance(value, environment.Variable)]
    current = {each.name: [each.default.replace(__version__, "<version>")] for each in variables}
    refuse(lost({name: [default] for name, default in RELEASED["environment"].items()}, current))
    words = {file: (CHECKOUT / file).read_text().split() for file in RELEASED["deployment"]}
    refuse(lost(RELEASED["deployment"], words))


def config_fields(op):
    for name, field in op.config_schema.as_field().config_type.fields.items():
        default = f" = {field.default_value!r}" if field.default_provided else ""
        yield f"{name}: {field.config_type.given_name}{' required' * field.is_required}{default}"
        yield from (f"{name} {value}" for value in getattr(field.config_type, "config_values", ()))


def test_dagster():
    find("definitions.defs")
    repository = definitions().get_repository_def()
    graph = repository.asset_graph
    ops = {asset.op.name: asset.op for asset in graph.assets_defs}
    current = {
        "assets": [key.to_user_string() for key in graph.get_all_asset_keys()],
        "ops": list(ops),
        "jobs": [job.name for job in repository.get_all_jobs()],
        "sensors": [sensor.name for sensor in repository.sensor_defs],
    }
    refuse(lost(RELEASED["dagster"], current))
    checks = {}
    for key in graph.asset_check_keys:
        checks.setdefault(key.asset_key.to_user_string(), []).append(key.name)
    refuse(lost(RELEASED["checks"], checks))
    crawls = [name for name in RELEASED["dagster"]["ops"] if name.endswith("__pages")]
    config = {name: list(config_fields(ops[name])) for name in crawls}
    refuse(lost(dict.fromkeys(crawls, RELEASED["op_config"]), config))
    refuse(f"{name}: `{fact}` is new" for name in crawls for fact in config[name] if " required" in fact)


def test_warehouse_files_and_outcome(project, registry):
    outcome = project.crawl()
    relations = {}
    columns = "SELECT table_name, column_name, data_type FROM information_schema.columns WHERE table_schema = 'main'"
    for relation, column, kind in project.sql(f"{columns} ORDER BY ordinal_position"):
        relations.setdefault(relation, []).append(f"{column} {kind}")
    refuse(lost_or_reordered(RELEASED["relations"], relations))
    paths = {name: project.data / name / f"db=own/s=reg/{outcome.crawl_id}.parquet" for name in RELEASED["parquet"]}
    files = {name: [f"{field.name} {field.type}" for field in pq.read_schema(path)] for name, path in paths.items()}
    refuse(lost_or_reordered(RELEASED["parquet"], files))
    attributes = [column.split()[0] for column in RELEASED["parquet"]["crawls"]]
    refuse(f"Outcome.{name} is gone" for name in attributes if not hasattr(outcome, name))
