"""What the operating checks share. They use the product as a user would, on simulated data in a temporary folder."""

import json
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl
from polars.testing import assert_frame_equal

from learnloop.home import Home
from learnloop.home.status import read_statuses
from learnloop_ml.simulate.business import simulate

AS_OF = date(2025, 3, 10)
LEARNLOOP = [sys.executable, "-m", "learnloop"]


def write_data(folder: Path, learners: int = 600) -> Path:
    """A business with 12 cohorts."""
    simulate(learners, AS_OF, days=340).write(folder)
    return folder


def learnloop(*arguments: object) -> None:
    done = subprocess.run([*LEARNLOOP, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def tables(home: Path, folders: Sequence[str] = ("features", "outputs")) -> dict[str, pl.DataFrame]:
    """Every published file, with its rows in a fixed order."""
    paths = [path for folder in folders for path in (home / folder).rglob("*.parquet")]
    frames = {str(path.relative_to(home)): pl.read_parquet(path) for path in paths}
    return {name: frame.sort(pl.selectors.exclude(pl.selectors.nested())) for name, frame in frames.items()}


def is_same(left: pl.DataFrame, right: pl.DataFrame) -> bool:
    try:
        assert_frame_equal(left, right, rel_tol=1e-6, abs_tol=1e-9)
    except AssertionError:
        return False
    return True


def differences(left: dict[str, pl.DataFrame], right: dict[str, pl.DataFrame]) -> list[str]:
    unequal = {name for name in left.keys() & right.keys() if not is_same(left[name], right[name])}
    return sorted(unequal | (left.keys() ^ right.keys()))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        port: int = server.getsockname()[1]
        return port


def wait_for(what: str, answer: Callable[[], Any], seconds: float = 900, every: float = 1) -> Any:
    deadline = time.monotonic() + seconds
    while not (found := answer()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(every)
    return found


@dataclass
class Server:
    process: subprocess.Popen
    dagster: str
    mlflow: str

    def ask(self, query: str, **variables: Any) -> Any:
        """The answer to a GraphQL query with one field, as the UI would get it."""
        body = json.dumps({"query": query, "variables": variables}).encode()
        request = urllib.request.Request(f"{self.dagster}/graphql", body, {"Content-Type": "application/json"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return next(iter(json.load(response)["data"].values()))

    def runs(self) -> list[dict[str, Any]]:
        fields = "id jobName status startTime endTime tags { key value }"
        runs = self.ask(f"{{ runsOrError {{ ... on Runs {{ results {{ {fields} }} }} }} }}")["results"]
        return [run | {"tags": {tag["key"]: tag["value"] for tag in run["tags"]}} for run in runs]

    def backfill(self, groups: set[str], partitioned_only: bool) -> str:
        """Launch a backfill of these groups' assets over all cohorts."""
        nodes = self.ask("{ assetNodes { assetKey { path } groupName isPartitioned partitionKeys } }")
        chosen = [node for node in nodes if node["groupName"] in groups and node["isPartitioned"] >= partitioned_only]
        parameters = {
            "assetSelection": [node["assetKey"] for node in chosen],
            "partitionNames": next(node["partitionKeys"] for node in chosen if node["isPartitioned"]),
        }
        launched = self.ask(
            """mutation($parameters: LaunchBackfillParams!) { launchPartitionBackfill(backfillParams: $parameters) {
                ... on LaunchBackfillSuccess { backfillId } ... on Error { message } } }""",
            parameters=parameters,
        )
        assert "backfillId" in launched, launched
        return str(launched["backfillId"])

    def finished(self, backfill: str) -> list[dict[str, Any]]:
        """The backfill's runs, once it has succeeded."""
        query = (
            "query($id: String!) { partitionBackfillOrError(backfillId: $id) { ... on PartitionBackfill { status }}}"
        )
        wait_for("the backfill", lambda: self.ask(query, id=backfill)["status"] != "REQUESTED", 1800, every=3)
        runs = [run for run in self.runs() if run["tags"].get("dagster/backfill") == backfill]
        assert self.ask(query, id=backfill)["status"] == "COMPLETED_SUCCESS", runs
        return runs


@contextmanager
def serving(home: Path, *command: str) -> Iterator[Server]:
    arguments = [*LEARNLOOP, *command, "--home", str(home), "--port", str(free_port())]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            addresses = (line.split()[1] for line in process.stdout if "http://" in line)
            yield Server(process, next(addresses), next(addresses))
        except AssertionError as error:
            for status in read_statuses(Home(home)):
                if status.state == "failed":
                    error.add_note(f"{status.name} failed: {status.reason}")
            for log in (home / "logs").glob("*.log"):
                error.add_note("\n".join([f"{log.name} ends:", *log.read_text().splitlines()[-30:]]))
            raise
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
