"""Jinja, as the report and the served pages use it. Whatever a template is given stays text."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from learnloop.util.wording import chance, day, money, sentence, words


def templates(package: str) -> Environment:
    """A package's own templates, and the report's, whose style they share."""
    loader = ChoiceLoader([PackageLoader(package), PackageLoader("learnloop.report")])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters.update(chance=chance, day=day, money=money, sentence=sentence, words=words)
    return environment
