from argparse import Namespace

from learnloop.home import Home
from learnloop.report.learner import LearnerStory
from learnloop.report.reader import reader
from learnloop.store import open_last_run
from learnloop.terminal import show


def main(options: Namespace) -> int:
    store, snapshot = open_last_run(Home(options.home))
    show(LearnerStory(reader(store), options.learner, snapshot.as_of).lines())
    return 0
