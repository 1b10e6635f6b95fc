"""Recommendations over HTTP for 1M learners, beside FastAPI's empty route, and while a run publishes.

It needs the load generator `wrk`. The lists are made up, with 5,000 items and as many distinct reasons.
"""

import argparse
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from learnloop.home import Home
from learnloop.web.lists import GROUPS
from tests.support.pages import get, publish
from tests.support.product import LEARNLOOP, free_port

AS_OF, ITEMS, CONNECTIONS = date(2025, 3, 10), 5000, 8
EMPTY_ROUTE = """
import sys, fastapi, uvicorn
app = fastapi.FastAPI()
@app.get("/")
async def empty(): return {}
uvicorn.run(app, port=int(sys.argv[1]), access_log=False, log_config=None, proxy_headers=False)
"""
RANDOM_LEARNERS = """
request = function() return wrk.format(nil, "/api/learners/learner-" .. math.random(0, %d) .. "/recommendations") end
"""


def made_up(folder: Path, learners: int) -> dict[str, Path]:
    rng, rows = np.random.default_rng(0), 10 * learners
    ids = pl.select(learner_id=pl.format("learner-{}", pl.int_range(learners))).sort("learner_id")
    content = pl.select(content_id=pl.format("item-{}", pl.int_range(ITEMS))).with_columns(
        title=pl.format("The title of {}", "content_id"), url=pl.format("https://example.com/{}", "content_id")
    )
    reasons = content.select(reason=pl.format("Often follows “{}”, which you opened in the past week", "title"))
    lists = ids[np.repeat(np.arange(learners), 10)].with_columns(
        content["content_id"].gather(rng.integers(ITEMS, size=rows)),
        reasons["reason"].gather(rng.integers(ITEMS, size=rows)),
        *(pl.Series(name, rng.random(rows, np.float32)) for name in ["score", *GROUPS]),
    )
    tables = {"learners": ids, "content": content, "recommendations": lists}
    for name, table in tables.items():
        table.write_parquet(folder / name)
    return {name: folder / name for name in tables}


@contextmanager
def started(command: list[str]) -> Iterator[tuple[int, str]]:
    """Gives the server's process id and address, once it answers."""
    port = free_port()
    with subprocess.Popen([*command, str(port)], stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                try:
                    get(f"http://127.0.0.1:{port}", "/")
                    break
                except ConnectionError:
                    time.sleep(0.2)
            yield process.pid, f"http://127.0.0.1:{port}"
        finally:
            process.send_signal(signal.SIGTERM)


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / 100


@contextmanager
def load(name: str, pid: int, address: str, seconds: int, *options: str) -> Iterator[None]:
    before = cpu_seconds(pid)
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--latency", *options, address]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
        yield
        output = wrk.communicate()[0]
    requests = int(re.findall(r"(\d+) requests in", output)[0])
    failed = sum(map(int, re.findall(r"(?:responses:|connect|read|write|timeout) (\d+)", output)))
    slowest = re.findall(r"99%\s+(\S+)", output)[0]
    per_cpu_second = requests / (cpu_seconds(pid) - before)
    print(f"{name:20} {requests / seconds:6.0f}/s, {per_cpu_second:6.0f}/CPU s, 99% within {slowest}, {failed} failed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learners", type=int, default=1_000_000)
    parser.add_argument("--seconds", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        home, tables, script = Home(folder / "home"), made_up(folder, options.learners), folder / "learners.lua"
        script.write_text(RANDOM_LEARNERS % (options.learners - 1))
        publish(home, tables, AS_OF)
        with started([sys.executable, "-c", EMPTY_ROUTE]) as server, load("empty route", *server, options.seconds):
            pass
        with started([*LEARNLOOP, "serve", "--home", str(home.root), "--port"]) as (pid, address):
            with load("recommendations", pid, address, options.seconds, "-s", str(script)):
                pass
            retitled = pl.read_parquet(tables["content"]).with_columns(title=pl.lit("New title"))
            with load("while a run publishes", pid, address, 3 * options.seconds, "-s", str(script)):
                publish(home, tables | {"content": retitled}, AS_OF + timedelta(1))
                published = time.monotonic()
                while "New title" not in get(address, "/api/learners/learner-0/recommendations").text:
                    time.sleep(0.2)
                print(f"The new lists answered after {time.monotonic() - published:.0f} s")
            peak = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
            print(f"Peak memory {int(peak) / 1024:.0f} MB")


if __name__ == "__main__":
    main()
