"""`rsi bulk lint`."""

import csv
import io

from tests.bulk.fleet import bulk, by_name, listed

RULES = (
    "# Rules\n\n- Read `docs/gone.md` first.\n- Run `make lint`.\n- The build writes `docs/made.json`.\n"
    "- See `vendor/lib/README.md`.\n"
)
STALE = {
    "AGENTS.md": RULES,
    "CLAUDE.md": "@AGENTS.md\n@docs/lost.md\n",
    "Makefile": "test:\n\ttrue\n",
    "docs/guide.md": "A guide.\n",
    "build.py": "open('docs/made.json', 'w')\n",
}


def committed(user, name, files, links=(), submodule=None):
    folder = user.folder / "fleet" / name
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    for path, target in dict(links).items():
        (folder / path).symlink_to(target)
    user.git("init", "--initial-branch=main", cwd=folder)
    user.git("add", ".", cwd=folder)
    if submodule:
        (folder / submodule).mkdir(parents=True)
        user.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},{submodule}", cwd=folder)
    user.git("commit", "--message=Begin", cwd=folder)
    return folder


def findings_in(user, folder):
    user.cwd = folder
    return user.json("lint", code=3)["findings"]


def test_a_remote_and_a_folder_have_the_findings_of_rsi_lint_and_the_report_groups_them(user, model):
    user.models()
    (outside := user.folder / "outside.mk").write_text("lint:\n")
    modules = {".gitmodules": '[submodule "lib"]\n\tpath = vendor/lib\n\turl = ../no-such-repository\n'}
    first = committed(user, "svc-10", STALE | modules, {"more.mk": outside}, "vendor/lib")
    second = committed(user, "svc-2", {"AGENTS.md": "Read `docs/gone.md`.\n", "docs/a.md": ""})
    clean = committed(user, "clean", {"AGENTS.md": "Be brief.\n"})
    (second / "unsaved.txt").write_text("x")
    expected = findings_in(user, first)
    file = listed(user, f"file://{first}", second, f"file://{clean}", user.folder / "gone")

    report = bulk(user, "lint", file, code=3)

    assert [(each["kind"], each["path"], each["line"]) for each in expected] == [
        ("missing-path", "AGENTS.md", 3),
        ("missing-target", "AGENTS.md", 4),
        ("missing-path", "CLAUDE.md", 2),
    ]
    assert by_name(report, "findings")["svc-10"] == expected
    assert by_name(report, "findings")["svc-2"] == findings_in(user, second)
    assert by_name(report, "result") == {
        "svc-10": "flagged",
        "svc-2": "flagged",
        "clean": "clean",
        "gone": "errored",
    }
    assert (report["results"], report["usd"]) == ({"flagged": 2, "clean": 1, "errored": 1}, 0)
    assert [(group["finding"], group["repos"]) for group in report["findings"][:2]] == [
        ("The path `docs/gone.md` does not exist.", [str(second), str(first)]),
        ("The import `docs/lost.md` does not exist.", [str(first)]),
    ]

    table = user.run("bulk", "report").out
    assert table.index("svc-2") < table.index("svc-10")
    assert "2 repos  missing-path" in table
    assert "4 of 4 ended (2 flagged" in table
    rows = list(csv.DictReader(io.StringIO(user.run("bulk", "report", "--format", "csv").out)))
    assert [row["result"] for row in rows] == ["flagged"] * 4 + ["clean", "errored"]
    assert "docs/lost.md" in user.run("bulk", "report", "--format", "markdown").out
    run = by_name(report, "run")["svc-2"]
    assert user.json("status", run)["next"] == f"rsi bulk report {report['batch']}"
    assert model.usd == 0


def test_a_fleet_passes_only_if_every_repository_was_checked(user):
    clean = committed(user, "clean", {"AGENTS.md": "Be brief.\n"})

    assert bulk(user, "lint", listed(user, "repo,task", f"{clean},one", f"{clean},two"))["results"] == {
        "clean": 1
    }

    done = user.run("bulk", "lint", listed(user, "repo,ref", clean, f"{clean},no-such-branch"))
    assert (done.code, "no-such-branch" in done.out) == (1, True)
