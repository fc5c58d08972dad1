"""On a shared cluster only workers know models and prices, and the forecast still comes first."""

from tests.cli.terminal import Terminal
from tests.web.scenes import Reader, link


def test_a_member_without_any_model_is_asked_and_the_runs_page_says_the_same(shared, team, admin, provider):
    (admin.agent / "models.json").unlink()
    admin.env["RSI_TOKEN"] = token = shared.token(team.name, role="member")
    calls = len(provider.calls)

    with Terminal(admin, "start", "--model", "local/model", "--max-minutes", "5", "tidy up") as terminal:
        terminal.expect("Go on anyway")
        terminal.type("n\n")
        assert terminal.finish() == 1

    said = "about $4.53 and 20 minutes on local/model"
    run = admin.json("status")
    assert said in " ".join(terminal.text.split())
    assert run["next"] == f"rsi resume {run['run']} --max-usd 7 --max-minutes 30"
    assert len(provider.calls) == calls
    page = Reader(link(shared.client(token))).get(f"runs/{run['run']}")
    assert f"Forecast: {said}" in page.text
