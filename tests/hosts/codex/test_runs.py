"""Codex in the sandbox and behind the gateway."""

import pytest

from rsi_cli.demo import TASK
from rsi_cli.demo.messages import Reply
from rsi_hosts.scripting import Run
from tests.hosts.codex.scenes import provide
from tests.support.scripts import mission
from tests.support.users import statuses

pytestmark = pytest.mark.linux


def test_a_key_in_a_header_stays_in_the_gateway_and_an_editor_reads_but_cannot_write(codex_user, model):
    user = codex_user
    user.settings(maxParallel=1)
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
        assert 0 < request.max_tokens <= 128_000
