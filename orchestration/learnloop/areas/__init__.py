"""One package per area, whose `AREA` is all that the platform knows of it.

A step imports its models itself, since every run loads every area.
"""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from learnloop.steps import Area


def area_names() -> list[str]:
    """Found without importing them, which keeps `--help` quick."""
    return [module.name for module in pkgutil.iter_modules(__path__) if module.ispkg]


def load_areas() -> dict[str, "Area"]:
    """Every area by its name, in the order of the report."""
    found = {name: import_module(f"{__name__}.{name}").AREA for name in area_names()}
    return dict(sorted(found.items(), key=lambda item: item[1].place))
