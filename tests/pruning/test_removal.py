import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsi_core.errors import Invalid, UsageError
from rsi_core.harness import guards, parts, rebase, section
from rsi_core.pruning import keeping, removal
from rsi_core.settings.schema import Settings
from rsi_core.wire.requests import Place
from tests.pruning.harnesses import HOST, PRICES, RULES, SKILL, harness, titled

STYLE = """\
# Shop

## Style

We like it plain.

Habits:

- Small
- Clear
  and short

### Names

- Long

---

## Last

Bye.
"""
POINTER = f"- Skill `prices` ({SKILL}): Use it to change a price."
FOLDER = {SKILL: PRICES, ".claude/skills/prices/scripts/a.sh": "ls\n", ".claude/skills/prices/a.png": b"\0"}
SAVED = {
    "plain": lambda text: text,
    "CRLF and BOM": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
}


def without(text, *titles):
    surface = harness(text)
    return removal.without(surface, titled(surface, *titles)).files[RULES].data.decode()


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize(
    ("titles", "gone"),
    [
        (["Shop"], ""),
        (["Small"], "- Small\n"),
        (["Clear"], "- Clear\n  and short\n"),
        (["Style"], "We like it plain.\n\n"),
        (["Small", "Clear"], "Habits:\n\n- Small\n- Clear\n  and short\n\n"),
        (["Style", "Small", "Clear"], STYLE[STYLE.index("We like") : STYLE.index("### Names")]),
        (["Long"], "### Names\n\n- Long\n\n---\n\n"),
        (["Style", "Small", "Clear", "Long"], STYLE[STYLE.index("## Style") : STYLE.index("## Last")]),
        (["Last"], "\n## Last\n\nBye.\n"),
        (["Style", "Small", "Clear", "Long", "Last"], STYLE),
    ],
)
def test_headings_and_introductions_last_as_long_as_what_is_under_them(titles, gone, save):
    assert without(save(STYLE), *titles) == save(STYLE.replace(gone, ""))


def test_frontmatter_comments_imports_and_link_definitions_stay():
    head, tail = "---\ntitle: x\n---\n", "<!-- END tool -->\n\n[a]: https://example.com"
    text = f"{head}# A\n\nPadding.\n\n@docs/more.md\n\n- See @b.md\n- Tidy\n\n{tail}"
    assert without(text, "A", "See @b.md", "Tidy") == f"{head}# A\n\n@docs/more.md\n\n- See @b.md\n\n{tail}"


def test_a_skill_goes_with_its_folder_and_its_pointer_and_the_markers_stay():
    surface = harness(section.add(b"Be brief.\n", [POINTER]), FOLDER)
    lean = removal.without(surface, titled(surface, "prices"))
    assert lean == harness("Be brief.\n\n<!-- rsi:begin -->\n<!-- rsi:end -->\n")
    assert removal.validate(surface, lean, Settings()) == []
    assert removal.without(surface, titled(surface, POINTER[2:])) == surface


def test_an_asset_cannot_be_deleted_without_its_skill():
    surface = harness("", FOLDER)
    with pytest.raises(Invalid, match=r"a\.png: this path cannot be edited"):
        guards.validate(surface, harness("", dict(list(FOLDER.items())[:2])), Settings(), "")


def test_what_is_referred_to_stays_until_the_reference_goes():
    text = "# A\n\nUse the prices skill, and see [B](#the-b).\n\n# The B\n\nText.\n\n# C\n\nMore.\n"
    surface = harness(text, FOLDER)
    assert removal.without(surface, titled(surface, "prices", "The B")) == surface
    assert removal.without(surface, titled(surface, "prices", "The B", "A")) == harness("# C\n\nMore.\n")


def test_a_table_of_contents_loses_the_entry_of_a_section_that_goes():
    text = "- [A](#a)\n- [B](#b)\n\n# A\n\nOne.\n\n# B\n\nTwo.\n"
    assert without(text, "A", "[B](#b)") == "- [B](#b)\n\n# B\n\nTwo.\n"


PIECES = [
    "# A",
    "## B",
    "Text.",
    "Do this:",
    "- one",
    "- two\n  more",
    "",
    "",
    "---",
    "```\n- x\n```",
    "<!-- c -->",
]


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.lists(st.sampled_from(PIECES), max_size=14), st.sampled_from(list(SAVED.values())), st.data())
def test_any_removal_only_deletes_lines_passes_the_guards_and_reverts_exactly(pieces, save, data):
    surface = harness(save("\n".join(pieces)))
    every = parts.split(HOST.loading, surface)
    cut = [part for part in every if data.draw(st.booleans())]
    lean = removal.without(surface, cut)

    before, after = (parts.lines_of(each.files[RULES]) for each in (surface, lean))
    remaining = iter([*before, ""])
    assert all(line in remaining for line in after)
    rules = [part for part in every if part.kind == "rule" and part not in cut]
    left = [part for part in parts.split(HOST.loading, lean) if part.kind == "rule"]
    assert [part.title for part in left] == [part.title for part in rules]
    assert removal.validate(surface, lean, Settings()) == []
    assert lean.apply(rebase.undo(surface.changes_to(lean), lean, merge=None)) == surface


@pytest.mark.parametrize(
    ("path", "line", "titles"),
    [
        (RULES, 11, ["Clear"]),
        ("AGENTS.md", 9, ["Small"]),
        (RULES, 3, ["Style"]),
        (RULES, 7, ["Style", "Small", "Clear"]),
        (RULES, 13, ["Long"]),
        (RULES, 23, ["prices"]),
        (".claude/skills/prices/scripts/a.sh", 1, ["prices"]),
    ],
)
def test_any_line_that_would_go_names_a_part_to_keep(path, line, titles):
    surface = harness(f"{STYLE}\n{POINTER}\n", FOLDER, links={RULES: "AGENTS.md"})
    cut = titled(surface, "Style", "Small", "Clear", "Long", "prices")
    kept = keeping.keep(surface, cut, [Place(path=path, line=line)])
    assert [part.title for part in kept.parts] == titles
    assert surface.apply(kept.changes) == removal.without(surface, set(cut) - set(kept.parts))


@pytest.mark.parametrize(("path", "line"), [(RULES, 10), (RULES, 1), (RULES, 8), (RULES, 99), ("b.md", 9)])
def test_a_line_that_is_in_no_cut_part_cannot_be_kept(path, line):
    surface = harness(STYLE)
    with pytest.raises(UsageError, match=r"is in no part that this candidate cuts\. It cuts CLAUDE.md:9\."):
        keeping.keep(surface, titled(surface, "Small"), [Place(path=path, line=line)])
