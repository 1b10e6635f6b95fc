"""Through a real Exim, which listens on loopback and has one router: to a local mailbox."""

import email
import email.policy
import getpass
import os
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import suppress
from datetime import timedelta
from html import unescape
from pathlib import Path

import pytest

from learnloop.mail.keys import Keys
from tests.support.mail import HEADER, MONDAY, School, certificate
from tests.support.product import free_port, wait_for

EXIM = shutil.which("exim4", path=f"{os.environ['PATH']}:/usr/sbin")
# The limits on a connection are Exim's defaults, as in Debian's own configuration. No name is ever looked up.
CONFIGURATION = """
primary_hostname = localhost
local_interfaces = 127.0.0.1
daemon_smtp_ports = {port}
exim_user = {user}
spool_directory = {folder}/spool
log_file_path = {folder}/%slog
keep_environment =
tls_certificate = {folder}/server.pem
acl_smtp_rcpt = recipient
queue_only

begin acl
recipient:
  deny    local_parts = ^gone
          message = Unrouteable address
  accept  control = dkim_disable_verify

begin routers
everything:
  driver = accept
  transport = mailbox

begin transports
mailbox:
  driver = appendfile
  directory = {folder}/mailbox
  maildir_format
  envelope_to_add
  user = {user}
"""


@pytest.fixture
def exim():
    if not EXIM:
        pytest.skip("Exim is not installed")
    # Exim gives up root, and then cannot enter pytest's folders.
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        user = "Debian-exim" if os.getuid() == 0 else getpass.getuser()
        certificate(folder).private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        (folder / "exim.conf").write_text(CONFIGURATION.format(folder=folder, port=port, user=user))
        shutil.chown(folder, user)
        command = [EXIM, "-C", str(folder / "exim.conf")]

        def is_listening():
            assert daemon.poll() is None
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                return True

        with subprocess.Popen([*command, "-bdf", "-oP", str(folder / "pid"), "-oX", f"127.0.0.1.{port}"]) as daemon:
            try:
                wait_for("Exim", is_listening, 30, every=0.1)
                yield folder, port, command
            finally:
                daemon.terminate()


def test_500_messages_arrive_in_one_call_with_their_links_and_tokens(exim, tmp_path):
    folder, port, command = exim
    school = School(
        tmp_path,
        sender="Example School, Inc. <hello@example.com>",
        postal_address="1 High Street\n.\n.Leeds",
        smtp_host="127.0.0.1",
        smtp_port=port,
        smtp_ca_file=str(folder / "ca.pem"),
        subscribe_url="https://example.com/plans?from=mail&step=1",
        unsubscribe_url="https://example.com/unsubscribe/{token}",
    )
    # Each dead address costs an RSET, of which Exim allows a connection only so many.
    addresses = [f"family{n}@example.com" for n in range(500)] + [f"gone{n}@example.com" for n in range(30)]
    school.write("learners.csv", HEADER, *(f"{n},2025-01-01,{address},true" for n, address in enumerate(addresses)))
    lesson = "https://example.com/lessons/{}?path=" + "a/" * 60 + "&x=1"
    school.run(
        {"contact_email": address, "contract_state": "trial", "trial_ends_on": MONDAY + timedelta(2), "age": 7}
        | {"items": [{"title": "Año uno", "url": lesson.format(n)}]}
        for n, address in enumerate(addresses)
    )
    assert school.send() == {"sent": 500, "bounced": 30}
    assert "unexpected disconnection" not in (folder / "mainlog").read_text()

    subprocess.run([*command, "-q"], check=True)
    files = list((folder / "mailbox" / "new").iterdir())
    keys, seen = Keys(school.home), {}
    for path in files:
        message = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
        address = message["Envelope-to"]
        unsubscribe = f"https://example.com/unsubscribe/{keys.token(address)}"
        links = [school.settings.outreach.subscribe_url, lesson.format(addresses.index(address)), unsubscribe]
        text, html = (message.get_body([kind]).get_content() for kind in ("plain", "html"))
        assert (
            re.findall(r"https://\S+", text) == [unescape(link) for link in re.findall('href="(.*?)"', html)] == links
        )
        assert (message["To"], message["List-Unsubscribe"]) == (address, f"<{unsubscribe}>")
        assert keys.key_in(message["List-Unsubscribe"].strip("<>").rpartition("/")[2])
        assert message["From"].addresses[0].display_name == "Example School, Inc."
        assert "Año uno" in text and text.endswith("\n.\n.Leeds\n")
        seen[address] = (message["Message-ID"], unsubscribe)
    assert len(files) == 500 and seen.keys() == set(addresses[:500])
    assert [len(set(values)) for values in zip(*seen.values(), strict=True)] == [500, 500]
