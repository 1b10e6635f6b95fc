"""Real PostgreSQL, MariaDB and S3 servers on loopback, each in a temporary folder."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import boto3
import psycopg
import pymysql
from botocore.config import Config

HOST = "127.0.0.1"
PASSWORD = "s3cr3t-Pa55"
TOOLS = Path(__file__).parents[2] / ".tools"


class NotInstalled(Exception):
    pass


@dataclass
class Server:
    port: int
    process: subprocess.Popen

    def url(self, scheme, database, user="app"):
        return f"{scheme}://{user}:{PASSWORD}@{HOST}:{self.port}/{database}"


def program(name, *folders):
    path = os.pathsep.join([os.environ["PATH"], *map(str, folders)])
    if not (found := shutil.which(name, path=path)):
        raise NotInstalled(f"{name} is not installed; .ci/run installs it")
    return found


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def _folder(user=None):
    with tempfile.TemporaryDirectory(prefix="learnloop-") as name:
        if user:
            shutil.chown(name, user)
        yield Path(name)


@contextmanager
def _running(command, folder, answer, stop, user=None):
    log = folder / "server.log"
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out, cwd=folder, user=user) as process:
        try:
            deadline = time.monotonic() + 180
            while True:
                try:
                    answer()
                    break
                except Exception:
                    assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
                    time.sleep(0.3)
            yield process
        finally:
            process.send_signal(stop)


@contextmanager
def postgres_server(*settings):
    """Its superuser is `app`. Its zone is neither UTC nor any that a test configures."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb, postgres = program("initdb", *debian), program("postgres", *debian)
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    [port] = free_ports(1)
    with _folder(user) as folder:
        (folder / "password").write_text(PASSWORD)
        options = ["-U", "app", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--locale=C.UTF-8", "-N"]
        subprocess.run([initdb, *options, "data"], cwd=folder, user=user, check=True, capture_output=True)
        settings = [f"listen_addresses={HOST}", "unix_socket_directories=", "timezone=Asia/Kathmandu", *settings]
        command = [postgres, "-D", "data", "-p", str(port), *(f"--{setting}" for setting in settings)]

        def answer():
            psycopg.connect(host=HOST, port=port, user="app", password=PASSWORD, dbname="postgres").close()

        with _running(command, folder, answer, signal.SIGQUIT, user) as process:
            yield Server(port, process)


@contextmanager
def mariadb_server():
    install, mariadbd = program("mariadb-install-db"), program("mariadbd", "/usr/sbin")
    [port] = free_ports(1)
    with _folder() as folder:
        common = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"]
        common += ["--user=root"] if os.geteuid() == 0 else []
        subprocess.run([install, *common, "--skip-test-db"], check=True, capture_output=True)
        (folder / "init.sql").write_text(f"grant all on *.* to app@'%' identified by '{PASSWORD}' with grant option;\n")
        command = [mariadbd, *common, f"--bind-address={HOST}", f"--port={port}", f"--socket={folder}/socket"]
        command += [f"--init-file={folder}/init.sql", "--default-time-zone=+05:45", "--character-set-server=utf8mb4"]
        command += ["--skip-name-resolve"]

        def answer():
            pymysql.connect(host=HOST, port=port, user="app", password=PASSWORD).close()

        with _running(command, folder, answer, signal.SIGKILL) as process:
            yield Server(port, process)


def s3_environment(port):
    """A client with these knows this server and its keys, and looks nowhere else."""
    return {
        "AWS_ENDPOINT_URL": f"http://{HOST}:{port}",
        "AWS_ENDPOINT_URL_S3": f"http://{HOST}:{port}",
        "AWS_ACCESS_KEY_ID": "test-key-id",
        "AWS_SECRET_ACCESS_KEY": PASSWORD,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": HOST,
        "no_proxy": HOST,
    }


@contextmanager
def s3_server():
    """Gives the server and a client. While it runs, this process has `s3_environment`."""
    weed = program("weed", TOOLS / "seaweedfs/bin")
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    with _folder() as folder, patch.dict(os.environ, s3_environment(ports["s3.port"])):
        keys = [{"accessKey": os.environ["AWS_ACCESS_KEY_ID"], "secretKey": PASSWORD}]
        identity = {"name": "app", "credentials": keys, "actions": ["Admin", "Read", "List", "Write"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        command = [weed, "server", f"-dir={folder}", f"-ip={HOST}", f"-ip.bind={HOST}", "-master.telemetry=false"]
        command += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock"]
        command += ["-filer.localSocket=filer.sock", "-volume.max=200", "-master.volumeSizeLimitMB=64"]
        command += ["-master.electionTimeout=1s", *(f"-{name}={port}" for name, port in ports.items())]
        client = boto3.Session().client("s3", config=Config(retries={"total_max_attempts": 1}))

        def answer():
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket="ready")
            client.put_object(Bucket="ready", Key="ready", Body=b"ready")

        with _running(command, folder, answer, signal.SIGKILL) as process:
            yield Server(ports["s3.port"], process), client
