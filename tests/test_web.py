"""Servers that misbehave, and logins as users really have them."""

from base64 import b64decode
from contextlib import suppress

import pytest
from serving import Files, serving

from tfwheels import web


def test_a_page_that_never_ends_is_given_up():
    class Endless(Files):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            with suppress(OSError):
                while True:
                    self.wfile.write(b" " * 10**6)

    with serving(Endless) as url, pytest.raises(ValueError, match="within 64"):
        web.project_files(web.Network().session(), url, "demo")


def test_a_server_that_asks_for_an_hours_wait_is_not_waited_for(monkeypatch):
    class Busy(Files):
        def do_GET(self):
            self.send_response(503)
            self.send_header("Retry-After", "3600")
            self.end_headers()

    monkeypatch.setattr("time.sleep", (waits := []).append)
    with serving(Busy) as url, suppress(OSError):
        web.Network().session(retries=3).get(url)
    assert 0 < sum(waits) < 60


def test_a_password_outside_ascii_arrives_as_utf_8():
    class Echo(Files):
        def do_GET(self):
            self.send_response(200, self.headers["Authorization"].split()[1])
            self.end_headers()

    with serving(Echo) as url:
        answer = web.Network().session().get(web.address(url.replace("//", "//me:пароль/é@")))
    assert b64decode(answer.reason).decode() == "me:пароль/é"
