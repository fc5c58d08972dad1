"""Session files: recorded by a real host with the scripted model, or written directly in its format."""

import json
import subprocess
import uuid
from datetime import UTC, datetime, timedelta

from rsi_cli.demo.messages import Reply
from rsi_hosts.scripting import Run

# A recurring error in the example project, the command that works, and the skill that is drafted from them.
WRONG, RIGHT = "python3 build_prices.py --print", "python3 scripts/build_prices.py --print"
ERROR = "python3: can't open file '{cwd}/build_prices.py': [Errno 2] No such file or directory"
_FLAGS = {
    "pi": ["--offline", "--approve", "--no-mcp"],
    "omp": ["--no-title", "--no-lsp"],
}


def host_of(user):
    return user.agent.parent.name.removeprefix(".")


def command_line(user, *flags):
    return [host_of(user), "--model", "local/model", *_FLAGS[host_of(user)], *map(str, flags)]


def taking(*steps):
    """A script that takes each step once. A step is a shell command, a Call, or a function of the request."""
    left = list(steps)

    def script(request):
        if not request.tools or not left:
            return Reply("Done.")
        step = left.pop(0)
        step = step(request) if callable(step) else step
        return Reply(calls=[request.call(Run(step)) if isinstance(step, str) else step])

    return script


def record(user, *steps, prompt="Print the price table.", flags=()):
    """Have the user's real host take `steps` in the project. Returns the session's file."""
    earlier, user.model.script = user.model.script, taking(*steps)
    try:
        done = subprocess.run(
            command_line(user, "--print", *flags),
            input=prompt.encode(),
            cwd=user.cwd,
            env=user.env,
            capture_output=True,
            check=False,
        )
    finally:
        user.model.script = earlier
    assert done.returncode == 0, done
    return max(user.agent.glob("sessions/*/*.jsonl"), key=lambda path: path.stat().st_mtime_ns)


def record_trouble(user, sessions=2):
    """Real sessions that each run WRONG and then RIGHT."""
    return [record(user, WRONG, RIGHT) for _ in range(sessions)]


def write_trouble(user, sessions=2, failures=1, successes=1):
    """The same without a host. Each session starts now, runs WRONG `failures` times, and then RIGHT."""
    paths = []
    for _ in range(sessions):
        session = Written(user.agent, user.cwd, host_of(user)).user("Print the price table.")
        for _ in range(failures):
            session.fails(WRONG, ERROR.format(cwd=user.cwd), code=2)
        for _ in range(successes):
            session.bash(RIGHT, "# Shipping prices")
        paths.append(session.says("Done.").save())
    return paths


class Written:
    """A session in the making. Each method adds entries and returns the session; `save` appends the new ones."""

    _latest = datetime.min.replace(tzinfo=UTC)

    def __init__(self, agent, cwd, host="pi", version=3, started=None, **header):
        # Times are kept to the millisecond, and two sessions in the same one would have no order.
        Written._latest = max(datetime.now(UTC), Written._latest + timedelta(milliseconds=1))
        self.agent, self.cwd, self.host, self.version = agent, cwd, host, version
        self.id, self.now, self.leaf = str(uuid.uuid4()), started or Written._latest, None
        folder = f"--{str(cwd).strip('/').replace('/', '-')}--"
        self.path = (
            agent
            / "sessions"
            / folder
            / f"{self.now:%Y-%m-%dT%H-%M-%S}-{self.now.microsecond // 1000:03}Z_{self.id}.jsonl"
        )
        header = {"type": "session", "id": self.id, "timestamp": self._stamp(), "cwd": str(cwd), **header}
        self.entries = [{"type": "title", "v": 1, "title": "", "pad": " " * 40}] if host == "omp" else []
        self.entries.append(header | ({"version": version} if version > 1 else {}))
        self._head, self._saved = len(self.entries), 0

    def entry(self, kind, **fields):
        self.now += timedelta(milliseconds=1)
        entry = {"type": kind, "timestamp": self._stamp(), **fields}
        if self.version > 1:
            entry |= {"id": uuid.uuid4().hex[:8], "parentId": self.leaf}
            self.leaf = entry["id"]
        self.entries.append(entry)
        return self

    def message(self, role, content, **fields):
        content = [{"type": "text", "text": content}] if isinstance(content, str) else content
        written = int(self.now.timestamp() * 1000)
        return self.entry(
            "message", message={"role": role, "content": content, "timestamp": written, **fields}
        )

    def user(self, text, **fields):
        return self.message("user", text, **fields)

    def says(self, text):
        return self.message("assistant", text, stopReason="stop")

    def call(self, tool, arguments, output="", error=False, seconds=0):
        # Local model servers number their calls afresh in each reply.
        block = {"type": "toolCall", "id": "call_0", "name": tool, "arguments": arguments}
        self.message("assistant", [block], stopReason="toolUse")
        self.now += timedelta(seconds=seconds)
        return self.message("toolResult", output, toolCallId="call_0", toolName=tool, isError=error)

    def bash(self, command, output="(no output)"):
        return self.call("bash", {"command": command}, output)

    def fails(self, command, output="(no output)", code=1, seconds=0):
        output += f"\n\nCommand exited with code {code}"
        return self.call("bash", {"command": command}, output, error=True, seconds=seconds)

    def fork(self, cwd=None):
        """A later session that starts with a copy of this one."""
        self.now += timedelta(seconds=1)
        parent = self.id if self.host == "omp" else str(self.path)
        named = {"parentSession" if self.version > 1 else "branchedFrom": parent}
        fork = Written(self.agent, cwd or self.cwd, self.host, self.version, self.now, **named)
        fork.entries += self.entries[self._head :]
        fork.leaf = self.leaf
        return fork

    def save(self):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with open(self.path, "a", encoding="utf-8") as file:
            for entry in self.entries[self._saved :]:
                file.write(json.dumps(entry, ensure_ascii=False, separators=(",", ":")) + "\n")
        self._saved = len(self.entries)
        return self.path

    def _stamp(self):
        return self.now.isoformat(timespec="milliseconds").replace("+00:00", "Z")
