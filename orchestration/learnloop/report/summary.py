"""The few lines that end a run."""

from learnloop.home import Home
from learnloop.status import Status


def print_summary(home: Home, statuses: list[Status]) -> None:
    for status in statuses:
        print(f"{status.state:8}{status.seconds:6.1f} s  {status.title}  {status.reason}")
        if (result := status.comparison) and result.score is not None:
            print(
                f"{'':18}{result.metric}: {result.winner} {result.score:.4g}, {result.baseline} {result.baseline_score}"
            )
    print(f"Outputs: {home.outputs}")
