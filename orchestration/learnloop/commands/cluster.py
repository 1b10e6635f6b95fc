from argparse import Namespace

from learnloop.servers.launch import check_cluster, open_home, serve


def main(options: Namespace) -> int:
    check_cluster()
    serve(*open_home(options), options.port, options.workers)
    return 0
