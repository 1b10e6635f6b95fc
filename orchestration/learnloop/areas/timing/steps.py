"""The fits and steps of the area `timing`."""

from learnloop.areas.timing.charts import process_charts, reengagement_charts, send_time_charts
from learnloop.areas.timing.tables import HAWKES_FITS, REENGAGEMENT, SEND_TIMES
from learnloop.steps import Fit, Inputs, Result, Step, Table
from learnloop_ml.core.fit_result import FitResult


def _fit_processes(inputs: Inputs) -> FitResult:
    from learnloop_ml.timing.processes import fit_processes

    settings = inputs.settings
    return fit_processes(inputs, inputs.as_of, settings.timing, settings.timezone, settings.seed)


def _fit_reengagement(inputs: Inputs) -> FitResult:
    from learnloop_ml.timing.reengagement import fit_reengagement

    return fit_reengagement(inputs, inputs.as_of, inputs.settings.timing, inputs.settings.seed)


def _fit_send_times(inputs: Inputs) -> FitResult:
    from learnloop_ml.timing.send_times import fit_send_times

    return fit_send_times(inputs, inputs.as_of, inputs.settings.timing, inputs.settings.seed)


def _describe_visits(inputs: Inputs) -> Result:
    from learnloop_ml.timing.processes import with_published_return

    return Result({"hawkes_fits": with_published_return(inputs.predict("hawkes_model")["hawkes_fits"], inputs)})


def _snapshots(inputs: Inputs) -> Result:
    from learnloop_ml.timing.snapshots import timing_snapshots

    return Result({"timing_snapshots": timing_snapshots(inputs, inputs.settings.seed)})


STEPS: list[Fit | Step] = [
    Fit(
        "hawkes_model",
        "Visit patterns",
        "Hawkes processes of each learner's visits, against a Poisson process.",
        reads=["visits"],
        run=_fit_processes,
        charts=process_charts,
        settings=["timing"],
    ),
    Step(
        "describe_visits",
        "Each learner's rhythm",
        reads=["hawkes_model", "visits"],
        writes=[HAWKES_FITS],
        run=_describe_visits,
        optional_reads=["reengagement"],
    ),
    Step(
        "snapshot_timing",
        "Hawkes features of past weeks",
        reads=["active_days", "learner_snapshots"],
        writes=[
            Table(
                "timing_snapshots",
                "The daily Hawkes process on each snapshot day, from earlier days alone.",
                ["learner_id", "day"],
                ["hawkes_p_return"],
                is_output=False,
                columns={
                    "hawkes_p_return": "The process's probability of coming back.",
                    "hawkes_base_rate": "The learner's rate of active days without any recent one.",
                    "hawkes_excitation": "What recent active days add to that rate.",
                },
            )
        ],
        run=_snapshots,
    ),
    Fit(
        "reengagement_model",
        "Re-engagement",
        "The probability of activity in the next 7 days.",
        reads=["active_days", "return_examples", "return_features"],
        run=_fit_reengagement,
        charts=reengagement_charts,
        settings=["timing"],
    ),
    Step(
        "score_reengagement",
        "Engagement levels",
        reads=["reengagement_model", "active_days", "return_features"],
        writes=[REENGAGEMENT],
        run=lambda inputs: Result(inputs.predict("reengagement_model")),
    ),
    Fit(
        "send_time_model",
        "Send times",
        "Each learner's preferred weekday and time of day.",
        reads=["visits", "learners"],
        run=_fit_send_times,
        charts=send_time_charts,
        settings=["timing"],
    ),
    Step(
        "choose_send_times",
        "Each learner's send time",
        reads=["send_time_model", "visits", "learners"],
        writes=[SEND_TIMES],
        run=lambda inputs: Result(inputs.predict("send_time_model")),
    ),
]
