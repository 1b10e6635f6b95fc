from argparse import Namespace

from learnloop.home import Home
from learnloop.web.access import read_access
from learnloop.web.server import serve


def main(options: Namespace) -> int:
    access = read_access(options.host, options.allowed_hosts)
    serve(Home(options.home), options.host, options.port, access)
    return 0
