"""The skill that `rsi init` offers, which lets an agent run rsi."""

import json

from tests.hosts.test_choice import Laptop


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
