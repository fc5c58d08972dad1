"""Codex in the sandbox and behind the gateway."""

import os
import shutil

import pytest

from rsi_cli.demo import TASK
from rsi_cli.demo.messages import Reply
from rsi_hosts.scripting import Run
from tests.hosts.codex.scenes import configure, provide
from tests.loading.scenes import skill
from tests.reflection.scenes import edits_file
from tests.support.scripts import mission
from tests.support.users import statuses

pytestmark = pytest.mark.linux


def test_a_key_in_a_header_stays_in_the_gateway_and_an_editor_reads_but_cannot_write(codex_user, model):
    user = codex_user
    user.settings(maxParallel=1, thinking="off")
    # Nothing on PATH leads to the program or its helpers.
    (link := user.folder / "link").symlink_to(program := shutil.which("codex", path=user.env["PATH"]))
    path = user.env["PATH"].replace(f"{os.path.dirname(program)}:", "")
    user.env |= {"PI_RSI_CODEX_BIN": str(link), "PATH": path}
    headers = {"x-api-key": "CODEX_PROVIDER_KEY"}
    provide(user, env_key=None, env_http_headers=headers, query_params={"api-version": "2025 a"})
    looking = "env; cat ../agent/config.toml; head -1 project/PRICES.md; touch new project/new; ls . project"

    def script(request):
        if not mission(request):
            return Reply("Done.")
        # The refusal ends the run, once one editor has looked around.
        refusal = Reply(status=401, error=f"The key {model.key} is revoked.")
        return refusal if request.turns else Reply(calls=[request.call(Run(looking))])

    model.script = script

    run = user.json("start", "--k", 1, TASK, code=1)

    assert statuses(run) == {"ref0": "failed"}
    assert "The key [masked] is revoked" in run["reason"]["message"]
    assert run["usd"] == pytest.approx(model.usd, abs=1e-6)
    seen = next(turn.result for call in model.calls for turn in call.request.turns)
    assert all(text in seen for text in ("PATH=", "base_url", (user.project / "PRICES.md").read_text()[:10]))
    assert (seen.count("Read-only file system"), "new" in seen.split(), model.key in seen) == (
        2,
        False,
        False,
    )
    for request in (call.request for call in model.calls):
        assert (request.query, request.headers.get("authorization")) == ("api-version=2025+a", None)
        # The model cannot turn its reasoning off.
        assert request.body["reasoning"]["effort"] == "low"
        assert 0 < request.max_tokens <= 128_000


def test_a_rule_joins_the_file_that_only_the_users_own_settings_name_and_is_refused_beyond_the_cut(
    codex_user,
):
    user = codex_user
    user.git("mv", "AGENTS.md", "CLAUDE.md")
    user.commit()
    size = (user.project / "CLAUDE.md").stat().st_size
    configure(user, project_doc_fallback_filenames=["CLAUDE.md"], project_doc_max_bytes=size)
    user.json("reflect", "--edits", edits_file(user, {".agents/skills/prices/SKILL.md": skill("prices")}))
    assert "failed for CLAUDE.md: codex cuts it off" in user.error("adopt", "--yes", code=3)

    configure(user, project_doc_max_bytes=None)

    assert user.json("adopt", "--yes")["files"] == [".agents/skills/prices/SKILL.md", "CLAUDE.md"]
