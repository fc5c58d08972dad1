"""What `rsi lint` finds in a folder, and what it leaves alone."""

import re
import subprocess

import pytest

import rsi_hosts
from rsi_cli.project import linting
from rsi_cli.project.location import Project
from rsi_core.harness import parts
from rsi_core.harness.folder import read_surface
from tests.loading.scenes import put, skill

PROJECT = {
    "Makefile": "check:\n",
    "package.json": {"scripts": {"build": "x"}, "devDependencies": {"vite": "1"}},
    "src/app.py": "",
    ".gitignore": "src/local.py\n",
}
LONG = "Keep every amount in cents, and round only once, when the invoice is printed for the customer."

ALWAYS = "---\nalwaysApply: true\n---\nUse {}.\n"
# Each host leaves out the files with `off` in their paths.
EXCLUSIONS = {
    "pi": {
        **{f".pi/skills/{name}/SKILL.md": skill(name) for name in ("off1", "off2", "off3", "back", "root")},
        ".agents/skills/off4/SKILL.md": skill("off4"),
        ".pi/prompts/off.md": "Go.\n",
        ".pi/settings.json": {
            "skills": ["!off[14]", "-skills/off2", "!back", "+skills/back"],
            "prompts": ["!off.md"],
        },
        ".pi/skills/.ignore": "off3/\n",
        ".gitignore": "root/\n",
    },
    "omp": {
        **{f".omp/skills/{name}/SKILL.md": skill(name) for name in ("off1", "off2", "root")},
        **{f".omp/rules/{name}.md": ALWAYS.format(f"{name} tabs") for name in ("off", "on")},
        ".omp/config.yml": "skills: {ignoredSkills: ['*1']}\ndisabledExtensions: ['skill:off2']\n",
        ".gitignore": "off.md\nroot/\n",
    },
    "claude": {
        **{f".claude/skills/{name}/SKILL.md": skill(name) for name in ("off", "bare")},
        **{f".claude/rules/{name}.md": "Tabs.\n" for name in ("off", "deep/of", "on")},
        ".claude/settings.json": {
            "claudeMdExcludes": ["**/rules/of*.md", ".claude/rules/on.md"],
            "skillOverrides": {"off": "off", "bare": "name-only"},
        },
    },
}


@pytest.fixture
def lint(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (root := tmp_path / "project").mkdir()
    subprocess.run(["git", "init", "--quiet", "--template=", root], check=True)

    def findings(files, host=None):
        put(root, files | ({".rsi/settings.json": {"host": host}} if host else {}))
        found = linting.check(Project(root, root, in_git=True)).findings
        return [(each["kind"], each["path"], each["line"]) for each in found]

    return findings


@pytest.mark.parametrize("host", rsi_hosts.HOSTS)
@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_stale_names_are_found_at_their_lines(lint, host, start, end):
    lines = ["# Work", "", "- Run `make check`, then `make verify`.", "- The rates are in `src/rates.py`."]
    lines += ["- See [the guide](docs/guide.md).", "", "```sh", "npm run build", "npm run e2e", "```"]
    assert lint(PROJECT | {"AGENTS.md": start + end.join(lines)}, host) == [
        ("missing-target", "AGENTS.md", 3),
        ("missing-path", "AGENTS.md", 4),
        ("missing-path", "AGENTS.md", 5),
        ("missing-script", "AGENTS.md", 9),
    ]


def test_names_that_might_be_right_are_left_alone(lint, tmp_path):
    sections = [
        "The settings are in `src/local.py` and `config.json`.",
        "Run `pytest` and `yarn run vite`.",
        "Never run `make deploy`.",
        "```\nstate.json ──load──► App\n```",
        "The package begins in src/__init__.py.",
        "The rates were in `src/rates.py`.",
        "## Planned\n\n### Rates\n\n- `src/zones.py` holds the zones.",
        "The server's routes are in `server/routes.py`.",
        "The client is in `src/vendor/client.py`.",
        "```sh\ncd ../shop\nmake serve\n```",
        "```\nmake check → review → merge\n```",
        "```sh\npytest src/test_venue.py\n\n# Additions for the second phase:\nnpm run e2e\n```",
        "Skills come from `install.sh --all`.",
        "The model is the `shop` repo's `src/check.py`.",
        "## Notes (`src/notes/`)",
        "<!--\nRun `make hidden`.\n-->",
    ]
    (tmp_path / "elsewhere").mkdir()
    files = {
        "CLAUDE.md": "".join(f"# Topic\n\n{text}\n\n" for text in sections),
        "templates/CLAUDE.md": "The rates are in `src/rates.py`.\n",
        "src/vendor": f"-> {tmp_path}/elsewhere",
        "src/CLAUDE.md": "`src/precios.py` ya no se usa para los precios de la tienda.\n",
        ".claude/skills/any/SKILL.md": skill("any") + "Edit `src/index.ts`, and run `npm run lint`.\n",
    }
    assert lint(PROJECT | files) == []


def test_maps_count_in_any_language_if_most_of_their_entries_exist(lint):
    files = {f"src/{name}.vue": "" for name in "abcdef"} | {"src/main.py": "open('state.json')"}
    drawn = [f"│   ├── {name}" for name in ("a.vue", "b.vue", "c.vue", "d.vue", "e.vue", "f.vue", "main.py")]
    tree = ["```", "shop/", "├── src/", "│   ├── cart.vue  # Korb", *drawn, "│   └── next.vue  # geplant"]
    tree += ["├── state.json", "├── Makefile", "├── package.json", "└── views/", "    └── list.vue", "```"]
    listed = [f"- `src/{name}.vue` - 页面" for name in ("pay", "a", "b", "c")]
    pattern = ["```", "feature/", "├── entry.vue", "├── a.vue", "├── b.vue", "└── c.vue", "```"]
    wishes = [f"- `src/{name}.vue` - 页面" for name in ("one", "two", "a", "b", "c")]
    tree.insert(-3, "├── .gitignore")
    text = [*tree, "# 一", *listed, "# 二", *pattern, *wishes, "# 三", "解析器 (`src/parse/`)"]
    lines = [at for at, line in enumerate(text, 1) if re.search("cart|views|pay|parse", line)]
    found = lint(PROJECT | files | {"CLAUDE.md": "\n".join(text)})
    assert found == [("missing-path", "CLAUDE.md", line) for line in lines]


def test_a_doubt_reaches_only_the_names_that_it_is_about(lint):
    lines = ["The rates are in `src/rates.py`. If you need zones, they will be in `src/zones.py`.", ""]
    lines += ["```sh", "npm run seed  # creates users if there are none", "pnpm dev", ""]
    lines += ["# This one is deprecated.", "npm run old", "```"]
    files = {"package.json": {"scripts": {"start": "next dev"}}, "logs/.gitignore": "*\n!.gitignore\n"}
    assert lint(PROJECT | files | {"AGENTS.md": "\n".join(lines)}) == [
        ("missing-path", "AGENTS.md", 1),
        ("missing-script", "AGENTS.md", 4),
        ("missing-script", "AGENTS.md", 5),
    ]


def test_a_prompt_that_knows_the_code_and_the_scope_of_a_rule_are_checked(lint):
    files = {f"src/{name}.py": "" for name in "abc"} | {
        ".claude/commands/ship.md": "Read `src/a.py`, `src/b.py` and `src/c.py`.\n\nEdit `src/gone.py`.\n",
        ".claude/rules/api.md": "---\npaths:\n  - src/api/**/*.py\n---\nSee [it](../../docs/api.md).\n",
        ".claude/rules/both.md": "---\npaths: src/api/**, src/*.py\n---\nTabs.\n",
    }
    assert lint(files) == [
        ("missing-path", ".claude/commands/ship.md", 3),
        ("missing-path", ".claude/rules/api.md", 3),
        ("missing-path", ".claude/rules/api.md", 5),
    ]


def test_a_finding_is_at_the_line_with_the_whole_name(lint):
    text = "For the server, run `pytest`.\nFor the page, run `npm test`.\n"
    assert lint(PROJECT | {"AGENTS.md": text}) == [("missing-script", "AGENTS.md", 2)]


def test_a_tracked_file_that_is_deleted_is_missing(lint, tmp_path):
    assert lint(PROJECT | {"src/rates.py": "", "AGENTS.md": "The rates are in `src/rates.py`.\n"}) == []
    subprocess.run(["git", "add", "."], cwd=tmp_path / "project", check=True)
    (tmp_path / "project/src/rates.py").unlink()
    assert lint({}) == [("missing-path", "AGENTS.md", 1)]


@pytest.mark.parametrize("host", EXCLUSIONS)
def test_settings_and_ignore_files_hide_files(lint, host):
    assert lint(EXCLUSIONS[host], host) == [
        ("hidden", path, 1) for path in sorted(EXCLUSIONS[host]) if "/off" in path
    ]


def test_claude_codes_limits(lint):
    files = {
        "CLAUDE.md": "x" * (4 * 1024 * 1024 + 1),
        "big/CLAUDE.md": f"{'x' * 999}\n" * 41,
        "noted/CLAUDE.md": f"<!-- {'x' * 41_000} -->\n",
        ".claude/skills/wordy/SKILL.md": skill("wordy", "Words. " * 250),
    }
    kept = [("dropped", "CLAUDE.md", 1), ("cut", "big/CLAUDE.md", 41)]
    assert lint(files) == [("cut", ".claude/skills/wordy/SKILL.md", 3), *kept]
    assert lint({".claude/settings.json": {"skillListingMaxDescChars": 2000}}) == kept


def test_a_skills_own_files_and_imports_must_exist(lint):
    files = {
        "CLAUDE.md": "Rules.\n@docs/style.md\n@docs/gone.md\n@~/mine.md\n",
        "docs/style.md": "Tabs.\n",
        ".claude/skills/a/SKILL.md": skill("a") + "Read `references/one.md` and `references/two.md`.\n",
        ".claude/skills/a/references/one.md": "One.\n",
    }
    assert lint(files) == [("missing-path", ".claude/skills/a/SKILL.md", 7), ("missing-path", "CLAUDE.md", 3)]


@pytest.mark.parametrize(
    ("host", "dropped"),
    [
        ("pi", {"bare", "colon"}),
        ("omp", {"bare"}),
        ("claude", {"loose.md"}),
        ("codex", {"bare", "marked", "loose.md"}),
    ],
)
def test_each_host_drops_its_own_kinds_of_skill(lint, host, dropped):
    top = rsi_hosts.layout_of(host).skills
    texts = {"fine": skill("fine"), "bare": "Text.\n", "colon": skill("colon", "Use: always")}
    files = {f"{top}/{name}/SKILL.md": text for name, text in texts.items()}
    files |= {f"{top}/marked/SKILL.md": f"\ufeff{skill('marked')}", f"{top}/loose.md": skill("loose")}
    found = lint(files | {f"{top}/README.md": "Skills.\n"}, host)
    assert {(kind, path.split("/")[2]) for kind, path, _ in found} == {("dropped", name) for name in dropped}


def test_a_subagent_without_frontmatter_is_dropped_and_a_namesake_is_hidden(lint):
    files = {
        ".claude/agents/bare.md": "Work.\n",
        ".claude/agents/INDEX.md": "Our subagents.\n",
        ".claude/agents/colon.md": skill("colon", "Use: always"),
        ".claude/commands/ship.md": "Ship it.\n",
        ".claude/skills/ship/SKILL.md": skill("ship"),
    }
    assert lint(files) == [
        ("dropped", ".claude/agents/bare.md", 1),
        ("hidden", ".claude/skills/ship/SKILL.md", 1),
    ]


def test_a_rules_file_is_hidden_if_no_host_in_use_gets_its_text(lint):
    assert lint({"CLAUDE.md": "Use tabs.\n", "AGENTS.md": "Use cents.\n"}) == []
    assert lint({}, "claude") == [("hidden", "AGENTS.md", 1)]
    assert lint({}, "pi") == [("hidden", "CLAUDE.md", 1)]
    for text in ("Use tabs.\n@AGENTS.md\n", "# Copy\n\nUse cents.\n"):
        assert lint({"CLAUDE.md": text}, "claude") + lint({}, "pi") == []


def test_rules_are_cut_at_the_limit_of_the_host_and_its_settings(lint):
    files = {"AGENTS.md": "".join(f"- Rule {number:08}\n" for number in range(2100))}
    assert lint(files) == [("cut", "AGENTS.md", 2049)]
    assert lint({}, "pi") == []
    assert lint({".codex/config.toml": "project_doc_max_bytes = 40000\n"}, "codex") == []


def test_text_is_repeated_only_if_both_copies_are_loaded_together(lint):
    other = LONG.replace("cents", "pence")
    files = {
        "CLAUDE.md": f"@docs/money.md\n\n- {LONG}\n- Short.\n",
        "docs/money.md": "Short.\n\n" + LONG.replace(", and", ",\nand"),
        "AGENTS.md": "-> CLAUDE.md",
        "a/CLAUDE.md": f"{other}\n\n{LONG}\n",
        "b/CLAUDE.md": f"{other}\n",
    }
    assert lint(files) == [("duplicate", "a/CLAUDE.md", 3), ("duplicate", "docs/money.md", 3)]


def split(folder, host):
    surface = read_surface(folder, "", rsi_hosts.layout_of(host))
    return parts.split(rsi_hosts.get(host).loading, surface)


def test_parts_follow_the_markdown_and_share_no_line(tmp_path):
    text = "Intro.\n\nStyle\n-----\n- Tabs.\n  - Always.\n- Cents.\n\n```sh\n# no heading\n- no rule\n```\n"
    put(tmp_path, {"AGENTS.md": f"{text}## Steps\n1. One.\n2. Two.\n"})
    assert [(each.kind, each.title, each.lines, each.section) for each in split(tmp_path, "pi")] == [
        ("section", "Intro.", (1,), None),
        ("section", "Style", (3, 4, 9, 10, 11, 12), None),
        ("rule", "Tabs.", (5, 6), 3),
        ("rule", "Cents.", (7, 8), 3),
        ("section", "Steps", (13, 14, 15), None),
    ]


@pytest.mark.parametrize(
    ("host", "rules", "described"), [("pi", 23, 12), ("omp", 23, 12), ("claude", 10, 12), ("codex", 23, 2)]
)
def test_a_part_costs_what_its_host_sends(tmp_path, host, rules, described):
    files = {
        "AGENTS.md": f"{'r' * 39}\n\n<!-- {'c' * 42} -->\n",
        f"{rsi_hosts.layout_of(host).skills}/pricing/SKILL.md": skill("pricing", "d" * 39),
        ".claude/rules/web.md": f"---\npaths: web/**\n---\n{'w' * 19}\n",
    }
    put(tmp_path, files)
    sizes = {each.path.split("/")[-1]: (each.tokens, each.tokens_on_demand) for each in split(tmp_path, host)}
    late = {"web.md": (0, 5)} if host == "claude" else {}
    assert sizes == {"AGENTS.md": (rules, 0), "SKILL.md": (described, 4), **late}
