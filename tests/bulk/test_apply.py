"""`rsi bulk apply` and `rsi bulk revert` on remotes and folders, with real load checks."""

import shutil

from tests.bulk.fleet import bulk, by_name, listed, remote, repository

RULE = "- Run `make check` before you finish."
EDITS = f'<notes>The checks are not in the README.</notes>\n<edits><append path="AGENTS.md">{RULE}</append></edits>'


def branches(user, bare):
    return user.git("for-each-ref", "--format=%(refname:short)", "refs/heads", cwd=bare).split()


def rules(user, bare, branch):
    return user.git("show", f"{branch}:AGENTS.md", cwd=bare)


def test_a_change_goes_to_a_fleet_once_and_comes_back_out_from_every_state(user):
    same = {"AGENTS.md": f"# Rules of {user.folder.name}\n"}
    merged, unmerged, deleted, late = (remote(user, name, same) for name in ("a", "b", "c", "late"))
    folder = repository(user, "folder", same)
    has = remote(user, "has", {"AGENTS.md": f"# Rules\r\n\r\n{RULE}\r\nMore.\r\n"})
    gone = remote(user, "gone")
    shutil.rmtree(gone / "refs/heads"), (gone / "packed-refs").unlink(), (gone / "refs/heads").mkdir()
    file = listed(user, merged, unmerged, deleted, folder, late, has, gone, user.folder / "missing")
    (edits := user.folder / "edits.txt").write_bytes(b"\xef\xbb\xbf" + EDITS.replace("\n", "\r\n").encode())

    first = bulk(user, "apply", "--edits", edits, "--yes", "--limit", 1, file)
    assert (first["counts"], first["skipped"]) == ({"pending": 4, "adopted": 1, "failed": 1}, 2)
    [group] = first["reviews"]
    assert len(group["repos"]) == 5
    assert (
        "pi starts on the resulting harness, and sends 1 new line of it to the model"
        in group["review"]["evidence"]
    )
    assert first["next"] == f"rsi bulk adopt {first['batch']}"
    more = bulk(user, "adopt", "--yes", "--limit", 3, first["batch"])
    assert more["counts"]["adopted"] == 4
    pushed = {bare: next(iter(set(branches(user, bare)) - {"main"})) for bare in (merged, unmerged, deleted)}
    assert {rules(user, *each) for each in pushed.items()} == {f"{same['AGENTS.md']}\n{RULE}"}
    assert RULE in (folder / "AGENTS.md").read_text()

    # The same change under the other name of the rules file, while no branch is merged.
    edits.write_text(EDITS.replace("AGENTS.md", "CLAUDE.md"))
    again = bulk(user, "apply", "--edits", edits, "--yes", listed(user, merged, unmerged, folder))
    assert (again["counts"], again["skipped"], again["adoptions"]) == ({}, 3, [])
    reasons = by_name(bulk(user, "report"), "reason")
    assert reasons["folder"] == "It has the change already."
    assert reasons["b.git"].startswith(f"It was pushed to the branch {pushed[unmerged]} already")

    user.git("branch", "--force", "main", pushed[merged], cwd=merged)
    user.git("branch", "-D", pushed[deleted], cwd=deleted)
    reverted = bulk(user, "revert", first["batch"])
    assert reverted["counts"] == {"reverted": 3, "reverting": 1, "declined": 1, "failed": 1}
    undone = by_name(bulk(user, "report", first["batch"]), "revert")
    assert undone["a.git"]["branch"].startswith("rsi/revert-")
    assert undone["b.git"]["branch"] == pushed[unmerged]
    for bare in (merged, unmerged):
        assert rules(user, bare, undone[bare.name]["branch"]) == same["AGENTS.md"].strip()
    assert branches(user, deleted) == branches(user, late) == ["main"]
    assert user.git("status", "--porcelain", cwd=folder) == ""
    assert bulk(user, "revert", first["batch"])["adoptions"] == []


def test_a_strangers_other_hosts_decide_where_a_skill_goes(user):
    folder = repository(user, "shared", host="pi")
    (folder / ".rsi").mkdir()
    (folder / ".rsi/settings.json").write_text('{"hosts": ["pi", "codex"]}')
    user.git("add", ".", cwd=folder), user.git("commit", "--message=Share", cwd=folder)
    skill = '---\nname: check\ndescription: "Use before you finish."\n---\nRun the checks.'
    (edits := user.folder / "edits.txt").write_text(
        f'<edits><write path=".claude/skills/check/SKILL.md">{skill}</write></edits>'
    )
    [group] = bulk(user, "apply", "--edits", edits, listed(user, folder.as_uri()))["reviews"]
    assert [file["path"] for file in group["review"]["files"]] == [
        ".agents/skills/check/SKILL.md",
        "AGENTS.md",
    ]
    assert "only --trust checks" in group["review"]["warnings"][0]
