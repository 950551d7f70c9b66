"""A watch's URLs stay out of the data root, and a root that cannot be written floods nobody."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.chat import heads, put, watch
from support.ledger import Ledger
from support.project import CHECKOUT

from ijf_crawl import api, watches
from ijf_crawl.errors import IjfError
from ijf_crawl.outbox.destinations import key_of
from ijf_crawl.store.decisions import STAMPED, Decisions
from ijf_crawl.store.root import Root


@pytest.fixture
def site(server, project):
    return Ledger(server, project, count=1, has_pages=False)


def holding(folder, text):
    files = (file for file in folder.rglob("*.parquet") if "warehouse" not in file.parts)
    return [file for file in files if text in str(pq.ParquetFile(file).read().to_pylist())]


@pytest.mark.parametrize("place", ["disk", "S3"])
def test_a_released_watch_goes_on_and_its_url_is_moved(project, request, chat, monkeypatch, place):
    """The sample's watch has found one edit, and told another destination of it."""
    bucket = request.getfixturevalue("bucket") if place == "S3" else None
    root, sample = api.open_root(), shutil.copytree(CHECKOUT / "tests/formats/2", project.folder / "sample")
    [listed], told = sample.glob("watches/list/*"), sorted(sample.glob("watches/told/*"))
    [row] = pq.read_table(listed).to_pylist()
    for file, changed in [
        (listed, {"services": ["JSON"] * 2}),
        *((x, {"destination": key_of(chat.url())}) for x in told),
    ]:
        table = pq.read_table(file)
        pq.write_table(pa.Table.from_pylist([each | changed for each in table.to_pylist()], table.schema), file)
    for file in [*sample.rglob("*.parquet")]:
        root.publish(file, str(file.relative_to(sample)))
    urls = Decisions(root, f"watches/destinations/{row['id']}", pa.schema([*STAMPED, ("url", pa.string())]))
    urls.append({"url": chat.url(path)} for path in ("secret-one", "secret-owed"))

    (blocked := project.folder / "a file").touch()
    with monkeypatch.context() as patch:
        patch.setenv("IJF_SECRETS", str(blocked))
        [failure] = watches.run(root).failures
    assert "still in the data root" in failure and [*chat.taken] == ["secret-owed"]
    assert heads(*chat.taken.pop("secret-owed")) == ["A2: changed"]

    if bucket:
        monkeypatch.delenv("IJF_SECRETS")
        monkeypatch.setenv("HOME", str(project.folder))
        assert "that all workers share" in watches.run(root, is_worker=True).failures[0]
        monkeypatch.setenv("IJF_SECRETS", f"s3://{bucket.name}/apart")
    assert "moved out of the data root" in watches.run(root).notes[0] and not holding(root.home, "secret-")
    assert not root.fingerprints("watches/destinations")
    monkeypatch.setenv("IJF_CACHE", str(project.folder / "another machine"))
    report = watches.run(api.open_root())
    assert len(report.notes) == 2 and not report.failures and not chat.taken
    watches.remove(api.open_root(), "Loons")
    assert not holding(project.folder / "secrets", "secret-") and not holding(
        project.folder / "another machine", "secret-"
    )
    assert not (bucket and [each for each in bucket.objects.all() if "destinations" in each.key])


def test_a_copied_root_has_no_url_and_takes_none_away(project, site, chat, pipe, monkeypatch):
    project.crawl()
    watch(chat)
    put(site, "R7")
    project.crawl()
    copy = shutil.copytree(project.data, project.folder / "copy", ignore=shutil.ignore_patterns("warehouse*"))
    assert not holding(copy, "secret-")
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("IJF_SECRETS", str(project.folder / "none"))
        assert "pipe watch edit --to" in pipe("watch", "run", expect=1).err and not chat.taken
        elsewhere.setenv("IJF_SECRETS", str(project.data / "inside"))
        assert "within the data root" in pipe("watch", "add", "x", "--words", "x", "--to", chat.url(), expect=2).err
    watches.remove(api.open_root(copy), "all")
    assert heads(chat.news()) == ["R7: added"]


def test_a_full_disk_repeats_a_message_once_at_most(project, site, chat, monkeypatch):
    project.crawl()
    watch(chat)
    put(site, "R7")
    project.crawl()
    publish = Root.publish

    def until_full(root, file, path):
        if chat.taken:
            raise OSError(28, "No space left on device")
        publish(root, file, path)

    with monkeypatch.context() as patch:
        patch.setattr(Root, "publish", until_full)
        for _ in range(3):
            with pytest.raises(IjfError, match=r"No space left.*free space"):
                watches.run(api.open_root())
    assert heads(chat.news()) == ["R7: added"] * 2 and not chat.news()
