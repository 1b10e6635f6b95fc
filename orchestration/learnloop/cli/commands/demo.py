from argparse import Namespace
from datetime import UTC, datetime

from learnloop.cli.commands import run
from learnloop.home import Home
from learnloop.util.errors import UserError
from learnloop_ml.outreach.holdout import assign_arms
from learnloop_ml.simulate.business import simulate
from learnloop_ml.simulate.demo import DEMO, PLANTED


def main(options: Namespace) -> int:
    if options.learners < 1:
        raise UserError("The demo needs at least one learner.")
    home = Home(options.home)
    data = home.demo_data
    if home.record().data not in (None, data):
        raise UserError(f"{home.root} holds the results for {home.data()}, so give the demo another --home.")
    settings = home.settings(options.overrides, options.config)
    simulate(
        options.learners,
        datetime.now(UTC).date(),
        seed=settings.seed,
        truth=DEMO,
        campaign=lambda learners: assign_arms(learners, settings.outreach)["arm"] == "treatment",
    ).write(data)
    print(f"The demo is a simulated business. In it, {PLANTED}.", flush=True)
    return run.main(Namespace(**vars(options), data=data, as_of=None, only=[], retrain=True, accept_input=True))
