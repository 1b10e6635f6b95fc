import pytest

from tests.support.mail import School, mail_server


@pytest.fixture
def mailbox(tmp_path):
    with mail_server(tmp_path) as box:
        yield box


@pytest.fixture
def school(tmp_path, mailbox):
    return School(tmp_path, **mailbox.settings)
