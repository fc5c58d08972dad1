"""Session files in Claude Code's format, for what its headless mode cannot be made to write."""

import json
import re
import uuid
from datetime import UTC, datetime, timedelta


class ClaudeSession:
    """Each method adds lines and returns the session."""

    host, _now = "claude", datetime.now(UTC)

    def __init__(self, home, cwd, version="2.1.358"):
        self.home, self.cwd, self.version, self.id, self.lines = home, cwd, version, str(uuid.uuid4()), []
        self.path = home / ".claude/projects" / re.sub(r"[^a-zA-Z0-9]", "-", str(cwd)) / f"{self.id}.jsonl"

    def line(self, kind, **fields):
        ClaudeSession._now = max(datetime.now(UTC), ClaudeSession._now + timedelta(milliseconds=1))
        stamp = self._now.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        self.lines.append({"type": kind, "uuid": str(uuid.uuid4()), "timestamp": stamp, **fields})
        return self

    def user(self, content, **fields):
        return self.line("user", message={"role": "user", "content": content}, **fields)

    def says(self, content):
        blocks = [{"type": "text", "text": content} if isinstance(content, str) else content]
        usage = {"input_tokens": 100, "output_tokens": 10}
        return self.line("assistant", message={"id": uuid.uuid4().hex, "content": blocks, "usage": usage})

    def call(self, tool, arguments, output="", error=False, beside=()):
        key = uuid.uuid4().hex
        self.says({"type": "tool_use", "id": key, "name": tool, "input": arguments})
        return self.user(
            [{"type": "tool_result", "tool_use_id": key, "content": output, "is_error": error}, *beside]
        )

    def bash(self, command, output=""):
        return self.call("Bash", {"command": command}, output)

    def fails(self, command, output="", code=1):
        return self.call("Bash", {"command": command}, f"Exit code {code}\n{output}", error=True)

    def fork(self, since=0):
        """As in an interactive fork, nothing tells the copy from the original."""
        fork = ClaudeSession(self.home, self.cwd)
        fork.lines = self.lines[since:]
        return fork

    def save(self, **common):
        common = {"cwd": str(self.cwd), "sessionId": self.id, "version": self.version, **common}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text("".join(json.dumps(line | common) + "\n" for line in self.lines))
        return self.path
