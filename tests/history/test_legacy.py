"""The library folder of pi-harness-rsi."""

from codecs import BOM_UTF8

import pytest

from rsi_cli.history.reading import history_at
from rsi_core.errors import UsageError
from tests.adoption.scenes import read
from tests.history.scenes import SCRIPT, change, contents

PAGE = """---
cue: A price changes: "zone 2" #3
lesson: Rebuild the list: then check it.
evidence: ref0 failed twice: exit=1
confidence: high
task: rebuild-prices
adopted: 2025-10-19
label: final1
---

# rebuild-prices
"""


def library(folder, rules="Be brief.\n", resave=lambda data: data, **more):
    files = {
        "INDEX.md": "# Old_Shop library\n",
        "rebuild-prices/EXPERIENCE.md": PAGE,
        "rebuild-prices/previous/AGENTS.md": rules,
        "rebuild-prices/previous/.pi/prompts/same.md": "Unchanged.\n",
        "rebuild-prices/surface/AGENTS.md": rules + "Rebuild the list.\n",
        "rebuild-prices/surface/.pi/prompts/same.md": "Unchanged.\n",
        f"rebuild-prices/surface/{SCRIPT}": "make prices\n",
        "rebuild-prices/history/2025-10-19T08-00-00-000Z/AGENTS.md": "Older still.\n",
        "only-a-lesson/EXPERIENCE.md": PAGE.replace(
            "label:", "superseded: by rebuild-prices (2025-10-19)\nlabel:"
        ),
    }
    for name, text in (files | more).items():
        (path := folder / "Old_Shop" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(resave(text.encode()))
    return folder


def test_each_entry_is_an_adoption_with_its_lesson_however_its_files_were_saved(tmp_path):
    found, _ = history_at(library(tmp_path / "clean"))
    bare, whole = found.adoptions
    assert (whole.entry, whole.label, f"{whole.created:%F}") == (
        "old-shop/rebuild-prices",
        "final1",
        "2025-10-19",
    )
    assert whole.changes == [
        change(SCRIPT, None, b"make prices\n", executable=True),
        change("AGENTS.md", b"Be brief.\n", b"Be brief.\nRebuild the list.\n"),
    ]
    (lesson,) = whole.lessons
    assert (lesson.cue, lesson.confidence, lesson.standing) == (
        'A price changes: "zone 2" #3',
        0.9,
        "unverified",
    )
    assert (bare.changes, bare.lessons[0].standing) == ([], "retired")
    windows = library(tmp_path / "windows", resave=lambda data: BOM_UTF8 + data.replace(b"\n", b"\r\n"))
    assert history_at(windows) == (found, [])
    pasted = library(
        tmp_path / "pasted", resave=lambda data: data.replace(b"price changes", "price\xa0changes".encode())
    )
    assert [each.id for each in history_at(pasted)[0].lessons] == [each.id for each in found.lessons]


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("surface/Makefile", "all:", "Makefile, which is no harness file"),
        ("EXPERIENCE.md", "# No fields", "rebuild-prices/EXPERIENCE.md has no `cue:` line"),
        ("EXPERIENCE.md", PAGE.replace("2025-10-19", "10/11/2025"), "adopted: 10/11/2025"),
        ("EXPERIENCE.md", PAGE.replace("high", "total"), "low, medium or high"),
    ],
    ids=["path", "fields", "date", "confidence"],
)
def test_an_entry_that_cannot_be_read_is_named(tmp_path, name, text, problem):
    with pytest.raises(UsageError, match=problem):
        history_at(library(tmp_path, **{f"rebuild-prices/{name}": text}))


def test_it_is_imported_once_reverted_with_later_edits_kept_and_never_written_over(user):
    rules = read(user)
    before = contents(folder := library(user.project / ".pi/harness/library", rules))
    user.write("AGENTS.md", rules + "Rebuild the list.\nA later rule.\n")
    user.write(SCRIPT, "make prices\n")
    assert [user.json("import")["adoptions"] for _ in range(2)] == [2, 0]
    assert "old-shop/rebuild-prices (imported)" in user.run("library", "Old_Shop").out
    user.json("revert", "old-shop/rebuild-prices")
    assert (read(user), (user.project / SCRIPT).exists()) == (rules + "A later rule.\n", False)
    assert "is a library of pi-harness-rsi" in user.error("export", code=3)
    assert contents(folder) == before
