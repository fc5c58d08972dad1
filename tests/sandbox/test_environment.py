"""A suite that passes in the user's terminal passes in the sandbox."""

import pytest

from tests.sandbox.scenes import put

pytestmark = pytest.mark.linux

READLINE = """
const { PassThrough } = require("stream");
const input = new PassThrough();
const lines = require("readline").createInterface({ input, output: new PassThrough(), terminal: true });
input.write("ac\\x1b[Db");
setImmediate(() => process.exit(lines.line === "abc" ? 0 : 1));
"""
SERVER = """
import socket
with socket.create_server((socket.gethostbyname(socket.gethostname()), 0)) as server:
    socket.create_connection(("localhost", server.getsockname()[1])).close()
"""
SUITE = {
    "readline": "node readline.js",
    "not_ci": 'test -z "$CI$NO_COLOR"',
    "options": 'test "$NODE_ENV $NODE_OPTIONS" = "test --no-warnings" && python3 -c "import helper"',
    "shell": '"$SHELL" -c true',
    "locale": "test $(printf é | wc -m) = 1",
    "git": 'cd "$(mktemp -d)" && git init -q && git commit -qm one --allow-empty && git rev-parse -q --verify trunk',
    "home": 'test -w "$(getent passwd "$(id -u)" | cut -d: -f6)" && id -gn',
    "temporary": 'rm "$(mktemp -p /tmp)" "$(mktemp -p /var/tmp)" "$(mktemp -p /dev/shm)"',
    "localhost": "python3 server.py",
    "terminal": "python3 -c 'import os; os.openpty()' && tput cup 0 0",
    "signals": "! sh -c 'kill -INT $$' && ! sh -c 'kill -HUP $$'",
}


def test_a_suite_passes_as_it_does_outside_and_doctor_keeps_the_log(user):
    user.write("readline.js", READLINE)
    user.write("server.py", SERVER)
    user.write("lib/helper.py", "")
    lines = [f"({test}) >/dev/null && echo {name} ok" for name, test in SUITE.items()]
    user.write("suite.sh", "\n".join([*lines, ': "${SHOP_MODE:?}"', ""]))
    user.commit()
    put(user.home / ".gitconfig", "[init]\ndefaultBranch = trunk\n[http]\nextraHeader = the-users-own\n")
    user.settings(verifier="grep -c the-users-own ~/.gitconfig; sh suite.sh")
    shell = {"NODE_ENV": "test", "NODE_OPTIONS": "--no-warnings", "PYTHONPATH": str(user.project / "lib")}

    checks = user.json("doctor", "--no-call", SHOP_MODE="test", **shell)["checks"]

    [detail] = [check["detail"] for check in checks if check["name"] == "verifier"]
    assert "It names SHOP_MODE, which probes do not get" in detail
    [command] = [part for part in detail.split("`") if part.startswith("rsi show")]
    log = user.run(*command.split()[1:]).out.splitlines()
    assert log[0] == "0"
    assert [line.removesuffix(" ok") for line in log if line.endswith(" ok")] == list(SUITE)
