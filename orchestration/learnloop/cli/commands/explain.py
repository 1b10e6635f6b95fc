from argparse import Namespace

from learnloop.home import Home
from learnloop.home.store import open_last_run
from learnloop.report.learner import LearnerStory
from learnloop.report.reader import reader
from learnloop.util.terminal import show


def main(options: Namespace) -> int:
    store = open_last_run(Home(options.home))
    show(LearnerStory(reader(store), options.learner, store.manifest.as_of).lines())
    return 0
