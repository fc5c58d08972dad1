"""Lines and versions that rsi does not know, in the sessions of every host."""

import json

import pytest

import rsi_hosts
from tests.sessions.claude_files import ClaudeSession
from tests.support.recording import Written
from tests.support.rollouts import Rollout
from tests.support.users import NoCluster, User


@pytest.fixture
def user(model, tmp_path):
    return User(NoCluster(tmp_path), model, tmp_path)


def written(user, host, *kinds, newer=False, understood=True):
    """A session with a line of each of these kinds, and with one command if it is `understood`."""
    if host == "claude":
        session = ClaudeSession(user.home, user.project, "99.0.0" if newer else "2.1.358")
    elif host == "codex":
        session = Rollout(user.home / ".codex", user.project, "99.0.0" if newer else "0.104.0")
    else:
        session = Written(user.home / f".{host}/agent", user.project, host, 99 if newer else 3)
    session.user("Fix the prices.")
    for kind in kinds:
        (session.line if host == "claude" else session.entry)(kind)
    return (session.bash("ls") if understood else session).save()


def test_unknown_lines_are_skipped_and_counted_even_in_a_newer_version(user):
    for host in rsi_hosts.HOSTS:
        path = written(user, host, "hologram", "hologram", "sk-secret-1234", newer=True)
        path.write_text(f'{path.read_text()}{{"type":"mess\n\n[1]\n{{"type":"half')
    done = user.run("report", "--json")
    report, hosts = json.loads(done.out), len(rsi_hosts.HOSTS)
    assert (report["sessions"], report["tool_results"], "cannot read" in done.err) == (hosts, hosts, False)
    assert report["skipped_lines"] == {"hologram": 2 * hosts, "(damaged)": 2 * hosts, "(other)": hosts}
    assert f"| {2 * hosts} | hologram |" in user.run("report", "--markdown").out


@pytest.mark.parametrize("host", rsi_hosts.HOSTS)
def test_sessions_of_an_unknown_version_get_one_message_with_the_fix(user, host):
    written(user, host)
    paths = [written(user, host, *["reply"] * 3, newer=True, understood=False) for _ in range(2)]
    done = user.run("report", "--json")
    (message,) = [line for line in done.err.splitlines() if "cannot read" in line]
    assert (done.code, json.loads(done.out)["sessions"]) == (0, 1)
    assert all(part in message for part in (f"2 sessions of {host}", "99", "Upgrade rsi"))
    assert "Upgrade rsi" in user.error("report", "--session", paths[0], code=2)
