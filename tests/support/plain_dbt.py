"""dbt's own command, as an analytics engineer would type it."""

import os
import subprocess
import sys
from pathlib import Path


def dbt(*arguments, project, home, target):
    """Returns what it printed."""
    places = {"LEARNLOOP_HOME": home, "DBT_TARGET_PATH": target, "DBT_LOG_PATH": target}
    environment = os.environ | {name: str(path) for name, path in places.items()}
    command = [Path(sys.executable).with_name("dbt"), *arguments]
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr
    return done.stdout
