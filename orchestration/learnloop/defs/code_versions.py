"""A step's code version: its function, the functions that it calls, and the modules of ours that those import."""

import dis
import inspect
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType

import learnloop
import learnloop_ml
from learnloop.util.digests import digest, source_digest

ROOTS = {package.__name__: Path(package.__path__[0]) for package in (learnloop, learnloop_ml)}
# These hand a step its tables and settings, which have versions of their own.
PLATFORM = re.compile(r"learnloop\.(steps|home|settings|util)\b")
IMPORT = re.compile(r"^ *from (learnloop[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
PLAIN_VALUES = (str, int, float, tuple, list, dict)


def code_version(function: Callable[..., object]) -> str:
    """Other functions in its file, such as the charts of a fit, are no part of it."""
    texts: list[str] = []
    modules: set[str] = set()
    seen, waiting = set(), [function]
    while waiting:
        current = waiting.pop()
        if current in seen or not isinstance(current, FunctionType):
            continue
        seen.add(current)
        texts.append(inspect.getsource(current))
        modules.update(_imported_within(current.__code__))
        for value in _values_used(current):
            owner = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
            if isinstance(value, FunctionType) and owner == current.__module__:
                waiting.append(value)
            elif owner:
                modules.add(owner)
            elif isinstance(value, PLAIN_VALUES) and " at 0x" not in repr(value):
                texts.append(repr(value))
    return digest(texts, sorted(map(_file_digest, set().union(*map(_files_reached, modules)))))


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_objects(constant)


def _values_used(function: FunctionType) -> list[object]:
    """Its globals, and what it has from an enclosing function, unless that can still change."""
    names = [name for code in _code_objects(function.__code__) for name in code.co_names]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    own = [function.__globals__[name] for name in names if name in function.__globals__]
    return [*own, *(value for value in enclosed if not isinstance(value, list | dict))]


def _imported_within(function: CodeType) -> Iterator[str]:
    module = ""
    for instruction in (each for code in _code_objects(function) for each in dis.get_instructions(code)):
        if instruction.opname == "IMPORT_NAME":
            module = instruction.argval
            yield module
        elif instruction.opname == "IMPORT_FROM":
            yield f"{module}.{instruction.argval}"


@cache
def _files_reached(module: str) -> frozenset[Path]:
    """Found from the text, since importing the models would take seconds."""
    found, waiting = set(), [module]
    while waiting:
        if (path := _file(waiting.pop())) and path not in found:
            found.add(path)
            waiting += _imports(path)
    return frozenset(found)


@cache
def _file(module: str) -> Path | None:
    root, *parts = module.split(".")
    if root not in ROOTS or not parts or PLATFORM.match(module):
        return None
    path = ROOTS[root].joinpath(*parts).with_suffix(".py")
    return path if path.is_file() else None


@cache
def _imports(path: Path) -> list[str]:
    """What follows `import` may be modules too."""
    statements = IMPORT.findall(path.read_text("utf-8"))
    return [
        each
        for module, names in statements
        for each in (module, *(f"{module}.{name}" for name in re.findall(r"\w+", names)))
    ]


@cache
def _file_digest(path: Path) -> str:
    return source_digest([path])
