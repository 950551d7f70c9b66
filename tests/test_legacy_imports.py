"""Crawlers get the `pipeline.*` stand-ins, and a real package of that name survives them."""

import importlib
import sys

import pytest

from ijf_crawl.loading.loader import BrokenCrawler

REAL_FILES = {
    "none": [],
    "one module": ["pipeline.py"],
    "package": ["pipeline/__init__.py", "pipeline/utils.py", "pipeline/other.py"],
    "nested package": ["pipeline/__init__.py", "pipeline/utils/__init__.py", "pipeline/crawl/__init__.py"],
    "namespace package": ["pipeline/utils/text.py"],
    "the same names": ["pipeline/__init__.py", "pipeline/types.py", "pipeline/crawl/tree.py", "pipeline/utils/http.py"],
}

LATE_IMPORTS = """
parse_row = parse

def parse(data, p_rid, p_rdate):
    from pipeline.crawl.tree import Edge as LateEdge
    from . import helper
    assert LateEdge is helper.tree.Edge is Edge and helper.Request is Request
    return parse_row(data, p_rid, p_rdate)
"""

DOTTED_IMPORT = """
parse_row = parse

def parse(data, p_rid, p_rdate):
    import pipeline.crawl.tree
    assert pipeline.crawl.tree.Edge is Edge
    return parse_row(data, p_rid, p_rdate)
"""


def forget_pipeline():
    for name in [name for name in sys.modules if name.partition(".")[0] == "pipeline"]:
        del sys.modules[name]


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a real `pipeline` on the path, and gives the names of its modules."""

    def write(layout, code="is_real = True"):
        for file in REAL_FILES[layout]:
            path = tmp_path / "site" / file
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(code)
        monkeypatch.syspath_prepend(tmp_path / "site")
        return [file.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for file in REAL_FILES[layout]]

    forget_pipeline()
    yield write
    forget_pipeline()


@pytest.mark.parametrize("is_broken", [False, True])
@pytest.mark.parametrize("is_imported", [False, True])
@pytest.mark.parametrize("layout", [layout for layout in REAL_FILES if layout != "none"])
def test_a_real_package_survives_a_load(project, registry, install, layout, is_imported, is_broken):
    names = install(layout)
    before = {name: importlib.import_module(name) for name in names if is_imported}
    if is_broken:
        project.write(registry.module("raise ValueError('on purpose')"))
        with pytest.raises(BrokenCrawler, match="on purpose"):
            project.crawl()
    else:
        assert project.crawl().is_complete
    for name in names:
        module = importlib.import_module(name)
        assert module.is_real and module is before.get(name, module)
        parent, _, child = name.rpartition(".")
        assert not parent or getattr(sys.modules[parent], child) is module


@pytest.mark.parametrize("is_imported", [False, True])
@pytest.mark.parametrize("layout", [layout for layout in REAL_FILES if layout != "the same names"])
def test_late_imports_resolve(project, registry, install, layout, is_imported):
    names = install(layout)
    for name in names if is_imported else ():
        importlib.import_module(name)
    project.write(registry.module(LATE_IMPORTS))
    project.write("from pipeline.crawl import tree\nfrom pipeline.utils.http import Request", file="helper.py")
    outcome = project.crawl()
    assert outcome.is_complete, str(outcome)


@pytest.mark.parametrize("layout", ["none", "one module", "package", "nested package"])
def test_a_late_dotted_import_resolves(project, registry, install, layout):
    for name in install(layout):
        importlib.import_module(name)
    project.write(registry.module(DOTTED_IMPORT))
    outcome = project.crawl()
    assert outcome.is_complete, str(outcome)


@pytest.mark.parametrize("layout", ["one module", "package"])
def test_a_load_does_not_run_the_real_package(project, registry, install, layout):
    install(layout, code="raise SystemExit('it was run')")
    assert project.crawl().is_complete
