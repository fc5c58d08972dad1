"""From a report's last line to a fix in the repositories that had the friction."""

import shlex

from tests.bulk.fleet import bulk, by_name, listed, remote, repository


def last_command(done):
    assert done.code == 0, done
    return shlex.split(done.out.splitlines()[-1].removeprefix("next: "))[1:]


def test_the_report_leads_to_a_draft_and_that_to_the_affected_repositories(user):
    folder, bare = repository(user, "folder"), remote(user, "bare")
    spared = repository(user, "spared", {"AGENTS.md": "Follow the fake-checklist.\n"})
    batch = bulk(user, "probe", "--fake", "--trust", listed(user, folder, spared, bare), "tidy up")["batch"]

    drafting = last_command(user.run("bulk", "report"))
    applying = last_command(user.run(*drafting))

    assert drafting == ["bulk", "draft", batch]
    assert "next:" not in user.run("bulk", "report", "--format", "csv").out
    assert applying[:4] == ["bulk", "apply", "--trust", "--edits"]
    assert (user.cwd / applying[5]).read_text() == f"repo,ref\n{folder},\nfile://{bare},\n"
    assert "only 1 kind of friction" in user.error("bulk", "draft", "--friction", 2, code=2)

    run = applying[4].removeprefix("fix-").removesuffix(".edits")
    user.write(applying[4], (user.cwd / applying[4]).read_text().replace("Fake rule", "My rule"))
    assert "has other content" in user.error(*user.json("status", run)["next"].split()[1:], code=3)

    assert user.json(*applying, "--yes")["counts"] == {"adopted": 2}
    assert "My rule" in (folder / "AGENTS.md").read_text()
    assert by_name(bulk(user, "report"), "outcome").keys() == {"folder", "bare.git"}
