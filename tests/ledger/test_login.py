"""`rsi login` and `rsi logout`."""

import json

import pytest

from tests.teams.listeners import Handler, Listener


@pytest.fixture
def newcomer(admin):
    del admin.env["RSI_URL"], admin.env["RSI_TOKEN"]
    admin.env["XDG_CONFIG_HOME"] = str(admin.home / "config")
    admin.saved = admin.home / "config/rsi/login.json"
    return admin


def log_in(user, url, pasted):
    with user.write("../token.txt", pasted).open() as stdin:
        done = user.finish(user.spawn("login", url, "--json", stdin=stdin))
    return done.code, json.loads(done.out)


def test_a_login_is_private_lasts_until_logout_and_goes_to_no_other_address(ledger, team, newcomer):
    code, me = log_in(newcomer, f"{ledger.url}/", f"\ufeff{team.token('viewer')}\r\n")
    assert (code, me["url"], me["team"], me["role"]) == (0, ledger.url, team.name, "viewer")
    assert newcomer.saved.stat().st_mode & 0o777 == 0o600
    assert newcomer.json("runs")["runs"] == []

    offered = []

    class Stranger(Handler):
        def do_GET(self):  # noqa: N802
            offered.append(self.headers["Authorization"])
            self.answer(307, headers=[("Location", ledger.url + self.path)])

    with Listener(Stranger) as stranger:
        assert "does not answer like" in newcomer.error("runs", code=4, RSI_URL=stranger.url)
    assert offered == [None]

    assert newcomer.json("logout")["logged_out"]
    assert not newcomer.saved.exists()


def test_a_login_suggests_the_doctor_only_in_a_checkout(ledger, team, newcomer):
    assert newcomer.json("login", ledger.url, RSI_TOKEN=team.token())["next"] == "rsi doctor"
    newcomer.cwd = newcomer.home
    assert newcomer.json("login", ledger.url, RSI_TOKEN=team.token())["next"] == "rsi bulk --help"


def test_a_login_that_fails_says_why_and_saves_nothing(ledger, team, newcomer):
    for url, pasted, code, reason in [
        (ledger.url, "rsi_never_issued", 3, "does not know this token. An admin makes one"),
        (ledger.url.removeprefix("http://"), team.token(), 4, "begin the address with http://"),
        (f"{ledger.url}/docs", team.token(), 2, "Leave out the end"),
        (ledger.url.replace("//", "//me:secret@"), team.token(), 2, "should look like"),
    ]:
        exit_code, printed = log_in(newcomer, url, pasted)
        assert (exit_code, reason in printed["error"]["message"]) == (code, True), printed
    assert not newcomer.saved.exists()


def test_a_damaged_login_is_named_and_no_local_cluster_stands_in(newcomer):
    newcomer.write(newcomer.saved, '{"url": ')
    assert f"{newcomer.saved} is damaged" in newcomer.error("runs", code=2)
