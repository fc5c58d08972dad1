"""`rsi init` on a worker that has no sandbox, as at this tier."""

from tests.cli.scenes import begin
from tests.cli.terminal import Terminal


def test_without_a_sandbox_a_command_from_the_docs_runs_only_once_the_user_agrees(user, tmp_path):
    mark = tmp_path / "ran"
    begin(user, {"README.md": "Run `sh test.sh`.", "test.sh": f"touch {mark}"})

    report = user.json("init", "--yes")
    assert (report["settings"]["verifier"], report["tried"], mark.exists()) == (None, [], False)
    assert "There is no sandbox" in report["notes"][0]

    with Terminal(user, "init", "--no-extension") as terminal:
        terminal.expect("the verifier `sh test.sh` could reach")
        assert not mark.exists()
        terminal.type("y\n\n\n")
        assert terminal.finish() == 0, terminal.text
    assert mark.exists()
    assert user.json("init")["settings"]["verifier"] == "sh test.sh"
