from argparse import Namespace

from learnloop.servers.launch import open_home, serve
from learnloop.servers.services import reach_services


def main(options: Namespace) -> int:
    reach_services()
    serve(*open_home(options), options.port, options.workers)
    return 0
