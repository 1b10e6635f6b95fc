import pytest

from tests.support.releases import Publisher


@pytest.fixture
def publisher(tmp_path):
    return Publisher(tmp_path / "home")
