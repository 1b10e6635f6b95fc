from argparse import Namespace

from learnloop.home import Home
from learnloop.home.reader import currency_of, reader
from learnloop.home.store import open_last_run
from learnloop.report.learner import WEEKS_SHOWN, Profile, read_profile
from learnloop.util.errors import UserError
from learnloop.util.terminal import show
from learnloop.util.wording import chance

BARS = "·▁▂▃▄▅▆█"


def main(options: Namespace) -> int:
    store = open_last_run(Home(options.home))
    read, as_of = reader(store), store.manifest.as_of
    profile = read_profile(read, options.learner, as_of, currency_of(read))
    if profile is None:
        raise UserError(f"No learner with the id {options.learner!r} is known as of {as_of}.")
    show(_lines(profile))
    return 0


def _lines(profile: Profile) -> list[str]:
    history, chances = profile.history(), []
    if profile.activity:
        history.append(f"The last {WEEKS_SHOWN} weeks: {''.join(BARS[days] for days in profile.activity.weeks)}")
    for each in profile.chances:
        chances.append(f"{chance(each.probability):>4} {each.of}")
        if each.reasons:
            chances.append(f"     Why: {each.reasons}")
    attention = profile.attention
    sections: dict[str, list] = {
        "Work list": [attention and f"Number {attention.priority}, due on {attention.due_on}. {attention.why}"],
        "History": history,
        "Type": [profile.learner_type],
        "Chances": chances,
        "Value": [profile.value],
        "Best time": [profile.best_time],
        "Recommendations": [f"{each.rank:2}. {each.title}: {each.reason}" for each in profile.recommendations],
        "Contact": profile.contacts,
    }
    lines = [f"Learner {profile.learner_id}, as of {profile.as_of}"]
    for title, items in sections.items():
        if any(items):
            lines += ["", title, *(f"  {item}" for item in items)]
    return lines
