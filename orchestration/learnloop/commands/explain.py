from argparse import Namespace

from learnloop.errors import UserError
from learnloop.home import Home
from learnloop.intake.snapshot import read_snapshot
from learnloop.report.learner import LearnerStory
from learnloop.report.reader import reader
from learnloop.store import Store
from learnloop.terminal import show


def main(options: Namespace) -> int:
    home = Home(options.home)
    home.data()
    snapshot, store = read_snapshot(home), Store.last_built(home)
    if not store.stamp.startswith(snapshot.logs):
        raise UserError("The newest input has no tables yet, so let its run finish, or start one with `learnloop run`.")
    show(LearnerStory(reader(store), options.learner, snapshot.as_of).lines())
    return 0
