"""With this folder on PYTHONPATH, a process's clock runs ahead by the seconds in the file that TEST_CLOCK names."""

import os
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import grpc._channel
import grpc._server
import time_machine
from grpc._cython import cygrpc

_file = Path(os.environ["TEST_CLOCK"])
_ahead = float(_file.read_text())
_clock = time_machine.travel(time.time() + _ahead).start()
time.time()  # It starts to tick when it is first read.

# gRPC hands its deadlines to C, whose clock is not moved.
for _module in (grpc._channel, grpc._server, cygrpc):
    _module.time = SimpleNamespace(**vars(time) | {"time": time_machine.escape_hatch.time.time})


def _follow(ahead):
    while _file.exists():
        wanted = float(_file.read_text())
        if wanted != ahead:
            _clock.shift(wanted - ahead)
            ahead = wanted
        time.sleep(0.05)


threading.Thread(target=_follow, args=[_ahead], daemon=True).start()
