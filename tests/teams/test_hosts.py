"""Workers that have different hosts."""

import pytest

from tests.support.hosts import ClaudeUser, CodexUser
from tests.support.scripts import running_commands
from tests.support.users import eventually, statuses


def test_a_step_waits_for_a_worker_with_its_host_and_uses_that_workers_login(
    shared, provider, claude_path, codex_path, tmp_path
):
    claude = ClaudeUser(shared, provider, tmp_path / "claude", claude_path)
    codex = CodexUser(shared, provider, tmp_path / "codex", codex_path)
    logins = {
        name: value for user in (claude, codex) for name, value in user.env.items() if name not in shared.env
    }
    logins |= {"CLAUDE_CONFIG_DIR": str(claude.agent), "CODEX_HOME": str(codex.agent)}
    provider.script, billed = running_commands("touch done"), provider.usd
    runs = []
    for user in (claude, codex):
        user.env = shared.env | {"HOME": str(tmp_path)}
        user.settings(verifier="test -e done")
        runs.append(user.json("probe", "--detach", "--force", "Finish."))

    def status(run):
        return shared.admin.get(f"/runs/{run['run']}")

    for run in runs:
        eventually(lambda run=run: f"no worker with {run['host']}" in (status(run)["waiting"] or ""))

    worker = shared.worker("newer", 2, "probe,edit", PATH=f"{claude_path}:{codex_path}", **logins)
    try:
        eventually(lambda: all(status(run)["state"] == "done" for run in runs))
    finally:
        worker.kill(whole=True)

    ended = [status(run) for run in runs]
    assert {run["host"]: statuses(run) for run in ended} == {
        host: {"ref0": "passed"} for host in ("claude", "codex")
    }
    assert sum(run["usd"] for run in ended) == pytest.approx(provider.usd - billed, abs=1e-5)
