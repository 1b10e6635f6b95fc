"""Child processes that start together and stop together."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from learnloop.util.errors import UserError

START_SECONDS = 300
STOP_SECONDS = 20


def is_free(host: str, port: int) -> bool:
    try:
        socket.create_server((host, port)).close()
    except (OSError, OverflowError):
        return False
    return True


class Processes:
    """Each runs in a process group of its own, so that its own children can be stopped with it."""

    def __init__(self, logs: Path, environment: Mapping[str, str]) -> None:
        self._logs, self._environment = logs, {**os.environ, **environment}
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        self._logs.mkdir(parents=True, exist_ok=True)
        self._on_stop_signals(signal.default_int_handler)
        return self

    def start(self, name: str, module: str, arguments: Sequence[str | int] = ()) -> None:
        if (path := self._logs / f"{name}.log").exists():
            path.replace(path.with_suffix(".previous"))
        with path.open("wb") as log:
            self._running[name] = subprocess.Popen(
                [sys.executable, "-m", module, *map(str, arguments)],
                cwd=self._logs,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait_until_serving(self, host: str, port: int) -> None:
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            self._check()
            with suppress(OSError), socket.create_connection((host, port), timeout=1):
                return
            time.sleep(0.2)
        raise UserError(f"Nothing answers on port {port} after {START_SECONDS} seconds; see {self._logs}.")

    def watch(self, replaceable: Mapping[str, str]) -> None:
        """Wait until one stops. Those named, with their modules, are started again if they had run for a while."""
        started = dict.fromkeys(replaceable, time.monotonic())
        while True:
            time.sleep(0.5)
            for name, module in replaceable.items():
                code = self._running[name].poll()
                if code is not None and (code < 0 or time.monotonic() - started[name] > 60):
                    _kill_group(self._running[name])
                    self.start(name, module)
                    started[name] = time.monotonic()
            self._check()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        self._on_stop_signals(signal.SIG_IGN)
        for process in self._running.values():
            process.terminate()
        deadline = time.monotonic() + STOP_SECONDS
        for process in self._running.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(0, deadline - time.monotonic()))
            _kill_group(process)
        return kind is KeyboardInterrupt

    def _check(self) -> None:
        for name, process in self._running.items():
            if process.poll() is not None:
                raise UserError(f"{name} has stopped; see {self._logs / name}.log.")

    @staticmethod
    def _on_stop_signals(handler: "signal._HANDLER") -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # nohup ignores a hang-up on purpose.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, handler)


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
