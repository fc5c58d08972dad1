"""Records the files in recorded/ again, with the real hosts and the scripted model.

python -m tests.sessions.record [pi] [omp]
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

from rsi_cli import tools
from rsi_cli.demo.server import Call, ModelServer
from tests.support.omp import OmpUser
from tests.support.recording import RIGHT, WRONG, command_line, host_of, record, taking
from tests.support.users import User, eventually

RECORDED = Path(__file__).with_name("recorded")
BACK = """export default (pi) => pi.registerCommand("back", {handler: async (_, ctx) => {
  await ctx.navigateTree(ctx.sessionManager.getEntries().find((one) => one.message?.role === "user").id);
}});"""
OLD, NEW = "if grams < limit:", "if grams <= limit:"


def edit(user, stale):
    if host_of(user) == "pi":
        change = {"oldText": "if weight < limit:" if stale else OLD, "newText": NEW}
        return Call("edit", {"path": "shipping.py", "edits": [change]})

    def tagged(request):
        tag = "[shipping.py#0000]" if stale else request.turns[-1].result.partition("\n")[0]
        return Call("edit", {"input": f"{tag}\nPUT 12.=12:\n+        {NEW}"})

    return tagged


def converse(user, *commands, flags=()):
    """Each command is sent once the host is idle, with the steps that the model then takes."""
    options = {"cwd": user.cwd, "env": user.env, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        command_line(user, "--mode", "rpc", *flags), text=True, bufsize=1, **options
    ) as host:
        events = map(json.loads, host.stdout)
        for command, *steps in commands:
            user.model.script = taking(*steps)
            print(json.dumps(command), file=host.stdin)
            if steps == ["touch started; sleep 60"]:
                eventually((user.cwd / "started").exists)
                print('{"type":"abort"}', file=host.stdin)
            ending = "agent_end" if steps else "response"
            assert next(event for event in events if event["type"] == ending).get("success", True)
            time.sleep(1)
        host.communicate()


def say(text):
    return {"type": "prompt", "message": text}


def configure(user, values):
    path = user.agent / ("settings.json" if host_of(user) == "pi" else "config.yml")
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


def recurring(user):
    record(user, WRONG, RIGHT)
    record(user, WRONG, RIGHT)


def overlong(user):
    look = Call("read", {"path": "shipping.py"})
    record(user, *["ls"] * 8, edit(user, True), edit(user, True), look, edit(user, False))


def correction(user):
    record(user, "sed -i.old s/5.90/3.90/ PRICES.md", prompt="The table is wrong.")
    said = "No, never edit PRICES.md by hand. Run `python3 scripts/build_prices.py`."
    record(user, "python3 scripts/build_prices.py", prompt=said, flags=["--continue"])


def size(user):
    record(user, "seq 20000", "seq 30000")


def ordinary(user):
    work = ["grep -n discount shipping.py", "python3 check.py"] * 2
    work += [Call("read", {"path": "shipping.py"}), edit(user, False), "python3 scripts/build_prices.py"]
    abort = (say("Wait."), "touch started; sleep 60")
    converse(user, (say("Fix the bands."), *work, "python3 check.py"), abort)


def tree(user):
    """A branch, a compaction, and a fork of it all."""
    configure(user, {"compaction": {"keepRecentTokens": 1}})
    converse(
        user,
        (say("Print the price table."), WRONG),
        (say("/back"),),
        (say("Print the table of prices."), WRONG, RIGHT),
        (say("List the files."), "ls"),
        ({"type": "compact"},),
        flags=["--extension", user.write("back.js", BACK)],
    )
    record(user, "pwd", flags=["--fork", *user.agent.glob("sessions/*/*.jsonl")])


def subagent(user):
    # In the background, it would share the steps with its parent.
    configure(user, {"async": {"enabled": False}})
    task = {"context": "Prices.", "tasks": [{"name": "Table", "agent": "task", "task": "Print the table."}]}
    record(user, Call("task", task), WRONG, WRONG, RIGHT, Call("yield", {"data": "Printed."}))


def keep(user, target):
    """Without the host's own prompts, and with the scratch folder as /work."""
    shutil.rmtree(target, ignore_errors=True)
    for path in user.agent.glob("sessions/*/**/*.jsonl"):
        text = path.read_text().replace(str(user.folder), "/work").replace(user.folder.name, "work")
        entries = [json.loads(line, object_hook=_shortened) for line in text.split("\n") if line]
        copy = target.joinpath(*path.relative_to(user.agent).parts[2:])
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text("".join(json.dumps(entry, separators=(",", ":")) + "\n" for entry in entries))


def _shortened(fields):
    return {
        name: re.sub(r"(?:\d+\n){50,}", "…\n", value) if isinstance(value, str) else value
        for name, value in fields.items()
        if name not in ("sections", "toolsAdded", "systemPrompt")
    }


def main(hosts):
    for host in hosts:
        programs = [
            *(tools.host_bin("omp") if host == "omp" else ()),
            *tools.host_bin("pi"),
            "/usr/bin",
            "/bin",
        ]
        path = os.pathsep.join(map(str, programs))
        no_cluster = SimpleNamespace(env={"PATH": path, "LANG": "C.UTF-8"})
        for scene in (recurring, overlong, correction, size, ordinary, tree, *[subagent] * (host == "omp")):
            with tempfile.TemporaryDirectory() as name, ModelServer() as model:
                given = (no_cluster, model, Path(name).resolve())
                scene(user := User(*given) if host == "pi" else OmpUser(*given, path))
                keep(user, RECORDED / host / scene.__name__)


if __name__ == "__main__":
    main(sys.argv[1:] or ["pi", "omp"])
