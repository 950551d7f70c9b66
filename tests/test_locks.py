"""File locks."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ijf_crawl.store.root import AlreadyRunning, Root, file_lock


def test_threads_take_turns_and_leave_no_file(tmp_path):
    inside = []

    def enter(number):
        with file_lock(tmp_path / "a/b.lock", wait=True):
            inside.append(number)
            time.sleep(0.001)
            with pytest.raises(AlreadyRunning), file_lock(tmp_path / "a/b.lock", wait=False):
                pass
            assert inside == [number]
            inside.pop()

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(enter, range(120)))
    assert not list((tmp_path / "a").iterdir())


def test_a_killed_holder_frees_its_claim_and_leaves_its_name(tmp_path):
    root = Root(tmp_path)
    code = (
        "import sys, pathlib\nfrom ijf_crawl.store.root import Root\n"
        "with Root(pathlib.Path(sys.argv[1])).claim('runs/one'): print(flush=True); sys.stdin.read()"
    )
    command = [sys.executable, "-c", code, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(AlreadyRunning), root.claim("runs/one"):
            pass
        holder.kill()
    assert root.claims("runs") == {"runs/one"}
    with root.claim("runs/one"):
        pass
    assert not root.claims("runs")
