"""What a command loads before it does anything."""

import subprocess
import sys


def test_rsi_start_loads_no_guard():
    code = "import sys, rsi_cli.commands.start; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "rsi_core.runs.steps" in loaded.split()
    assert "rsi_core.harness.guards" not in loaded.split()
