"""Where a change goes in a project with several hosts."""

import subprocess

import pytest

import rsi_hosts
from rsi_core.errors import SettingsError
from rsi_core.evidence.sessions import admission, splitting
from rsi_core.harness.delta import Append, Write
from rsi_core.harness.folder import read_surface
from rsi_core.harness.sharing import causes, placing
from rsi_core.settings import trust
from rsi_core.settings.model_choice import ModelChoice
from rsi_core.settings.schema import Layer, Settings, resolve
from rsi_hosts import choice
from tests.loading.scenes import put, skill

RULES = "# Rules\n"
BOTH = {"AGENTS.md": RULES, "CLAUDE.md": RULES}
IMPORTED = {"AGENTS.md": RULES, "CLAUDE.md": "@AGENTS.md\n"}


def read(root, host):
    return read_surface(root, "", rsi_hosts.layout_of(host))


def placed(root, hosts):
    own, *others = (read(root, host) for host in hosts.split())
    return placing.shared_with(own, others)


def written(surface, edits):
    """The text of each file that the edits would really write, once the guards have accepted them."""
    drafts = splitting.written(f"<edits>{edits}</edits>", surface)
    changes = [change for draft in drafts for change in admission.changes(draft, surface, Settings())]
    return {change.real: change.after.text for change in changes}


@pytest.mark.parametrize(
    ("hosts", "files", "wanted"),
    [
        ("claude codex", {}, "AGENTS.md"),
        ("claude", {}, "CLAUDE.md"),
        ("claude codex", IMPORTED, "AGENTS.md"),
        ("claude codex", {"AGENTS.md": RULES, "CLAUDE.md": "-> AGENTS.md"}, "AGENTS.md"),
        ("codex claude", {"CLAUDE.md": RULES, "AGENTS.md": "-> CLAUDE.md"}, "CLAUDE.md"),
        ("claude codex", BOTH, "CLAUDE.md"),
        ("codex claude", BOTH, "AGENTS.md"),
        (
            "claude omp",
            {"CLAUDE.md": "@README.md", "AGENTS.md": "@README.md", "README.md": RULES},
            "CLAUDE.md",
        ),
        ("claude pi", {"CLAUDE.md": RULES}, "CLAUDE.md"),
        ("claude omp", {".claude/CLAUDE.md": RULES, "CLAUDE.md": RULES}, ".claude/CLAUDE.md"),
        (
            "claude codex",
            {"CLAUDE.md": "@docs/a.md", "docs/a.md": RULES, "AGENTS.md": "-> docs/a.md"},
            "docs/a.md",
        ),
    ],
)
def test_a_new_rule_goes_into_the_file_that_the_other_hosts_read(tmp_path, hosts, files, wanted):
    put(tmp_path, files)
    surface = placed(tmp_path, hosts)
    usual = next((name for name in surface.layout.rules_names if name in files), surface.layout.default_rules)

    (path, text), *more = written(surface, f'<append path="{usual}">- Use tabs.</append>').items()

    assert (path, text.endswith("- Use tabs.\n"), more) == (wanted, True, [])


@pytest.mark.parametrize(
    ("hosts", "links", "wanted"),
    [
        ("pi", {}, ".pi/skills"),
        ("pi omp codex", {}, ".agents/skills"),
        ("pi claude", {}, ".pi/skills"),
        ("pi claude codex", {}, ".agents/skills"),
        ("pi claude", {".claude/skills": "-> ../.agents/skills"}, ".agents/skills"),
        ("claude codex", {".claude/skills": "-> ../.agents/skills"}, ".agents/skills"),
        ("codex claude", {".codex/skills": "-> ../.claude/skills"}, ".claude/skills"),
        ("claude codex", {}, ".claude/skills"),
    ],
)
def test_a_new_skill_goes_into_the_folder_that_the_most_hosts_read(tmp_path, hosts, links, wanted):
    put(tmp_path, {"AGENTS.md": RULES, **links})
    surface = placed(tmp_path, hosts)
    usual = rsi_hosts.layout_of(surface.host).skills

    files = written(surface, f'<write path="{usual}/prices/SKILL.md">{skill("prices")}</write>')

    assert files.keys() == {"AGENTS.md", f"{wanted}/prices/SKILL.md"}


def test_a_skill_moves_with_its_scripts_and_their_mentions_and_one_that_exists_stays(tmp_path):
    put(tmp_path, {"AGENTS.md": RULES, ".pi/skills/old/SKILL.md": skill("old")})
    surface = rsi_hosts.parse_surface(placed(tmp_path, "pi codex").model_dump_json().encode())

    files = written(
        surface,
        f'<write path="./.pi/skills/new/SKILL.md">{skill("new")}Run `.pi/skills/new/scripts/go.sh`.</write>'
        '<write path=".pi/skills/new/scripts/go.sh">echo go</write>'
        '<append path=".pi/skills/old/SKILL.md">See .pi/skills/newer/ too.</append>',
    )

    assert "Run `.agents/skills/new/scripts/go.sh`." in files[".agents/skills/new/SKILL.md"]
    assert files[".agents/skills/new/scripts/go.sh"] == "echo go\n"
    assert "(.agents/skills/new/SKILL.md)" in files["AGENTS.md"]
    assert "See .pi/skills/newer/ too." in files[".pi/skills/old/SKILL.md"]


def test_text_that_exists_and_personal_rules_are_edited_where_they_are(tmp_path):
    put(tmp_path, {"AGENTS.md": RULES, "CLAUDE.md": "Be brief.\n\n@AGENTS.md\n", "CLAUDE.local.md": RULES})
    edits = [
        Append("CLAUDE.local.md", "- Call me Captain."),
        Write("CLAUDE.md", "Be thorough.\n\n@AGENTS.md"),
    ]
    assert placing.moved(edits, placed(tmp_path, "claude codex")) == edits


def test_a_review_keeps_the_runs_places_while_its_host_reads_them(tmp_path):
    base = placed(tmp_path, "claude codex")
    assert placing.as_in(base, read(tmp_path, "claude")).rules == "AGENTS.md"
    put(tmp_path, {"CLAUDE.md": RULES})
    assert placing.as_in(base, read(tmp_path, "claude")).rules == "CLAUDE.md"


@pytest.mark.parametrize(
    ("own", "other", "path"),
    [
        ("claude", "codex", "CLAUDE.md"),
        ("claude", "codex", ".claude/skills/prices/SKILL.md"),
        ("codex", "claude", ".agents/skills/prices/SKILL.md"),
        ("omp", "pi", ".omp/AGENTS.md"),
    ],
)
def test_the_command_of_a_fix_makes_the_other_host_read_the_file(tmp_path, own, other, path):
    put(tmp_path, {path: skill("prices")})
    miss = causes.unread(read(tmp_path, own), read(tmp_path, other), path)

    subprocess.run(miss.fix.split("`")[1], shell=True, cwd=tmp_path, check=True)

    fixed = read(tmp_path, other)
    assert [fixed.real(name) for name in fixed.files] == [path]


def test_a_rules_file_in_a_folder_above_is_named_as_what_hides_the_projects(tmp_path):
    put(tmp_path, {"AGENTS.md": RULES})
    own, other = read(tmp_path, "codex"), read(tmp_path, "claude")

    miss = causes.hidden(own, other, "AGENTS.md", ["AGENTS.md", "../CLAUDE.md"])

    assert (miss.why, miss.fix) == (
        "../CLAUDE.md hides AGENTS.md from claude",
        "Add the line `@AGENTS.md` to CLAUDE.md.",
    )
    assert causes.hidden(own, other, "AGENTS.md", ["AGENTS.md", "../AGENTS.md"]) is None


def test_hosts_are_named_as_people_type_them_and_a_stranger_adds_none():
    mine = Layer(source="mine", values={"hosts": " Claude, codex,CODEX"})
    assert choice.others(resolve([mine]).settings.hosts, "claude") == ["codex"]
    with pytest.raises(SettingsError, match=r'each of "hosts" should be pi, .*, not "cursor"'):
        choice.others(["cursor"], "pi")

    theirs = [Layer(source="theirs", values={"hosts": ["codex", "omp"]})]
    assert trust.narrowed([mine], theirs, [], ModelChoice()).settings.hosts == ["codex"]
    alone = trust.narrowed([], theirs, [], ModelChoice())
    assert (alone.settings.hosts, alone.overruled) == ([], ["hosts"])
