"""The executor that sends steps to Celery, and, run as a module, a worker that takes them."""

import os
import socket
import zlib
from typing import Any

import dagster as dg
from celery import Task
from dagster_celery import celery_executor
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task

from learnloop.defs.services import REDIS_URL
from learnloop.home import Home
from learnloop.settings import Settings

MOST_DELIVERIES = 3


def _config(settings: Settings) -> dict[str, Any]:
    # Two homes that share a Redis must not take each other's steps.
    prefix = f"learnloop-{zlib.crc32(os.fsencode(Home().root)):x}:"
    return {
        # A step stays in the queue until it ends, so it goes to another worker if this one dies.
        "task_acks_late": True,
        "task_reject_on_worker_lost": True,
        "broker_transport_options": {
            "visibility_timeout": settings.operations.worker_timeout_seconds,
            "global_keyprefix": prefix,
        },
        "task_default_queue": "dagster",
        "worker_prefetch_multiplier": 1,
        # A process per step gives its memory back.
        "worker_max_tasks_per_child": 1,
    }


def cluster_executor(settings: Settings) -> dg.ExecutorDefinition:
    redis = {"env": REDIS_URL}
    return celery_executor.configured({"broker": redis, "backend": redis, "config_source": _config(settings)})


class Step(Task):
    def before_start(self, task_id: str, args: Any, kwargs: Any) -> None:
        """A step that runs out of memory would otherwise kill one worker after another for ever."""
        redis, key = self.backend.client, f"learnloop-deliveries-{task_id}"
        deliveries = redis.incr(key)
        redis.expire(key, 7 * 86_400)
        if deliveries > MOST_DELIVERIES:
            raise RuntimeError(f"{MOST_DELIVERIES} workers were lost on this step. It may need more memory.")


if __name__ == "__main__":
    # Loaded here, it is not loaded again for each step.
    import learnloop.defs.graph  # noqa: F401

    url = os.environ[REDIS_URL]
    app = make_app({"broker": url, "backend": url, "config_source": _config(Home().settings())})
    create_task(app, base=Step)
    name = f"learnloop-{os.getpid()}@{socket.gethostname()}"
    app.worker_main(["worker", "--concurrency=1", f"--hostname={name}", "--loglevel=warning", "--without-mingle"])
