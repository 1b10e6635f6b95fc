from argparse import Namespace

from learnloop.defs.services import reach_services
from learnloop.servers.launch import open_home, serve


def main(options: Namespace) -> int:
    reach_services()
    serve(*open_home(options), options.port, options.workers)
    return 0
