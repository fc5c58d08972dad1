"""`--json`, which scripts rely on. `User.json` fails unless stdout is exactly one JSON value."""

import socket

from rsi_cli.catalog import COMMANDS
from tests.support.users import RSI

RUN = {"run", "state", "outcome", "rollouts", "proposals", "fallbacks", "usd", "selected", "next", "probes"}
PROBE = {"label", "status", "tool_calls", "tool_errors"}
ADOPTION = {"adoption", "entry", "files", "next"}


def test_every_command_prints_one_object_with_its_promised_fields(user):
    tried = set()

    def printed(verb, *args, fields, **env):
        tried.add(verb)
        # Each command starts afresh here, so it has only the modules that it imports itself.
        found = user.json(verb, *args, program=RSI, **env)
        assert fields <= found.keys(), verb
        return found

    user.settings(verifier=None)
    live = printed("probe", "--fake", "--detach", "wait", fields=RUN, PI_RSI_FAKE_SECONDS="600")
    assert (live["state"] in ("queued", "running"), live["outcome"]) == (True, None)
    assert printed("stop", fields=RUN)["outcome"] == "aborted"
    assert printed("watch", fields=RUN, code=1)["outcome"] == "aborted"
    resumed = printed("resume", fields=RUN)
    assert (resumed["run"], resumed["state"], resumed["outcome"]) == (live["run"], "done", "probed")

    run = printed("start", "--fake", "--yes", "tidy up", fields=RUN | {"adoption", "entry"})
    assert (run["outcome"], run["rollouts"], run["proposals"], run["selected"]) == ("adopted", 4, 3, "final0")
    assert [probe["status"] for probe in run["probes"] if probe.keys() >= PROBE] == ["unverified"] * 4
    assert printed("status", fields=RUN)["entry"] == run["entry"]
    assert "AGENTS.md" in printed("adopt", "--yes", fields=ADOPTION)["files"]
    assert [each["run"] for each in printed("runs", fields={"runs"})["runs"]] == [run["run"], live["run"]]
    assert "ref0.digest" in printed("show", run["run"], fields={"names", "digests"})["names"]
    assert "+Fake rule 1" in printed("diff", fields={"label", "diff"})["diff"]
    assert run["entry"] in [each["entry"] for each in printed("library", fields={"entries"})["entries"]]
    assert printed("revert", run["entry"], fields=ADOPTION)["adoption"] != run["adoption"]
    assert len(printed("ledger", fields={"adoptions"})["adoptions"]) == 2
    assert printed("export", fields={"path", "version", "adoptions", "lessons", "next"})["adoptions"] == 2
    assert printed("import", fields={"adoptions", "lessons", "notes", "next"})["adoptions"] == 0

    user.json("start", "--fake", "tidy up again")
    assert printed("decline", fields=RUN)["outcome"] == "declined"

    assert printed("reflect", fields={"run", "tool_results", "tool_errors", "candidates"})["sessions"] == 0
    printed("report", fields={"tools", "friction", "components", "adoptions", "skills", "warnings"})
    printed("lint", fields={"findings", "parts", "next"})
    assert printed("mode", fields={"mode"})["mode"] == "review"

    services = printed("cluster", "status", fields={"url", "services"})["services"]
    assert [each["name"] for each in services if each["pid"]] == ["postgres", "redis", "api", "worker"]
    printed("cluster", "up", fields={"url", "services"})
    printed("cluster", "logs", fields={"logs"})
    assert "/enter?key=" in printed("web", fields={"url"})["url"]
    assert printed("storage", fields={"stored_bytes", "storage_mb", "next"})["stored_bytes"] > 0
    printed("init", fields={"settings", "next"})
    printed("help", "start", fields={"help"})
    printed("completion", "zsh", fields={"script"})
    # These need real pi, a shared cluster, a list, a suite or a waiting approval, and have tests of their own.
    elsewhere = {"doctor", "demo", "login", "logout", "serve", "worker", "admin", "bulk", "suite", "trial"}
    assert set(COMMANDS) - tried == {*elsewhere, "withdraw", "prune", "evolve", "schedule"}


def test_an_error_is_one_object_too_and_its_kind_decides_the_exit_code(user):
    user.write("shipping.py", "uncommitted")
    for words, exit_code, code in [
        ("status --no-such-option", 2, "usage"),
        ("stpo", 2, "usage"),
        ("start", 2, "usage"),
        ("withdraw the old prices", 2, "usage"),
        ("storage is too slow", 2, "usage"),
        ("start --k 9 fix it", 2, "settings"),
        ("status 987654321", 2, "not_found"),
        ("probe fix it", 3, "dirty_tree"),
    ]:
        printed = user.json(*words.split(), code=exit_code)
        assert printed == {"error": {"code": code, "message": printed["error"]["message"]}}, words


def test_a_cluster_that_cannot_be_reached_exits_4_and_no_local_one_stands_in(user, tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        env = {"RSI_URL": url, "RSI_HOME": str(tmp_path / "untouched")}
        assert user.json("start", "fix it", code=4, **env)["error"]["code"] == "unreachable"
        done = user.run(**env)
    assert (done.code, done.out) == (4, "")
    assert url in done.err
    assert "Check RSI_URL" in done.err
    assert not (tmp_path / "untouched/logs").exists()
    for malformed in ("localhost", "http://[::1", "http://127.0.0.1:port"):
        assert "RSI_URL" in user.error("runs", code=2, RSI_URL=malformed)
