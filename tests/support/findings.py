"""The report's findings, as objects and as numbers."""

import re

from learnloop import areas
from learnloop.findings import Published
from learnloop.home.store import open_last_run
from learnloop.report.sections import find_sections


def findings_of(home):
    topics = [topic for area in areas.load_areas().values() for topic in area.topics]
    sections = find_sections(topics, Published(open_last_run(home), home.settings()))
    return {section.title: section.finding for section in sections if section.finding}


def numbers(text):
    return [float(each.replace(",", "")) for each in re.findall(r"\d[\d,]*(?:\.\d+)?", text)]
