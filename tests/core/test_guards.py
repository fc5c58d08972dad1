"""Paths, links, frontmatter, budgets and messages. test_guards_content.py has the scans of text."""

import posixpath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsi_core.errors import Invalid
from rsi_core.harness.delta import Append, Delete, Replace, Write, apply
from rsi_core.harness.guards import validate
from rsi_core.harness.surface import File, Surface
from rsi_core.limits import MAX_REFUSAL_CHARS
from rsi_core.settings.schema import Settings
from rsi_hosts.pi.layout import LAYOUT as PI

RULES = "AGENTS.md"
SKILL = ".pi/skills/build/SKILL.md"
SCRIPTS = ".pi/skills/build/scripts"
SHARED = ".agents/skills/shared/SKILL.md"
PROMPT = ".pi/prompts/café.md"


def skill(name, description="Use it.", body="Steps."):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"


def surface(files=None, links=None):
    texts = {RULES: "Rules.\n", SKILL: skill("build"), SHARED: skill("shared"), PROMPT: "A prompt.\n"}
    texts |= {f"{SCRIPTS}/lib/a.sh": "true\n"} | (files or {})
    return Surface(
        layout=PI, files={path: File(data=text.encode()) for path, text in texts.items()}, links=links or {}
    )


def check(*edits, base=None, task="", **options):
    base = base or surface()
    return validate(base, apply(base, edits), Settings(**options), task)


def refusal(*edits, **options):
    with pytest.raises(Invalid) as caught:
        check(*edits, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    "edit",
    [
        Append("./AGENTS.md", "More."),
        Append(SHARED, "More."),
        Write(".agents/skills/shared/scripts/a.sh", "true"),
        Write(".pi/prompts/发布.md", "Text."),
        Write(".pi/skills/new-2/SKILL.md", skill("new-2")),
        Write(f"{SCRIPTS}/lib/b.py", "print(1)"),
        Delete(SKILL),
        Delete(PROMPT),
    ],
)
def test_an_edit_on_the_surface_is_accepted(edit):
    assert check(edit) == []


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("src/main.py", "cannot be edited"),
        ("CLAUDE.md", "cannot be edited"),
        ("agents.md", "cannot be edited"),
        (".pi/settings.json", "cannot be edited"),
        (".pi/extensions/a.ts", "cannot be edited"),
        (".pi/skills/build/notes.md", "cannot be edited"),
        ("/AGENTS.md", "absolute"),
        ("C:/AGENTS.md", "absolute"),
        (f"{SCRIPTS}/../../../../a.md", "`..`"),
        (".pi/skills/../SKILL.md", "`..`"),
        (f"{SCRIPTS}//a", "empty part"),
        (f"{SCRIPTS}/..\\a", "backslash"),
        (f"{SCRIPTS}/.Git/config", "`.git`"),
        (f"{SCRIPTS}/a\x1b", "control"),
        (f"{SCRIPTS}/a\u202e", "control"),
        (f"{SCRIPTS}/{'长' * 90}", "too long"),
        (f"{SCRIPTS}/{'a/' * 500}a", "too long"),
        (f"{SCRIPTS}/package.json", "forbiddenGlobs"),
        (f"{SCRIPTS}/test_prices.py", "one of the project's tests"),
        (f"{SCRIPTS}/prices_test.go", "one of the project's tests"),
        (f"{SCRIPTS}/lib", "is a folder"),
        (f"{SCRIPTS}/lib/a.sh/b", "is a file"),
        (f"{SCRIPTS}/lib/A.sh", "only by case"),
        (f"{SCRIPTS}/LIB/b.sh", "only by case"),
        (".pi/prompts/cafe\u0301.md", "Unicode form"),
        (".agents/skills/new/SKILL.md", "belongs in .pi/skills"),
        (".pi/skills/new/scripts/a.sh", "needs its skill"),
    ],
    ids=lambda value: ascii(value)[-30:],
)
def test_a_bad_path_is_refused_with_the_reason(path, message):
    assert message in refusal(Write(path, "true"))


def test_two_new_files_may_not_differ_only_by_case():
    assert "only by case" in refusal(Write(".pi/prompts/a.md", "a"), Write(".pi/prompts/A.md", "a"))


def test_the_projects_own_globs_can_forbid_part_of_the_surface():
    assert "forbiddenGlobs" in refusal(Delete(PROMPT), forbiddenGlobs=[".pi/prompts/**"])


def test_the_rules_file_cannot_be_deleted():
    assert "cannot be deleted" in refusal(Delete(RULES))


@pytest.mark.parametrize("links", [{RULES: "CLAUDE.md"}, {".pi/skills": ".claude/skills"}])
def test_a_link_within_the_project_can_be_written_through(links):
    edits = Append(RULES, "More."), Write(f"{SCRIPTS}/b.sh", "true")
    assert check(*edits, base=surface(links=links)) == []


@pytest.mark.parametrize(
    ("links", "edit", "message"),
    [
        ({RULES: None}, Append(RULES, "a"), "out of the project"),
        ({RULES: "../AGENTS.md"}, Append(RULES, "a"), "out of the project"),
        ({".pi": None}, Write(".pi/prompts/a.md", "a"), "out of the project"),
        ({RULES: "tests/README.md"}, Append(RULES, "a"), "forbiddenGlobs"),
        ({SCRIPTS: "tests"}, Write(f"{SCRIPTS}/a.py", "a"), "forbiddenGlobs"),
        ({SCRIPTS: "pkg/__tests__"}, Write(f"{SCRIPTS}/a.py", "a"), "belongs to the project's tests"),
        ({RULES: "Makefile"}, Append(RULES, "a"), "not a Markdown file"),
        ({SCRIPTS: ".git/hooks"}, Write(f"{SCRIPTS}/pre-commit", "a"), "into `.git`"),
        ({PROMPT: "docs/a.md"}, Delete(PROMPT), "link cannot be deleted"),
        ({".pi/prompts": "."}, Write(".pi/prompts/AGENTS.md", "a"), "which exists"),
    ],
)
def test_a_link_that_lands_badly_is_refused(links, edit, message):
    assert message in refusal(edit, base=surface(links=links))


def test_one_file_cannot_be_changed_under_two_names():
    base = surface(links={PROMPT: RULES})
    assert "same file" in refusal(Append(RULES, "a"), Append(PROMPT, "b"), base=base)


@pytest.mark.parametrize(
    ("folder", "text", "message"),
    [
        ("new", "Steps.", "does not start with frontmatter"),
        ("new", skill("new", "Use when: a"), "not valid YAML at line 3"),
        ("new", skill("other"), "must equal the folder"),
        ("12", skill("12"), "must equal the folder"),
        ("new", skill("new", ""), "no description"),
        ("new", skill("new", "a" * 301), "budgets.skillDescription"),
        ("New_Skill", skill("New_Skill"), "cannot name a skill"),
        ("a" * 65, skill("a" * 65), "cannot name a skill"),
        ("shared", skill("shared"), "has this name"),
    ],
    ids=lambda value: value[:20],
)
def test_a_new_skill_needs_frontmatter_that_the_host_loads(folder, text, message):
    assert message in refusal(Write(f".pi/skills/{folder}/SKILL.md", text))


def test_breaking_the_frontmatter_of_an_existing_skill_is_refused():
    assert "not valid YAML" in refusal(Replace(SKILL, "Use it.", "Use when: a"))


@pytest.mark.parametrize(
    "text",
    [skill("build", "Use when: a"), skill("Other Name"), skill("build", "a" * 900), "No frontmatter."],
    ids=["colon", "name", "long", "none"],
)
def test_faults_that_a_skill_already_had_are_inherited(text):
    assert check(Append(SKILL, "More."), base=surface({SKILL: text})) == []


@pytest.mark.parametrize(("size", "limit"), [(100, 6_000), (6_000, 6_000), (16_000, 16_600)])
def test_rules_stay_within_budget_or_grow_by_a_tenth_of_it(size, limit):
    base = surface({RULES: "规" * (size - 1) + "\n"})
    assert check(Write(RULES, "则" * (limit - 1)), base=base) == []
    assert "Cut at least 1," in refusal(Write(RULES, "则" * limit), base=base)


def test_a_large_skill_only_warns_and_only_when_it_grows():
    base = surface(
        {SKILL: skill("build", body="Run `make a` first.\n\n```sh\nmake b\n```\n" * 8_000 + "End.")}
    )
    assert "budgets.skillBody" in check(Append(SKILL, "More."), base=base)[0]
    base = surface({SKILL: skill("build", body="a" * 5_000 + "End.")})
    assert check(Replace(SKILL, "End.", ""), base=base) == []


@pytest.mark.parametrize(
    ("task", "text"),
    [
        (
            "Discounts raise the total in the cart when a coupon applies. Fix it.",
            "Note: DISCOUNTS raise the total\nin the `cart` when a coupon is used.",
        ),
        ("请修复购物车使用优惠券时折扣反而提高总价的问题。", "注意购物车使用优惠券时折扣反而提高总价。"),
    ],
)
def test_repeating_the_task_warns_unless_the_base_already_did(task, text):
    assert "memorised" in check(Append(RULES, text), task=task)[0]
    assert check(Append(RULES, text[:14]), task=task) == []
    assert check(Append(RULES, "More."), task=task, base=surface({RULES: text})) == []


def test_problems_of_every_kind_are_reported_at_once():
    message = refusal(Write("a.py", "a"), Write(SKILL, "a"), Append(RULES, "Raise pass_rate. " + "a" * 6_000))
    assert len(message.splitlines()) == 4


def test_a_refusal_stays_short_and_counts_what_it_leaves_out():
    message = refusal(*(Write(f"{number}{'a' * 3_000}", "a") for number in range(30)))
    assert len(message) <= MAX_REFUSAL_CHARS
    assert message.endswith(f"And {31 - len(message.splitlines())} more problems.")


def test_no_accepted_delta_writes_outside_the_surface():
    good = st.sampled_from(["a", "b", "c.d", "é"])
    bad = st.sampled_from(["..", ".", "", ".git", "a\\b", "\n", "/", "../../../..", "out", "package.json"])
    names = st.lists(st.one_of(good, good.map(str.upper), good.map(str.title), bad), min_size=1, max_size=2)
    places = st.sampled_from([".pi/prompts/{}.md", SCRIPTS + "/{}", SCRIPTS + "/lib/{}", "{}/AGENTS.md"])
    paths = st.builds(lambda place, parts: place.format("/".join(parts)), places, names)
    base = surface(links={f"{SCRIPTS}/out": None, f"{SCRIPTS}/b": "../other"})
    accepted = []

    @settings(derandomize=True, deadline=None, database=None, max_examples=300)
    @given(st.lists(paths, min_size=1, max_size=2))
    def holds(written):
        after = apply(base, [Write(path, "true") for path in written])
        try:
            validate(base, after, Settings(), "")
        except Invalid:
            return
        accepted.append(written)
        for change in base.changes_to(after):
            assert base.real(change.path) == posixpath.normpath(change.path)
            assert change.path.startswith((".pi/prompts/", f"{SCRIPTS}/"))
            assert not {".git", "package.json"} & {change.path.split("/")[-1]}

    holds()
    assert len(accepted) >= 60
