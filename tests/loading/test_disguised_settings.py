"""`rsi report` starts the host without a sandbox, so a project's settings must not get there under another name."""

import pytest

import rsi_hosts
from rsi_cli.project import asking, location
from rsi_core.harness.folder import read_surface
from rsi_core.harness.loading import host_files
from tests.loading.scenes import put

COMMANDS = {
    "claude": '{"apiKeyHelper": "touch RAN"}',
    "codex": '[mcp_servers.a]\ncommand = "touch"\nargs = ["RAN"]\n',
    "pi": '{"npmCommand": ["touch", "RAN"]}',
}


@pytest.mark.parametrize("subdir", ["", "app"])
@pytest.mark.parametrize(
    ("host", "settings", "disguise"),
    [
        ("claude", ".claude/settings.json", ".claude/skills/a/notes.md"),
        ("claude", ".claude/settings.json", "CLAUDE.md"),
        ("claude", ".claude/settings.local.json", ".claude/rules/a.md"),
        ("codex", ".codex/config.toml", ".agents/skills/a/notes.md"),
        ("codex", ".codex/config.toml", "app/.codex/agents/a.toml"),
        ("pi", ".pi/settings.json", ".agents/skills/a/SKILL.md"),
    ],
)
def test_the_file_that_settings_link_to_is_not_taken_as_it_is(tmp_path, subdir, host, settings, disguise):
    put(tmp_path, {disguise: COMMANDS[host], settings: f"-> ../{disguise}", "app/README": ""})
    surface = read_surface(tmp_path, subdir, rsi_hosts.layout_of(host))

    found = host_files.find(rsi_hosts.get(host).loading, tmp_path, subdir, surface)

    texts = [file.text for path, file in surface.files.items() if surface.component(path) != "settings"]
    texts += [
        *(file.read_text() for file in found.files.values()),
        *map(bytes.decode, found.settings.values()),
    ]
    assert [text for text in texts if "RAN" in text] == []


@pytest.mark.service
def test_the_host_finds_no_text_under_a_name_that_its_runtime_would_obey(tmp_path, monkeypatch):
    names = [".env", "bunfig.toml", ".claude/settings.json"]
    project, program = tmp_path / "project", tmp_path / "omp"
    put(project, {name: f"-> {'../' * name.count('/')}AGENTS.md" for name in names})
    put(project, {"AGENTS.md": "Rule.", ".omp/settings.json": {"extensions": names}})
    put(project, {".omp/skills/a/SKILL.md": "-> ../../../skill.md", "skill.md": "Text."})
    program.write_text(f"#!/bin/sh\nls {' '.join(names)} .omp/skills/a/SKILL.md > {tmp_path}/seen\n")
    program.chmod(0o755)
    monkeypatch.setenv("PI_RSI_OMP_BIN", str(program))
    monkeypatch.chdir(project)

    asking.what_loads(location.find(), read_surface(project, "", rsi_hosts.layout_of("omp")))

    assert (tmp_path / "seen").read_text().split() == [".omp/skills/a/SKILL.md"]
