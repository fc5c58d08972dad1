"""A batch finds the `setup` and the verifier that a repository lacks, and blames no agent for a wrong guess."""

from rsi_cli.demo.messages import Reply
from rsi_hosts.scripting import Run
from tests.bulk.fleet import bulk, by_name, listed, remote, repository

CHECK = "test:\n\t@grep -q right answer.txt || (echo '1 failed'; exit 1)\n"
RIGHT, WRONG = {"answer.txt": "right\n"}, {"answer.txt": "wrong\n"}
# Its check needs the setup, which must not get a stranger the user's token.
INSTALLED = {
    "README.md": "Run `make deps`, and then `make test`.\n",
    "Makefile": 'deps:\n\techo "token:$$NPM_TOKEN" > made\ntest:\n\tgrep -x token: made\n',
}


def test_detected_commands_are_tried_first_and_named_in_the_report(user):
    (outside := user.folder / "Makefile").write_text(CHECK)
    linked = repository(user, "linked", RIGHT)
    (linked / "Makefile").symlink_to(outside)
    user.git("add", ".", cwd=linked)
    user.git("commit", "--message=Link", cwd=linked)
    file = listed(
        user,
        remote(user, "installed", INSTALLED),
        repository(user, "red", {"Makefile": CHECK} | WRONG),
        remote(user, "unusable", {"Makefile": "test:\n\tno-such-runner\n"}),
        repository(user, "own", {"Makefile": CHECK} | RIGHT, verifier="false"),
        f"file://{linked}",
        remote(user, "half", INSTALLED | {"README.md": "Run `make deps`.\n"}, verifier="cat made"),
        repository(user, "lacking", INSTALLED | {"Makefile": "deps:\n\tfalse\n"}, verifier="cat made"),
        repository(user, "off", {"Makefile": CHECK} | RIGHT, verifier=""),
    )

    batch = bulk(user, "probe", "--fake", "--strict", file, "tidy up", code=3, NPM_TOKEN="not-for-strangers")

    report = bulk(user, "report")
    assert by_name(report, "result") == {
        "installed.git": "passed",
        "red": "unverified",
        "unusable.git": "unverified",
        "own": "failed",
        "linked": "unverified",
        "half.git": "passed",
        "lacking": "unverified",
        "off": "unverified",
    }
    assert batch["results"] == {"passed": 2, "unverified": 5, "failed": 1}
    assert {
        name: each and (each["setup"], each["verifier"]) for name, each in by_name(report, "detected").items()
    } == {
        "installed.git": ("make deps", "make test"),
        "red": (None, "make test"),
        "unusable.git": (None, None),
        "own": None,
        "linked": (None, None),
        "half.git": ("make deps", None),
        "lacking": (None, None),
        "off": None,
    }
    table = user.run("bulk", "report").out
    assert "detected the setup `make deps` (README.md says so)" in table
    assert "a failure counts as unverified" in table
    assert "no verifier is used, since for `make test` it cannot run" in table
    assert "README.md says so" in user.run("bulk", "report", "--format", "csv").out


def test_a_detected_verifier_still_judges_an_agent_that_mends_or_breaks_what_it_checks(user, model):
    folders = (
        repository(user, name, {"Makefile": CHECK} | start) for name, start in (("a", WRONG), ("b", RIGHT))
    )
    swap = Run("sed -i 's/right/bad/; s/wrong/right/' answer.txt")
    model.script = lambda request: Reply("Done.") if request.turns else Reply(calls=[request.call(swap)])

    bulk(user, "probe", "--max-usd", 1, listed(user, *folders), "change the answer")

    assert by_name(bulk(user, "report"), "result") == {"a": "passed", "b": "failed"}
