"""Pull requests on a real Gitea, from the command that asks for one to its merge."""

import json

import pytest

from rsi_api.reconciler import Reconciler
from tests.bulk.fleet import bulk, listed
from tests.ledger.seeding import LOAD_CHECKS, LOOPS
from tests.support.users import eventually, next_looks
from tests.teams.listeners import Handler, Listener
from tests.web.scenes import Reader, link

FILES = {"AGENTS.md": "# Rules\n", ".pi/settings.json": "{}\n"}
START = ("start", "--fake", "--trust", "--yes")
TASK = "Fixes #1 for @platform\n/close\n![beacon](http://127.0.0.1/x.png)"


@pytest.fixture(autouse=True)
def _maintainer(user, team, worker):
    worker.given = LOOPS
    user.env["RSI_TOKEN"] = team.token()


class Limited(Handler):
    def do_GET(self):  # noqa: N802
        self.server.asked += 1
        self.answer(429, headers=[("Retry-After", "3600")])


def unasked(ledger, team, number, condition):
    """The adoption, once the cluster's own looks have made `condition` true. Only their pauses are cut short."""

    def look():
        next_looks(ledger)
        Reconciler(ledger.database).tick()
        return condition(found := team.client().get(f"/adoptions/{number}")) and found

    return eventually(look)


def lesson(user):
    (entry,) = user.json("library")["entries"]
    return entry["lesson"]["standing"], entry["lesson"]["basis"]


def test_a_pull_request_is_opened_once_and_followed_until_it_is_merged_and_reverted(
    ledger, team, user, gitea, tmp_path
):
    repository = gitea.repository(FILES)
    repository.api("POST", "/issues", {"title": "Stays open"})
    gitea.admit(team)
    settings = ledger.secrets / team.name / "forge" / gitea.host
    settings.unlink()
    assert "--repo URL" in user.error("start", "--fake", "--pr", TASK, code=2)

    run = user.json(*START, "--pr", "--repo", repository.url, TASK, code=1)
    assert (run["outcome"], run["pr"]["state"]) == ("adopted", "failed")
    assert f"forge/{gitea.host}" in run["pr"]["problem"]
    assert "does not know which forge" in user.run("ledger", "--all").out
    earned = lesson(user)
    assert earned[0] == "unverified"

    # The cluster tries again by itself.
    gitea.admit(team)
    opened = unasked(ledger, team, 1, lambda found: found["pr"]["state"] == "open")
    assert user.json("adopt", "--pr", "--run", run["run"])["pr"] == opened["pr"]
    (pull,) = repository.pulls()
    assert (opened["pr"]["number"], opened["pull_request"]) == (pull["number"], pull["html_url"])
    assert "not tried on held-out tasks" in pull["body"]
    assert TASK in pull["body"].replace("\u200b", "")

    repository.set_state(pull["number"], "closed")
    assert unasked(ledger, team, 1, lambda found: found["dropped"])["pr"]["state"] == "closed"
    assert lesson(user) == ("retired", "its pull request was closed")
    assert "pull request #2 closed" in user.run("ledger", "--all").out
    assert "not offered again" in user.error("adopt", "--yes", "--run", run["run"], code=3)
    assert "nothing to revert" in user.error("revert", 1, code=3)
    again = user.error(*START, "--repo", repository.url, "the same once more", code=3)
    assert "not offered again" in again
    user.json("decline", 2)

    repository.set_state(pull["number"], "open")
    unasked(ledger, team, 1, lambda found: found["pr"]["state"] == "open")
    assert lesson(user) == earned
    repository.merge(pull["number"], "squash", delete_branch=True)
    assert unasked(ledger, team, 1, lambda found: found["state"] == "live")["pr"]["state"] == "merged"

    lead = Reader(link(team.client()))
    assert "Revert approved" in lead.approve(lead.get(f"runs/{run['run']}/review?revert=1"), pr="on").text
    revert = unasked(ledger, team, 2, lambda found: found["pr"]["state"] == "open")
    assert user.json("revert", 1, "--pr")["pr"] == revert["pr"]
    assert "Pull request #3 open" in lead.get(f"runs/{run['run']}/review?revert=1").text
    assert (team.client().get("/adoptions/1")["reverted_by"], lesson(user)) == (None, earned)
    repository.merge(revert["pr"]["number"], "rebase")
    unasked(ledger, team, 1, lambda found: found["reverted_by"] == "2")
    assert (repository.read("AGENTS.md"), lesson(user)[0]) == (FILES["AGENTS.md"], "retired")
    assert len(repository.pulls()) == 2
    unasked(ledger, team, 1, lambda _: ledger.sql("SELECT count(due_at) FROM pushed_branches") == [(0,)])

    # Neither the pull request nor its commit has closed the issue that the task names, or even pointed at it.
    assert repository.api("GET", "/issues/1")["state"] == "open"
    assert not repository.api("GET", "/issues/1/timeline")

    user.git("remote", "add", "origin", repository.url)
    user.json("export", tmp_path / "history")
    records = (json.loads(path.read_text()) for path in tmp_path.glob("history/*/*/history/*.json"))
    assert sorted(each["pr"]["number"] for each in records) == [2, 3]
    user.env["RSI_TOKEN"] = ledger.admin_token
    user.json("import", tmp_path / "history")
    imported = user.json("ledger")["adoptions"]
    assert [(each["pr"]["state"], each["pr"]["url"]) for each in imported] == [("merged", None)] * 2


def test_a_closed_pull_request_keeps_a_fleets_change_out_of_every_branch_and_checkout(
    ledger, team, user, worker, gitea
):
    worker.given = LOAD_CHECKS
    repository = gitea.repository(FILES)
    repository.commit({"AGENTS.md": "# Other rules\n"}, new_branch="stable")
    (edits := user.folder / "fix").write_text('<edits><append path="AGENTS.md">- Ask @lead.</append></edits>')
    apply = ("apply", "--trust", "--edits", edits)
    gitea.admit(team)
    (ledger.secrets / team.name / "git" / gitea.host).unlink()
    bulk(user, *apply, "--pr", listed(user, repository.url), code=1)
    assert f"belongs in $RSI_SECRETS_DIR/{team.name}/git/{gitea.host}" in user.run("bulk", "report").out

    # `rsi bulk adopt` has the batch's --pr, and so its exit code too.
    gitea.admit(team)
    (ledger.secrets / team.name / "forge" / gitea.host).unlink()
    bulk(user, *apply, "--pr", listed(user, repository.url))
    assert bulk(user, "adopt", "--yes", code=1)["pull_requests"] == {"failed": 1}
    gitea.admit(team)
    assert bulk(user, "adopt", "--pr")["pull_requests"] == {"open": 1}
    (pull,) = repository.pulls()
    (commit,) = repository.api("GET", "/pulls/1/commits")
    assert pull["title"] == "Improve the agent's harness: Ask @\u200blead."
    assert commit["commit"]["message"] == f"{pull['title']}\n\nFrom: rsi run 2, adoption 1\n"

    repository.set_state(1, "closed")
    # The cluster has yet to hear of that.
    reverted = bulk(user, "revert", "b2")
    assert (reverted["adoptions"], reverted["counts"]) == ([], {"closed": 1})
    assert "(1 closed)" in user.run("bulk", "report", "b2").out
    user.git("remote", "add", "origin", repository.url)
    places = listed(user, "repo,ref", repository.url, f"{repository.url},stable", user.project)
    assert "nothing to do (3 skipped)" in user.run("bulk", *apply, "--yes", places).out
    assert all("not offered again" in row["reason"] for row in bulk(user, "report")["repositories"])
    user.json("revert", 1, "--gone")
    assert bulk(user, *apply, places)["counts"] == {"pending": 3}

    # In a batch of another kind, the counts stay those of the runs' outcomes.
    ledger.sql("UPDATE batches SET kind = 'loop' WHERE number = 2")
    other = team.client().get("/batches/2")
    assert (other["counts"], other["results"]) == ({"adopted": 1}, {"reverted": 1})


def test_a_rate_limit_delays_all_of_a_teams_pull_requests_and_fails_no_step(ledger, team, user, gitea):
    first, second = gitea.repository(FILES), gitea.repository(FILES)
    with Listener(Limited) as limited, Listener(Limited) as elsewhere:
        limited.asked = elsewhere.asked = 0
        gitea.admit(team, limited.url)
        delayed = user.json(*START, "--pr", "--repo", first.url, "tidy up")["pr"]
        assert (delayed["state"], delayed["problem"]) == ("delayed", None)
        # This process remembers a limit by the API's address. For another address, only the ledger knows of it.
        gitea.admit(team, elsewhere.url)
        assert user.json(*START, "--pr", "--repo", second.url, "tidy up")["pr"] == delayed
        assert (limited.asked, elsewhere.asked) == (1, 0)

    eventually(lambda: not ledger.sql("SELECT 1 FROM steps WHERE state <> 'done'"))
    assert ledger.sql("SELECT sum(failures) FROM steps") == [(0,)]
    assert ledger.sql("SELECT due_at > now() + '50 min' FROM pushed_branches") == [(True,), (True,)]

    # By the end of the limit, the second has been reverted and needs no pull request.
    user.json("revert", 2)
    gitea.admit(team)
    eventually(lambda: not ledger.sql("SELECT 1 FROM steps WHERE state <> 'done'"))
    ledger.sql("UPDATE pushed_branches SET resting_until = now() WHERE resting_until IS NOT NULL")
    unasked(ledger, team, 1, lambda found: found["pr"]["state"] == "open")
    unasked(ledger, team, 2, lambda found: found["pr"] is None)
    assert (len(first.pulls()), second.pulls()) == (1, [])
