"""What the benchmarks share: environments for peers, and measurement."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Cost:
    wall_seconds: float
    cpu_seconds: float
    peak_gb: float
    output: str


def peer_python(name: str, requirements: Sequence[str]) -> Path:
    """The Python of an environment that holds one peer, made on first use."""
    uv = shutil.which("uv") or ROOT / ".tools/bin/uv"
    environment = ROOT / "benchmarks/.peers" / name
    if not (ready := environment / "ready").exists():
        subprocess.run([uv, "venv", "--quiet", "--clear", environment], check=True)
        subprocess.run([uv, "pip", "install", "--quiet", "--python", environment, *requirements], check=True)
        ready.touch()
    return environment / "bin/python"


def measure(command: Sequence[str | Path]) -> Cost:
    """Run a command, and return its cost and what it printed."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{output}")
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20, output)


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest wall time of a few calls, which leaves out warm-up and other processes."""

    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(once() for _ in range(repeats))
