"""The admins' commands, as scripts and as people type them."""

import secrets

from rsi_cli.commands.admin import admin as group
from tests.test_docs import commands


def test_every_admin_command_prints_one_object(ledger, admin):
    name, tried = f"shop-{secrets.token_hex(3)}", set()

    def printed(command, rest="", **env):
        tried.add(f"admin {command}")
        return admin.json("admin", *command.split(), *rest.split(), **env)

    made = printed(
        "team create", f"{name.upper()} --slots 2 --monthly-usd $50 --git-hosts Example.test,b.test"
    )
    assert (made["team"], made["monthly_usd"], made["git_hosts"]) == (name, 50, ["example.test", "b.test"])
    changed = printed("team set", f"{name} --slots none --second-person")
    assert (changed["slots"], changed["monthly_usd"], changed["second_person"]) == (None, 50, True)
    assert name in [each["team"] for each in printed("team list")["teams"]]

    token = printed("token create", f"{name} reader --role viewer --expires 1h")
    assert ledger.client(token["token"]).get("/me")["role"] == "viewer"
    assert [each["id"] for each in printed("token list", f"--team {name}")["tokens"]] == [token["id"]]
    assert admin.json("admin", "audit", code=3, RSI_TOKEN=token["token"])["error"]["code"] == "forbidden"

    assert printed("cap", "--daily-usd 1000")["daily_usd"] == 1000
    limited = printed("model limit", "local --calls 7")["connections"]
    assert {each["name"]: each["max_calls"] for each in limited}["local"] == 7
    assert printed("model list")["connections"] == limited
    assert [entry["action"] for entry in printed("audit", "--limit 2")["entries"]] == ["model limit", "cap"]
    assert printed("migrate", RSI_DATABASE_URL=ledger.database_url)["schema"]

    # The tests of tokens, queues, workers and spend read these as JSON.
    elsewhere = [
        "token revoke",
        "spend",
        "abort",
        *(f"worker {verb}" for verb in ("list", "drain", "resume")),
    ]
    elsewhere += [f"queue {verb}" for verb in ("list", "pause", "drain", "stop", "resume")]
    assert dict(commands(group, "admin")).keys() - tried == {f"admin {command}" for command in elsewhere}


def test_a_slip_changes_nothing_and_names_the_fix(ledger, team, admin):
    before = ledger.admin.get("/admin/audit")
    for words, fix in [
        ("queue stop", "Did you mean `rsi admin queue"),
        ("admin queue stpo", "stop"),
        ("show 1x", "not a valid number"),
        (f"admin token create {team.name} reader --expires 90", "such as 90s"),
        (f"admin team set {team.name} --monthly-usd 1,000", "is not a number"),
        ("admin team create r&d", "should be at most 63 of a-z"),
    ]:
        assert fix in admin.error(*words.split(), code=2), words
    assert admin.run("admin", "queue").err.startswith("Usage: rsi admin queue")
    assert ledger.admin.get("/admin/audit") == before
