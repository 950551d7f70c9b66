"""The code keeps what `released.toml` pins, and that pins only names that the user docs show."""

import dataclasses
import inspect
import pkgutil
import re
import tomllib
from functools import cache
from itertools import takewhile
from pathlib import Path

import click
import pyarrow.parquet as pq
import pytest
from support.project import CHECKOUT

from ijf_crawl import __version__, environment
from ijf_crawl.cli import crawling, main
from ijf_crawl.orchestration.project import definitions
from ijf_crawl.protocol import Render, Settings

RELEASED = tomllib.loads(Path(__file__).with_name("released.toml").read_text())
SETTINGS = {field.name for field in dataclasses.fields(Settings)}
#: Parts of a signature or a command that no user writes by name, and the classes that Python itself has.
UNNAMED = {"_", "*", "**", "self", "argument", "Exception", "ValueError"}
FOR_DEVELOPERS = {"architecture.md", "performance.md"}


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
    current = ["**" if each.startswith("**") else each for each in parameters(find(name))]
    for position, each in enumerate(released[: len(current)]):
        if each == "_" and current[position].isidentifier():
            current[position] = "_"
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
        kind += " repeated" * (parameter.multiple or parameter.nargs == -1)
        default = "" if facts["default"] is None or facts["default"] is False else f" = {facts['default']!r}"
        for name in [f"argument {arguments.index(parameter) + 1}"] if parameter in arguments else parameter.opts:
            # Any one spelling meets the requirement, and the docs may show only the first.
            required = " required" * (parameter.required and name not in parameter.opts[1:])
            yield f"{name}: {kind}{required}{default}"
            yield from (f"{name} {choice}" for choice in getattr(parameter.type, "choices", ()))


def usages(name, command):
    yield name, list(usage(command))
    for word, each in getattr(command, "commands", {}).items():
        yield from usages(f"{name} {word}", each)


def test_commands():
    current = dict([*usages("pipe", main.pipe), *usages("pipe DB S", crawling.source_commands)])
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
        "sensors": [sensor.name for sensor in repository.sensor_defs],
    }
    refuse(lost(RELEASED["dagster"], current))
    checks = {}
    for key in graph.asset_check_keys:
        checks.setdefault(key.asset_key.to_user_string(), []).append(key.name)
    refuse(lost(RELEASED["checks"], checks))
    crawls = RELEASED["dagster"]["ops"]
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


@cache
def shown_code():
    """All that the user docs set as code."""
    pages = [CHECKOUT / "README.md", *(page for page in CHECKOUT.glob("docs/*.md") if page.name not in FOR_DEVELOPERS)]
    return "\n".join(code for page in pages for code in re.findall("```.*?```|`[^`]+`", page.read_text(), re.DOTALL))


@cache
def is_shown(name):
    """As itself, or by a pattern such as `<db>_<s>_seen`, `warehouse/<model>` or `share_with_*`."""
    if re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", shown_code()):
        return True
    if name.startswith(tuple(re.findall(r"`(\w+_)\*`", shown_code()))):
        return True
    if name.startswith("warehouse/"):
        return is_shown("warehouse/<model>") and is_shown(name.removeprefix("warehouse/"))
    if of_source := re.fullmatch(r"([a-z]+)(/|__?)([a-z0-9]+)(\2.+)", name):
        db, between, s, rest = of_source.groups()
        return is_shown(f"{db}/{s}") and is_shown(f"<db>{between}<s>{rest}")
    return False


def name_in(fact):
    """`--limit` in "--limit: integer". The docs name the flag of a setting as Python does."""
    name = re.split("[=: ]", fact)[0]
    return setting if name[:2] == "--" and (setting := name[2:].replace("-", "_")) in SETTINGS else name


def pinned_names():
    """Each with its section. The class that holds an attribute need not be named."""
    for section, pinned in RELEASED.items():
        for key, facts in pinned.items() if isinstance(pinned, dict) else [(None, pinned)]:
            if section in ("signatures", "constants", "enums", "exceptions"):
                yield section, key.rpartition(".")[2]
            elif section == "commands":
                yield from ((section, word) for word in key.split())
            elif section not in ("setting_flags", "op_config", "attributes", "dagster"):
                yield section, key
            if isinstance(facts, list):
                yield from ((f"{section} {key}", name) for name in map(name_in, facts) if name not in UNNAMED)


def test_each_pinned_name_is_in_the_user_docs():
    assert [f"{where}: {name}" for where, name in pinned_names() if not is_shown(name)] == []


def test_the_changelog_begins_with_this_version():
    assert re.findall("^## (.*)", (CHECKOUT / "CHANGELOG.md").read_text(), re.MULTILINE)[0] == __version__
