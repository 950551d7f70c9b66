"""Starts PostgreSQL, Redis, an S3 server and Dagster's processes on loopback, and ends them."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

PATIENCE_SECONDS = 400


class Disproved(Exception):
    """The proof did not hold, or could not be run."""


class Services(ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        #: Called during each wait, to raise if waiting has become pointless.
        self.give_up: Callable[[], None] = lambda: None
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str, *command: object, **options: Any) -> None:
        """In a folder and a process group of its own. Its output goes to `<name>.log`."""
        (self.folder / name).mkdir(exist_ok=True)
        with (self.folder / f"{name}.log").open("w") as log:
            self._running[name] = subprocess.Popen(
                [str(word) for word in command],
                cwd=self.folder / name,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **options,
            )
        self.callback(self.end, name)

    def end(self, name: str, how: signal.Signals = signal.SIGKILL) -> None:
        if process := self._running.pop(name, None):
            with suppress(ProcessLookupError):  # It has exited by itself, and `wait_for` has said so.
                os.killpg(process.pid, how)
            process.wait()

    def wait_for(self, what: str, condition: Callable[[], T | None]) -> T:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (value := condition()):
            for name, process in self._running.items():
                if process.poll() is not None:
                    raise Disproved(f"{name} exited with {process.returncode} before {what}.")
            self.give_up()
            if time.monotonic() > deadline:
                raise Disproved(f"{PATIENCE_SECONDS} s passed without {what}.")
            time.sleep(0.5)
        return value

    def start_stores(self) -> dict[str, str]:
        """Gives the settings that reach them."""
        postgres, redis, s3 = _free_ports(3)
        self.start("s3", sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", s3)
        self.start("redis", _program("redis-server"), "--bind", "127.0.0.1", "--port", redis, "--save", "")
        password = self._start_postgres(postgres)
        is_ready = [_program("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(postgres), "-U", "dagster"]
        self.wait_for("PostgreSQL answering", lambda: subprocess.call(is_ready) == 0)
        self.wait_for("Redis and S3 answering", lambda: _accepts(redis) and _accepts(s3))
        return {
            "IJF_POSTGRES_URL": f"postgresql+psycopg2://dagster:{password}@127.0.0.1:{postgres}/postgres",
            "IJF_REDIS_URL": f"redis://127.0.0.1:{redis}/0",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{s3}",
            "AWS_ACCESS_KEY_ID": "proof",
            "AWS_SECRET_ACCESS_KEY": "proof",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def _start_postgres(self, port: int) -> str:
        home, password = self.folder / "postgres", os.urandom(12).hex()
        home.mkdir(mode=0o700)
        (home / "password").write_text(password)
        user: dict[str, Any] = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            self.folder.chmod(0o711)
            for path in (home, home / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        access = ["-U", "dagster", "-A", "scram-sha-256", "--pwfile", "password"]
        initdb = [_program("initdb"), "-D", "data", *access, "-E", "UTF8", "--no-locale", "--no-sync"]
        made = subprocess.run(initdb, cwd=home, capture_output=True, text=True, **user)
        if made.returncode:
            raise Disproved(f"initdb failed: {made.stderr}")
        options = ["-h", "127.0.0.1", "-p", port, "-k", "", "-c", "fsync=off"]
        self.start("postgres", _program("postgres"), "-D", "data", *options, **user)
        self.callback(self.end, "postgres", signal.SIGQUIT)  # Lets it free its shared memory.
        return password


def _program(name: str) -> str:
    """Debian keeps PostgreSQL's server programs off PATH."""
    debian = map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
    if path := shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *debian])):
        return path
    raise Disproved(f"{name} is not installed. `make proof` installs it.")


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
