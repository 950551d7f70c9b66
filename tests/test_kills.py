import subprocess
import sys

from support.project import CHECKOUT


def test_a_few_real_kills_on_disk_and_on_s3_lose_and_double_nothing():
    command = [sys.executable, "-m", "benchmarks", "kills", "--kills", "4"]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("4 kills") == 2
