import os
import socket
from argparse import Namespace

from learnloop.defs.services import reach_services
from learnloop.servers.launch import WORKER, environment, open_home
from learnloop.servers.processes import Processes


def main(options: Namespace) -> int:
    reach_services()
    home, _ = open_home(options)
    home.data()
    name = f"worker-{socket.gethostname()}-{os.getpid()}"
    with Processes(home.logs, environment(home, on_cluster=True)) as processes:
        processes.start(name, WORKER)
        print(f"Working for {home.root}. Ctrl-C stops.", flush=True)
        processes.watch({name: WORKER})
    return 0
