"""`setupSecrets`."""

import hashlib

import pytest

from tests.support.scripts import running_commands
from tests.support.teams import PAID
from tests.teams.stored import everything

SECRET = "opens-the-private-packages"


@pytest.fixture
def team(team):
    team.keep_secret("setup/PACKAGES", f"{SECRET}\r\n")
    team.keep_secret("setup/UNASKED", "not-named-by-the-project")
    return team


def failure(team, setup):
    run = team.ended(team.submit(settings={"setup": setup, "setupSecrets": ["PACKAGES"]}))
    assert run["outcome"] == "failed"
    return run["reason"]["message"]


@pytest.mark.linux
def test_a_secret_reaches_setup_and_neither_the_agent_nor_the_database(shared, team, provider):
    provider.script = running_commands(f"env; cat proof ~/.npmrc $TMPDIR/copy {shared.secrets}/*/setup/*")
    setup = (
        'printf %s "$PACKAGES$UNASKED" | sha256sum > proof; echo "key=$PACKAGES" | tee ~/.npmrc $TMPDIR/copy'
    )
    run = team.submit(fake=None, settings=PAID | {"setup": setup, "setupSecrets": ["PACKAGES"]})
    assert team.ended(run)["outcome"] == "probed"
    seen = provider.calls[-1].request.turns[0].result
    assert hashlib.sha256(SECRET.encode()).hexdigest() in seen
    assert SECRET not in seen
    assert SECRET.encode() not in everything(shared, team)


def test_what_a_failed_setup_prints_is_masked(shared, team):
    assert "refused [masked]" in failure(team, "echo refused $PACKAGES; false")
    assert SECRET.encode() not in everything(shared, team)


def test_a_copy_inside_the_project_fails_the_run_before_any_agent_starts(shared, team):
    assert ".npmrc holds one of setupSecrets" in failure(team, "echo $PACKAGES > .npmrc")
    assert SECRET.encode() not in everything(shared, team)


def test_another_team_that_names_the_secret_is_told_where_its_own_belongs(team, rival):
    assert f"$RSI_SECRETS_DIR/{rival.name}/setup/PACKAGES" in failure(rival, "true")
