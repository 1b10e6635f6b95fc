import pytest

from learnloop.home import Home
from learnloop.remote.address import address, parse_url
from learnloop.util.errors import UserError


@pytest.mark.parametrize(
    ("url", "shown", "password"),
    [
        ("postgres://app:pw@db.test:5433/a?sslmode=require", "postgresql://app@db.test:5433/a?sslmode=require", "pw"),
        ("postgresql+psycopg://app:p%40w%2F@db.test/a", "postgresql://app@db.test/a", "p@w/"),
        ("postgresql://app:p@w/:#?x@db.test/a", "postgresql://app@db.test/a", "p@w/:#?x"),
        ("postgresql://app:12/34@db.test/a", "postgresql://app@db.test/a", "12/34"),
        ("postgresql://me@corp:pw@db.test/a", "postgresql://me%40corp@db.test/a", "pw"),
        ("postgresql://db.test:5432/a?user=me@corp&password=p+w", "postgresql://db.test:5432/a?user=me%40corp", "p+w"),
        ("postgresql://app@db.test:5432/a?password=p@w", "postgresql://app@db.test:5432/a", "p@w"),
        ("postgresql:///a%20b?host=/run/sockets", "postgresql:///a%20b?host=%2Frun%2Fsockets", None),
        ("mariadb://app:pw@[::1]:3307/a", "mysql://app@[::1]:3307/a", "pw"),
        ("s3://logs/a@b/c d/", "s3://logs/a@b/c d", None),
    ],
)
def test_a_url_is_shown_without_its_password(url, shown, password):
    found = parse_url(url)
    assert (str(found), found.secrets.get("password")) == (shown, password)
    assert str(parse_url(shown)) == shown


@pytest.mark.parametrize("url", ["jdbc:postgresql://app:hush@db.test/a", "mysql://app:hush/a", "s3://key:hush@logs/a"])
def test_a_malformed_url_is_not_repeated(url):
    with pytest.raises(UserError) as refusal:
        parse_url(url)
    assert "hush" not in str(refusal.value)


def test_a_home_records_no_password_but_this_process_keeps_it(tmp_path):
    Home(tmp_path).remember("postgresql://app:hush@db.test/a")
    assert "hush" not in (tmp_path / "home.json").read_text()
    assert address(Home(tmp_path).data()).secrets == {"password": "hush"}
