from argparse import Namespace

from learnloop.servers.launch import open_home, serve


def main(options: Namespace) -> int:
    serve(*open_home(options), options.port)
    return 0
