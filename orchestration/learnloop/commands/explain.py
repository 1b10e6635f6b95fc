from argparse import Namespace

from learnloop.home import Home
from learnloop.intake.snapshot import read_snapshot
from learnloop.report.learner import LearnerStory
from learnloop.report.reader import reader
from learnloop.store import Store


def main(options: Namespace) -> int:
    home = Home(options.home)
    home.data()
    snapshot = read_snapshot(home)
    store = Store(home, snapshot.stamp(home.settings(options.overrides, options.config)))
    # Refuses with the cause if the last run did not get as far as the learners.
    store.files("learners")
    print("\n".join(LearnerStory(reader(store), options.learner, snapshot.as_of).lines()))
    return 0
