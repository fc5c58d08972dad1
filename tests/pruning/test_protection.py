import pytest

from rsi_core.pruning import protection, removal, work
from rsi_core.settings.schema import Settings
from rsi_core.trajectory import ToolCall, Trajectory
from rsi_core.trials.suite import Task
from tests.pruning.harnesses import HOST, PRICES, RULES, SKILL, harness, titled

SUITE = work.of_suite([Task(id="a", prompt="Fix the order total.", check="pytest -q")], ["src/cart/sum.py"])


def reasons(surface, done=None, **settings):
    assessed = protection.assess(HOST.loading, surface, Settings(**settings), done)
    return {part.title: found and found.reason for part, found in assessed.items()}


def reason(text, done=None):
    (found,) = reasons(harness(text), done).values()
    return found


def rollout(*calls):
    trajectory = Trajectory()
    for number, fields in enumerate(calls):
        trajectory.add_call(ToolCall(id=str(number), tool="tool", **fields))
    return work.together([SUITE, work.of_rollout(trajectory)])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- NEVER push to main", "prohibition"),
        ("- Don’t touch vendor/", "prohibition"),
        ("- _No_ new packages", "prohibition"),
        ("- Treat vendor/ as read-only", "prohibition"),
        ("- Use pnpm rather\r\n  than npm", "prohibition"),
        ("- Stay out of the billing code", "prohibition"),
        ("## Forbidden\n\n### Git\n\n- Amending", "prohibition"),
        ("Things to avoid:\n\n- Globals", "prohibition"),
        ("## Architecture\n\n- Handlers are thin. Only services write rows.", "prohibition"),
        ("## Architecture\n\n- The domain does not import the web layer.", "prohibition"),
        ("- All queries go through the repository", "prohibition"),
        ("```sh\nmake reset  # do not run it twice\n```", "prohibition"),
        ("# Security\n\n- Pin every action", "safety"),
        ("# Shop\n\n## Security\n\n### CI\n\n- Pin every action", "safety"),
        ("- Ask before deleting files", "safety"),
        ("- Load API keys from the environment", "safety"),
        ("- Use parameterized queries", "safety"),
        ("## Security\n\n- Pin every action", "safety"),
        ("- 禁止删除数据", "language"),
        ("- Nunca borres", "language"),
        ("- Write tests, aber nicht pushen", "language"),
        ("- Usifute faili zozote za mteja", "language"),
        (b"- L\xf6schen: nein", "language"),
        ("- @docs/more.md", "import"),
    ],
)
def test_what_may_be_a_prohibition_or_a_safety_rule_is_never_screened(text, expected):
    assert reason(text) == expected


@pytest.mark.parametrize(
    "kept",
    [
        "Never push to main.",
        "Never run these.\n\n| Command |\n| --- |\n| reset |",
        "Take care:\n\nNever push.\n\nThat breaks the build.",
        "Dates are in UTC. <!-- rsi:keep -->",
        "@docs/more.md",
    ],
)
@pytest.mark.parametrize("before", ["", "We like it plain.\n\n"])
def test_a_protected_passage_keeps_its_heading_and_not_the_rest_of_its_section(before, kept):
    surface = harness(f"## Style\n\n{before}{kept}\n\nWrite clean code.\n\n```\nx = 1\n```\n")
    assessed = protection.assess(HOST.loading, surface, Settings())
    (free,) = (part for part, why in assessed.items() if not why)
    assert [part.title for part in assessed] == ["Style", "Style (continued)"]
    assert removal.without(surface, [free]) == harness(f"## Style\n\n{kept}\n")


def test_a_short_line_of_a_file_in_another_language_is_not_taken_for_english():
    text = "- Usifute faili zozote za mteja\n" * 4 + "- Acha\n"
    assert reasons(harness(text))["Acha"] == "language"


@pytest.mark.parametrize(
    "text",
    [
        "- Write clean code.",
        "- The lookup returns null if not found, and a second call is a no-op.",
        "```sh\npytest  # works without a network\n```",
        "## Architecture\n\nThe `OrderQueue` in `jobs/queue.py` runs only in production.",
        "## Dependencies\n\n- electron-updater: auto-update from releases",
        "- id, title, category, date, author",
        "# Password Safe\n\n## Style\n\n- Write clean code.",
        "- Prefer small functions with `snake_case` names.",
        "## Layout\n\n- `db/migrations/` holds the migrations",
        "## Folders\n\n```\n├── docs/\n└── deploy/\n```",
        "- `web/app.ts` is the entry point",
        "- Run `python -m pytest --no-header` when you are done.",
        "- Sums live in `cart/`, beside `OrderTotal`.",
    ],
)
def test_padding_and_advice_on_the_suites_own_work_may_go(text):
    assert reason(text, SUITE) is None


@pytest.mark.parametrize(
    ("text", "call"),
    [
        ("- Run `make proto` when a schema changes.", {"command": "cd a && make -s proto"}),
        ("- Round `InvoiceLine` half to even.", {"paths": ["billing/invoice_line.py"]}),
        ("- Sort the entries of `data/rates.csv`.", {"command": "cat data/rates.csv"}),
        ("# Shop\n\n## Commits\n\n- Use the imperative mood.", {"command": "git commit -m x"}),
    ],
)
def test_a_rule_about_other_work_is_untouched_until_a_rollout_does_that_work(text, call):
    assert reason(text) is None
    assert reason(text, rollout({"command": "make test; ls data/rates.csv; git diff"})) == "untouched"
    assert reason(text, rollout(call)) is None


def test_skills_and_rules_for_a_folder_count_only_where_a_rollout_met_them():
    scoped = "---\npaths: web/**/*.ts\n---\n- Scoped\n"
    surface = harness("", {SKILL: PRICES, "web/CLAUDE.md": "- Nested\n", ".claude/rules/a.md": scoped})
    assert reasons(surface, SUITE) == dict.fromkeys(["prices", "Nested", "Scoped"], "untouched")
    assert not any(reasons(surface, rollout({"skills": ["prices"]}, {"paths": ["web/a/b.ts"]})).values())


@pytest.mark.parametrize(
    ("text", "pinned"),
    [
        ("- a\n- b <!-- rsi:keep -->\n- c\n", "b"),
        ("- a\n\n<!-- RSI: keep, for Legal -->\r\n- b\n- c\n", "b"),
        ("# A <!--rsi:keep-->\n\n- a\n\n## B\n\n- b\n\n# C\n\n- c\n", "ab"),
        ("# A\n\n<!-- rsi:keep -->\n\n- a\n- b\n\n# C\n\n- c\n", "ab"),
        ("- a\n\n<!-- rsi:keep -->\n# B\n\n- b\n- c\n", "bc"),
    ],
)
def test_a_pin_holds_its_part_or_all_under_its_heading(text, pinned):
    assert "".join(title[0] for title, why in reasons(harness(text)).items() if why == "pinned") == pinned


def test_a_pin_is_lost_only_if_its_own_text_goes():
    surface = harness("# A <!-- rsi:keep -->\n\n- a\n\n# B\n\n- b\n")
    lost = (protection.lost_pin(surface, removal.without(surface, titled(surface, each))) for each in "ab")
    assert list(lost) == [f'"- a" in {RULES}', None]


def test_a_skill_stays_for_its_pointer_a_reference_a_link_or_a_guard():
    def of_skill(rules="", others=None, links=None, **settings):
        return reasons(harness(rules, {SKILL: PRICES} | (others or {}), links=links or {}), **settings)[
            "prices"
        ]

    assert of_skill("- Use the prices skill.") is None
    assert of_skill("- Never edit prices by hand: use the `prices` skill.") == "prohibition"
    assert of_skill(others={SKILL: f"{PRICES}<!-- rsi:keep -->"}) == "pinned"
    assert of_skill(others={".claude/commands/go.md": "Run /prices first."}) == "referenced"
    assert of_skill(links={".claude/skills/prices": "shared/prices"}) == "frozen"
    assert of_skill(forbiddenGlobs=[".claude/skills/**"]) == "frozen"
    assert of_skill("- Use the prices skill.", forbiddenGlobs=[RULES]) == "frozen"
