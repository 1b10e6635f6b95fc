"""Asks every topic for its finding."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from learnloop.findings import Finding, Published, Topic
from learnloop_ml.core.errors import NotEnoughData


@dataclass(frozen=True)
class Section:
    title: str
    finding: Finding | None = None
    lack: str = ""
    """Why the data cannot answer."""
    error: BaseException | None = None

    @property
    def anchor(self) -> str:
        return re.sub(r"\W+", "-", self.title.lower())


def find_sections(topics: Iterable[Topic], published: Published) -> list[Section]:
    """In the order of the report. One topic's failure leaves the others whole, and is the caller's to raise."""

    def place(topic: Topic) -> int:
        return topic.place if published.has_payments else topic.place_without_payments or topic.place

    sections = []
    for topic in sorted(topics, key=place):
        try:
            sections.append(Section(topic.title, topic.find(published)))
        except NotEnoughData as reason:
            sections.append(Section(topic.title, lack=str(reason)))
        except (Exception, pl.exceptions.PanicException) as error:
            sections.append(Section(topic.title, error=error))
    return sections
