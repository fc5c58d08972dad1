"""Completion, through the script that bash is given."""

import shlex
import sys
from pathlib import Path

PRESS_TAB = """
eval "$1"; shift
COMP_WORDS=(rsi "$@"); COMP_CWORD=$#
_rsi_completion {rsi}
printf '%s\\n' "${{COMPREPLY[@]}}"
""".format(rsi=shlex.quote(str(Path(sys.executable).with_name("rsi"))))


def test_tab_offers_commands_runs_labels_evidence_and_entries(user, tmp_path):
    script = user.run("completion", "bash").out

    def offered(line, **env):
        bash = ["bash", "-c", PRESS_TAB, "bash", script]
        done = user.finish(user.spawn(*line.split(" "), program=bash, **env))
        assert done.err == ""
        return sorted(done.out.split())

    assert offered("st") == ["start", "status", "stop", "storage"]
    assert offered("start --max") == ["--max-minutes", "--max-rollouts", "--max-usd"]
    assert offered("status ", RSI_HOME=str(tmp_path / "untouched")) == []
    assert not (tmp_path / "untouched/logs").exists()

    user.settings(verifier=None)
    number = user.json("start", "--fake", "--domain", "tabs", "tidy up")["run"]
    assert offered("status ") == offered("diff --run ") == [number]
    assert offered("diff ") == ["dom0", "final0", "inv0"]
    assert offered(f"adopt --run {number} ") == ["final0"]
    assert offered(f"show {number} inv0.mi") == ["inv0.mission"]

    entry = user.json("adopt", "--yes")["entry"]
    assert offered("revert ") == [entry]
    assert offered("library tab") == ["tabs"]
