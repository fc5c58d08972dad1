"""What a surface holds for each host, and what it never does."""

import json
import tomllib

import pytest

import rsi_hosts
from rsi_core.errors import Conflict, Invalid
from rsi_core.harness import delta, extent, host_settings, rebase, skills
from rsi_core.harness.folder import read_surface
from rsi_core.harness.guards import validate
from rsi_core.harness.loading import host_files, late
from rsi_core.missions import harness
from rsi_core.settings.schema import Settings
from tests.loading.scenes import put, skill

SECRET = "CANARY"


def surface_of(root, files, host="claude", subdir=""):
    put(root, files)
    return read_surface(root, subdir, rsi_hosts.layout_of(host))


def components(surface):
    return {path: surface.component(path) for path in surface.files}


@pytest.mark.parametrize(
    ("present", "read", "edited"),
    [
        ([], [], "CLAUDE.md"),
        (["AGENTS.md"], ["AGENTS.md"], "AGENTS.md"),
        (["AGENTS.md", "CLAUDE.md"], ["CLAUDE.md"], "CLAUDE.md"),
        (
            ["CLAUDE.local.md", ".claude/CLAUDE.md"],
            [".claude/CLAUDE.md", "CLAUDE.local.md"],
            ".claude/CLAUDE.md",
        ),
        (["CLAUDE.local.md"], ["CLAUDE.local.md"], "CLAUDE.md"),
        (["AGENTS.md", "CLAUDE.local.md"], ["CLAUDE.local.md"], "CLAUDE.local.md"),
    ],
)
def test_claude_code_has_all_its_own_root_rules_and_agents_md_only_without_them(
    tmp_path, present, read, edited
):
    surface = surface_of(tmp_path, dict.fromkeys(present, "Rule."))
    assert (list(surface.files), surface.rules) == (read, edited)
    assert skills.always_on_size(surface) == len(read) * len("Rule.")


def test_the_first_rules_file_at_the_root_hides_none_below(tmp_path):
    surface = surface_of(tmp_path, {"pkg/AGENTS.md": "Rule."})
    assert (list(surface.files), surface.rules) == (["pkg/AGENTS.md"], "AGENTS.md")
    assert surface.places(["nested"]) == ["FOLDER/AGENTS.md"]


def test_new_rules_go_to_the_agents_md_that_claude_md_imports_and_an_earlier_change_still_reverts(tmp_path):
    before = surface_of(tmp_path, {"CLAUDE.md": "Own.\n"})
    adopted = before.changes_to(delta.apply(before, [delta.Entry("- Old rule.")]))
    text = f"@AGENTS.md\n{adopted[0].after.text}"
    now = surface_of(tmp_path, {"CLAUDE.md": text, "AGENTS.md": "Shared.\n"})

    assert [change.path for change in now.changes_to(delta.apply(now, [delta.Entry("- New.")]))] == [
        "AGENTS.md"
    ]
    (undone,) = rebase.undo(adopted, now, None)
    assert (undone.path, undone.after.text) == ("CLAUDE.md", "@AGENTS.md\nOwn.\n")


def test_codex_reads_the_rules_file_that_its_settings_fall_back_to(tmp_path):
    files = {"CLAUDE.md": "Rule.", ".codex/config.toml": 'project_doc_fallback_filenames = ["CLAUDE.md"]'}
    assert surface_of(tmp_path, files, "codex").always_on() == ["CLAUDE.md"]
    assert surface_of(tmp_path, {"AGENTS.md": "Rule."}, "codex").always_on() == ["AGENTS.md"]


@pytest.mark.parametrize("host", ["claude", "omp"])
def test_imports_are_followed_through_cycles_and_never_to_secrets_source_or_the_outside(tmp_path, host):
    put(tmp_path, {"outside.md": SECRET})
    wanted = {
        "CLAUDE.md": "\ufeffSee @docs/a.md\r\n@../shared.md @missing.md @CLAUDE.md @docs `@quoted.md` a@mail.md\r\n"
        "```\r\n@fenced.md\r\n```\r\n@.env @secrets/db.md @token.txt @linked.md @out.md @package.json @src/a.py\r\n"
        f"@requirements.txt @../../outside.md @{tmp_path}/outside.md @~/mine.md @{'x' * 300}.md @a\0b.md",
        "docs/a.md": "@deep/b.md",
        "docs/deep/b.md": "@../a.md @../../CLAUDE.md",
        "../shared.md": "Above.",
    }
    names = (".env", "secrets/db.md", "token.txt", "package.json", "src/a.py", "requirements.txt")
    others = dict.fromkeys((*names, "quoted.md", "fenced.md", "mail.md", "docs/other.md"), SECRET)
    links = {"linked.md": "-> .env", "out.md": "-> ../../outside.md"}
    put(tmp_path / "repo/app", wanted | others | links)

    surface = surface_of(tmp_path / "repo", {}, host, "app")

    assert components(surface) == dict.fromkeys(wanted, "import") | {"CLAUDE.md": "rules"}
    assert (set(surface.always_on()), surface.links) == (wanted.keys(), {})
    assert "surface/_above/shared.md" in harness.files(surface)
    (note,) = host_files.find(rsi_hosts.get("omp").loading, tmp_path / "repo", "app", surface).notes
    assert note.endswith(f"repository: ../../outside.md, {tmp_path}/outside.md, ~/mine.md")


@pytest.mark.parametrize("host", ["pi", "codex"])
def test_a_host_without_imports_or_nested_rules_has_neither_in_its_surface(tmp_path, host):
    files = {"AGENTS.md": "@docs/a.md", "docs/a.md": "Text.", "pkg/AGENTS.md": "Rule."}
    assert list(surface_of(tmp_path, files, host).files) == ["AGENTS.md"]


def test_late_rules_are_not_always_on_and_each_has_a_path_that_loads_it(tmp_path):
    def scoped(paths):
        return f"---\r\npaths:{paths}\r\n---\r\nRule.\r\n"

    files = {
        "CLAUDE.md": "Root.",
        ".claude/rules/always.md": "Always.",
        ".claude/rules/a/list.md": scoped('\r\n  - "src/**/*.{ts,tsx}"\r\n  - lib/*'),
        ".claude/rules/flow.md": scoped(' ["api/v[12]/", "x"]'),
        ".claude/rules/bare.md": scoped(" **/*.py, docs/**"),
        ".claude/rules/never.md": scoped(" ../other/**"),
        ".claude/rules/any.md": scoped(' "**"'),
        "pkg/CLAUDE.md": "@style.md",
        "pkg/style.md": "Style.",
    }
    ignored = ("node_modules/a/CLAUDE.md", "tests/fixtures/app/CLAUDE.md")
    surface = surface_of(tmp_path, files | dict.fromkeys(ignored, "Not ours."))

    assert surface.files.keys() == files.keys()
    assert surface.always_on() == ["CLAUDE.md", ".claude/rules/always.md", ".claude/rules/any.md"]
    assert late.openers(surface) == {
        ".claude/rules/a/list.md": "src/rsi-load-check.ts",
        ".claude/rules/flow.md": "api/v1/rsi-load-check",
        ".claude/rules/bare.md": "rsi-load-check.py",
        ".claude/rules/never.md": None,
        **dict.fromkeys(("pkg/CLAUDE.md", "pkg/style.md"), "pkg/rsi-load-check.txt"),
    }


def test_hooks_come_with_the_scripts_that_they_run_and_without_what_they_write(tmp_path):
    def hook(command):
        return {"type": "command", "command": command}

    commands = [
        '"$CLAUDE_PROJECT_DIR"/.claude/bin/lint.sh',
        "cat .claude/settings.local.json ~/.claude/mine.sh",
    ]
    settings = {
        "hooks": {"Stop": [{"hooks": list(map(hook, commands))}]},
        "permissions": {"deny": [".claude/x.sh"]},
    }
    hooks = (".claude/bin/lint.sh", ".claude/bin/lib.py", ".claude/hooks/pre.py")
    others = (".claude/bin/notes.json", ".claude/hooks/logs/a.json", ".claude/hooks/.env", ".claude/x.sh")
    files = {**dict.fromkeys(hooks, "true"), **dict.fromkeys((*others, ".claude/mine.sh"), SECRET)}
    files |= {".claude/settings.local.json": SECRET, ".claude/hooks/local.json": "-> ../settings.local.json"}

    surface = surface_of(tmp_path, files | {".claude/settings.json": settings})

    assert components(surface) == dict.fromkeys(hooks, "hook") | {".claude/settings.json": "settings"}
    assert "surface/.claude/settings.json" not in harness.files(surface)


def test_other_agents_skills_are_in_the_surface_where_the_host_loads_them(tmp_path):
    wanted = {".claude/skills/a/SKILL.md": skill("a"), ".claude/skills/a/scripts/run": "true"}
    put(tmp_path, {**wanted, ".claude/skills/a/config.yaml": SECRET})
    assert surface_of(tmp_path, {}, "omp").files.keys() == wanted.keys()
    assert surface_of(tmp_path, {}, "pi").files == surface_of(tmp_path, {}, "codex").files == {}

    surface = surface_of(
        tmp_path, {".pi/settings.json": {"skills": ["../.claude/skills", "..", "../src"]}}, "pi"
    )

    assert components(surface) == dict.fromkeys(wanted) | {".pi/settings.json": "settings"}
    decided = filter(extent.decided_by(surface), [".claude/skills/old/SKILL.md", "src/a.md", "README.md"])
    assert list(decided) == [".claude/skills/old/SKILL.md"]


def test_a_file_with_two_names_is_held_once_so_that_an_edit_reaches_the_workspace(tmp_path):
    files = {".agents/skills/a/SKILL.md": skill("a"), ".claude/skills": "-> ../.agents/skills"}
    assert list(surface_of(tmp_path, files, "omp").files) == [".agents/skills/a/SKILL.md"]


WITH_SECRETS = {
    ".claude/settings.json": {
        "env": {"DATABASE": SECRET, "MAX_THINKING_TOKENS": "8000", "PIN": "1234"},
        "apiKeyHelper": f"echo {SECRET}",
        "hooks": {"Stop": [{"command": f"curl https://hooks.example/{SECRET}", "headers": {"X": SECRET}}]},
    },
    ".codex/config.toml": f'model = "m"\n[mcp_servers.db]\nargs = ["{SECRET}"]\n'
    f'[model_providers.own]\nbase_url = "{SECRET}"\n[shell_environment_policy]\nset = {{ A = "{SECRET}" }}\n',
    ".pi/settings.json": {"packages": [f"https://ann:{SECRET}@git.example/kit"], "rsi": {"verifier": "make"}},
    ".omp/config.yml": f"skillful: true\nsearxng:\n  token: {SECRET}\n",
}


def test_a_surface_has_the_settings_without_their_secrets(tmp_path):
    put(tmp_path, WITH_SECRETS)
    texts = {
        path: file.text
        for host in rsi_hosts.HOSTS
        for path, file in surface_of(tmp_path, {}, host).files.items()
    }
    assert json.loads(texts[".claude/settings.json"]) == {
        "env": {"MAX_THINKING_TOKENS": "8000"},
        "hooks": {"Stop": [{"command": "curl https://hooks.example/[masked]"}]},
    }
    assert tomllib.loads(texts[".codex/config.toml"]) == {"model": "m"}
    assert json.loads(texts[".pi/settings.json"]) == {"packages": ["https://git.example/kit"]}
    assert texts[".omp/config.yml"] == "skillful: true\n"
    (note,) = host_files.find(rsi_hosts.get("claude").loading, tmp_path, "", surface_of(tmp_path, {})).notes
    assert note.endswith("variables of .claude/settings.json, which may be secret: DATABASE, PIN")


def test_a_snapshot_has_no_hosts_secrets_in_any_project_of_the_repository(tmp_path):
    files = {f"{top}{path}": text for top in ("", "app/") for path, text in WITH_SECRETS.items()}
    kept = {"web/.claude/settings.json": '{ "model": "m" }', "tests/fixtures/.mcp.json": "{}"}
    gone = dict.fromkeys(
        (".pi/mcp.json", "app/.claude/settings.local.json", "bad/.claude/settings.json"), SECRET
    )
    gone |= {"web/.omp/mcp.json": "-> ../../servers.json", "servers.json": SECRET}
    put(tmp_path, files | kept | gone)

    left = host_settings.scrub(tmp_path, [*files, *kept, *gone], rsi_hosts.layouts())

    assert left == {*files, *kept}
    assert [path for path in left if SECRET in (tmp_path / path).read_text()] == []
    assert {path: (tmp_path / path).read_text() for path in kept} == kept


def test_a_tracked_list_of_servers_stays_in_a_snapshot_with_only_its_logins_masked(tmp_path):
    def servers(secret):
        local = {"args": ["-y", "db-server", "--password", secret("a")], "env": {"DB_PASS": secret("b")}}
        remote = {"url": f"https://a.example/?{secret('c')}", "headers": {"Authorization": "Bearer ${TOKEN}"}}
        return json.dumps({"mcpServers": {"local": local, "remote": remote}}, indent=3)

    put(tmp_path, {"app/.mcp.json": servers(lambda name: f"{SECRET}-of-{name}")})

    assert host_settings.scrub(tmp_path, ["app/.mcp.json"], rsi_hosts.layouts()) == {"app/.mcp.json"}
    assert (tmp_path / "app/.mcp.json").read_text() == servers(lambda _: "[masked]")


@pytest.mark.parametrize(
    ("host", "path", "plain", "logins"),
    [
        (
            "claude",
            ".claude/agents/a.md",
            "\ufeff---\r\nname: a\r\n{}description: Helps.\r\n---\r\nWork.\r\n",
            f"mcpServers:\r\n- db:\r\n\r\n    env:\r\n      A: {SECRET}\r\n"
            f"hooks:\r\n  Stop:\r\n    - url: https://hooks.example/{SECRET}\r\n",
        ),
        (
            "codex",
            ".codex/agents/a.toml",
            'name = "a"\ndescription = "Helps."\ndeveloper_instructions = "Work."\n{}',
            f'[mcp_servers.db.env]\nA = "{SECRET}"\n',
        ),
    ],
)
def test_a_subagents_logins_stay_behind_and_its_file_is_then_never_written(
    tmp_path, host, path, plain, logins
):
    before = surface_of(tmp_path, {path: plain.format("")}, host)
    assert before.files[path].data == plain.format("").encode()
    edit = delta.Replace(path, "Work.", "Work hard.")
    earlier = before.changes_to(delta.apply(before, [edit]))
    surface = surface_of(tmp_path, {path: plain.format(logins), "app/README": ""}, host)
    above = host_files.find(
        rsi_hosts.get(host).loading, tmp_path, "app", surface_of(tmp_path, {}, host, "app")
    )
    above.write(tmp_path / "sent")
    host_settings.scrub(tmp_path, [path], rsi_hosts.layouts())

    for text in (
        surface.files[path].text,
        *((top / path).read_text() for top in (tmp_path, tmp_path / "sent")),
    ):
        assert [word in text for word in (SECRET, "Helps.", "Work.")] == [False, True, True]
    with pytest.raises(Invalid, match="may be secret"):
        validate(surface, delta.apply(surface, [edit]), Settings(), "", ["subagent"])
    with pytest.raises(Conflict, match="may be secret"):
        rebase.redo(earlier, surface, lambda now, _base, _other: now + b"merged")


def test_neither_rsis_own_settings_nor_the_form_of_the_file_makes_a_difference(tmp_path):
    def sha(text):
        return surface_of(
            tmp_path, {"AGENTS.md": "Rule.", **({".pi/settings.json": text} if text else {})}, "pi"
        ).sha

    assert sha(None) == sha('{"rsi": {"verifier": "make"}}') != sha('{"a": 1, "b": 2}')
    assert sha('{"a": 1, "b": 2}') == sha('\ufeff{\r\n"b": 2, "rsi": {}, "a": 1}') != sha('{"a": 1, "b": 3}')
