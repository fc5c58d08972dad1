"""The skill that `rsi init` offers, which lets an agent run rsi."""

import json
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

from tests.hosts.scripts import SCRIPTS
from tests.support import direct
from tests.support.laptop import Laptop
from tests.support.scripts import requests, results, running_commands


def test_the_skill_needs_consent_is_renewed_and_never_replaces_the_users_own(tmp_path):
    laptop = Laptop(tmp_path)
    laptop.install("claude codex")
    laptop.write(".rsi/settings.json", {"host": "claude", "hosts": ["claude", "codex", "pi"]})
    ours, codexs = (tmp_path / f"{folder}/skills/rsi/SKILL.md" for folder in (".claude", ".codex"))

    def init(*flags, **env):
        laptop.env |= env
        return json.loads(laptop.run("init", "--no-try", "--json", *flags).stdout)

    assert (init("--yes")["skill"], ours.exists()) == (None, False)
    assert (init("--skill")["skill"], codexs.exists(), (tmp_path / ".pi").exists()) == (
        str(ours),
        True,
        False,
    )
    fresh = ours.read_text()
    assert "Only the user approves" in fresh
    ours.write_text(fresh.replace("rsi_cli", "older"))
    assert (init()["skill"], ours.read_text()) == (str(ours), fresh)

    ours.write_text("Mine.\n")
    assert "left alone" in init("--skill")["error"]["message"]
    assert ours.read_text() == "Mine.\n"
    assert (
        "lies in the project"
        in init("--skill", CLAUDE_CONFIG_DIR=str(laptop.cwd / ".claude"))["error"]["message"]
    )


def test_each_real_host_lists_the_skill_and_can_run_its_command_and_no_probe_gets_it(anyone):
    path = Path(anyone.json("init", "--no-try", "--skill")["skill"])
    [command] = re.findall(r"^    (\S.*)", path.read_text(), re.MULTILINE)
    anyone.model.script = running_commands(f"{command} --version")
    listed = re.compile(r"skills/rsi/SKILL\.md|\brsi: Runs rsi|\(file: \S*rsi/SKILL\.md")

    done = subprocess.run(
        SCRIPTS[anyone.host].command.split(),
        input=b"Use rsi.",
        cwd=anyone.cwd,
        env=anyone.env,
        capture_output=True,
        check=False,
    )

    assert done.returncode == 0, done
    assert listed.search(requests(anyone.model)[0].raw.decode())
    assert f"rsi {version('rsi')}" in results(anyone.model)[0]

    # omp is slow to start, and the contract test shows that its probes get nothing of the agent folder.
    if anyone.host != "omp":
        anyone.model.script = running_commands()
        direct.start(anyone)
        assert not (last := requests(anyone.model)[-1]).turns
        assert not listed.search(last.raw.decode())
