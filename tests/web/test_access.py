from base64 import b64encode

import pytest

from learnloop.util.errors import UserError
from learnloop.web.access import APP_TOKEN, SECRET, read_access
from learnloop.web.server import serving_in_background
from tests.support.pages import get

STAFF, APP = "the staff's own sécret", "the-token-of-the-app"
LISTS = "/api/learners/ann/recommendations"
OTHERS = ["/", "/worklist", "/worklist.csv", "/learners/ann", "/api/learners/ann", "/api/worklist", "/openapi.json"]


@pytest.mark.parametrize(
    ("host", "names", "secret", "token", "cause"),
    [
        ("0.0.0.0", [], "", "", f"set {SECRET} first"),
        ("::", [], "", APP, f"set {SECRET} first"),
        ("", [], "", "", f"set {SECRET} first"),
        ("127.0.0.1", ["school.example"], "", "", f"set {SECRET} first"),
        ("127.0.0.1", [], "", APP, "limits nothing"),
        ("0.0.0.0", [], "short", "", "easy to guess"),
        ("0.0.0.0", [], APP, APP, "make it differ"),
    ],
)
def test_an_unsafe_set_up_is_refused(host, names, secret, token, cause, monkeypatch):
    monkeypatch.setenv(SECRET, secret)
    monkeypatch.setenv(APP_TOKEN, token)
    with pytest.raises(UserError, match=cause):
        read_access(host, names)


def test_only_loopback_names_are_answered(address):
    for host in ("localhost:8000", "LOCALHOST", "127.0.0.1", "[::1]:8000"):
        assert get(address, LISTS, Host=host).status == 200
    for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example", "192.0.2.1", "[", ""):
        assert {get(address, path, Host=host).status for path in [LISTS, *OTHERS]} == {400}
    assert get(address, "/worklist").headers["cache-control"] == "no-store"


def test_the_secret_opens_everything_and_the_apps_token_recommendations_alone(home, monkeypatch):
    monkeypatch.setenv(SECRET, STAFF)
    monkeypatch.setenv(APP_TOKEN, APP)
    with serving_in_background(home, read_access("127.0.0.1", ["School.example"]), port=0) as address:

        def statuses(authorization, paths, host="school.example"):
            return {get(address, path, Authorization=authorization, Host=host).status for path in paths}

        browser = "Basic " + b64encode(f"anyone:{STAFF}".encode()).decode()
        assert statuses(browser, [LISTS, *OTHERS]) == {200}
        assert statuses(browser, [LISTS], "other.example") == {400}
        assert statuses(f"Bearer {APP}", [LISTS]) == {200}
        alike = ["/learners/ann/recommendations", "/api/learners/recommendations", "/api/learners/ann?/recommendations"]
        assert statuses(f"Bearer {APP}", [*OTHERS, *alike]) == {403}
        for wrong in ("", "Bearer ", "Bearer wrong", "Basic !", APP):
            assert statuses(wrong, [LISTS, *OTHERS]) == {401}
