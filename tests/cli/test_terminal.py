"""What a person at a terminal sees, and what their keys do."""

import signal

from rsi_cli.demo.server import Call, Reply
from tests.cli.terminal import COLOUR, Terminal, on_terminal
from tests.support.users import RSI

# Each would act on a terminal: set its title, clear it, and reverse the text that follows.
ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b2J\u202e"
SPELLED_OUT = r"\x1b]0;title\x07\x1b[2J\x9b2J\u202e"


def test_the_gate_shows_a_coloured_diff_and_asks_and_no_color_takes_the_colour_away(user):
    before = user.tree()
    with Terminal(user, "start", "--fake", "tidy up", program=RSI) as terminal:
        terminal.expect(r"Adopt this change\? \[y/N\]")
        assert "\x1b[32m+Fake rule 1" in terminal.text
        terminal.type("\n")
        assert terminal.finish() == 0
    assert terminal.text.splitlines()[-1].startswith("next: rsi adopt")
    assert user.tree() == before

    assert COLOUR.search(on_terminal(user, "watch"))
    assert not COLOUR.search(on_terminal(user, "watch", NO_COLOR="1"))
    with Terminal(user, "adopt", NO_COLOR="1") as terminal:
        terminal.expect("Adopt this change")
        terminal.type("y\n")
        assert terminal.finish() == 0
    assert "\n+Fake rule 1" in terminal.text
    assert not COLOUR.search(terminal.text)
    assert "Fake rule 1" in (user.project / "AGENTS.md").read_text()


def test_progress_is_live_and_ctrl_c_leaves_a_watch_but_stops_a_run(user):
    user.settings(verifier=None)
    live_line = r"reference: probe:ref0 \| \d+:\d\d of [\d.]+ min \| \$0\.00 of \$1\.50"
    with Terminal(user, "probe", "--fake", "--max-usd=1.5", "wait", PI_RSI_FAKE_SECONDS="600") as probe:
        probe.expect(live_line)
        with Terminal(user, "watch") as watch:
            watch.expect(live_line)
            watch.process.send_signal(signal.SIGINT)
            assert watch.finish() == 0
        assert user.json("status")["state"] == "running"

        probe.process.send_signal(signal.SIGINT)
        assert probe.finish() == 1
    run = user.json("status")
    assert run["outcome"] == "aborted"
    assert probe.text.splitlines()[-1] == f"next: rsi resume {run['run']}"
    # The cursor, which the live line hides, is back.
    assert probe.text.rindex("\x1b[?25h") > probe.text.rindex("\x1b[?25l")


def test_escapes_in_a_task_or_from_an_agent_are_spelled_out(user):
    write = Call("write", {"path": "said.txt", "content": ESCAPES})
    user.model.script = lambda request: Reply(f"said {ESCAPES}", [] if request.turns else [write])
    user.settings(verifier="touch said.txt; cat said.txt; false")

    screens = [on_terminal(user, "probe", f"[bold]task[/nothing] {ESCAPES}")]
    number = user.json("status")["run"]
    screens += [on_terminal(user, *words) for words in ([], ["runs"], ["status"], ["watch"])]
    assert all(f"[bold]task[/nothing] {SPELLED_OUT}" in screen for screen in screens)
    screens += [on_terminal(user, "show", number, f"ref0{kind}") for kind in ("", ".transcript", ".work")]
    for screen in screens:
        assert r"\x9b2J\u202e" in screen
        assert not any(live in screen for live in ("\x1b]", "\x07", "\x1b[2J", "\x9b", "\u202e"))
