"""Publishing tables without a run, and asking for pages as a program or a browser would."""

import json
import shutil
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from urllib.parse import urlsplit

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from learnloop.home.manifest import InputManifest
from learnloop.home.serving import serve_tables
from learnloop.home.store import Store
from learnloop.home.versions import Node

MARKUP = "<b>x</b></script><img src=x onerror=alert(1)>"
PHONE, DESKTOP = 390, 1280


def store_with(home, tables, as_of):
    """A store in which these tables are current. Each is a frame, a list of rows, or the path of a Parquet file."""
    manifest = InputManifest(as_of=as_of, rows={}, supplied_columns=[], last_activity_at=None)
    store = Store(home, manifest, dict.fromkeys(tables, Node()))
    with home.scratch() as scratch:
        for name, table in tables.items():
            if isinstance(table, list | pl.DataFrame):
                pl.DataFrame(table).write_parquet(scratch / name)
            else:
                shutil.copyfile(table, scratch / name)
            store.publish(scratch / name, name, is_output=True)
    return store


def publish(home, tables, as_of):
    """What the end of a run does for the pages."""
    serve_tables(store_with(home, tables, as_of), None)


@dataclass
class Answer:
    status: int
    headers: dict
    text: str

    def json(self):
        return json.loads(self.text)


def get(address, path, method="GET", **headers):
    connection = HTTPConnection(urlsplit(address).netloc, timeout=60)
    try:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return Answer(response.status, dict(response.getheaders()), response.read().decode("utf-8-sig"))
    finally:
        connection.close()


@contextmanager
def browser_page(width):
    """A page that fails the test on a script error, a dialog, or a request for anything but files and loopback."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page, problems = browser.new_page(viewport={"width": width, "height": 800}), []
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.route(
            lambda url: url.startswith("http") and urlsplit(url).hostname != "127.0.0.1",
            lambda route: (problems.append(route.request.url), route.abort()),
        )
        yield page
        assert problems == []


def fits(page):
    """Nothing is wider than the screen, or cut off within its own box."""
    return page.evaluate(
        """() => document.documentElement.scrollWidth <= innerWidth
            && [...document.querySelectorAll(".card")].every(card => card.scrollWidth <= card.clientWidth + 1)"""
    )
