"""Shortens the wait between the stages of a backfill.

Dagster has no setting for it, so this names a private constant, and pyproject.toml pins Dagster's minor version.
"""

from collections.abc import Mapping
from typing import Any

import dagster as dg
from dagster._core.instance.ref import InstanceRef

# A backfill of all assets has five stages, and by default each waits up to 30 seconds to start.
POLL_SECONDS = 4


class Instance(dg.DagsterInstance):
    @classmethod
    def config_schema(cls) -> Mapping[str, dg.Field]:
        """Dagster asks each instance class which settings it adds, and for the defaults of all."""
        return {}

    config_defaults = staticmethod(InstanceRef.config_defaults)

    def get_backfill_settings(self) -> Mapping[str, Any]:
        """The daemon asks for these just before it starts to poll."""
        from dagster._daemon import controller

        controller.DEFAULT_DAEMON_INTERVAL_SECONDS = POLL_SECONDS
        return super().get_backfill_settings()
