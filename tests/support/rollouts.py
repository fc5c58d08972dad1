"""Codex's session files, written directly in the format of its older versions."""

import json
import secrets
from datetime import UTC, datetime, timedelta


class Rollout:
    """A session in the making. Each method adds lines and returns the session; `save` writes them all."""

    def __init__(self, agent, cwd, version="0.104.0", started=None, **header):
        self.agent, self.cwd, self.now = agent, cwd, started or datetime.now(UTC)
        self.id, self.entries, self._total = self._new_id(), [], {}
        self.path = agent / f"sessions/{self.now:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{self.id}.jsonl"
        fields = {"id": self.id, "timestamp": self._stamp(), "cwd": str(cwd), "cli_version": version}
        self.entry("session_meta", **fields | {"source": "cli"} | header)

    def entry(self, kind, **payload):
        self.now += timedelta(milliseconds=1)
        self.entries.append({"timestamp": self._stamp(), "type": kind, "payload": payload})
        return self

    def event(self, kind, **fields):
        return self.entry("event_msg", type=kind, **fields)

    def item(self, kind, **fields):
        return self.entry("response_item", type=kind, **fields)

    def injects(self, text):
        return self.item("message", role="user", content=[{"type": "input_text", "text": text}])

    def user(self, text):
        self.now += timedelta(seconds=5)
        self.event("task_started", turn_id=self._new_id())
        return self.injects(text).event("user_message", message=text)

    def says(self, text):
        self.event("agent_message", message=text)
        self.item("message", role="assistant", content=[{"type": "output_text", "text": text}])
        return self.tokens().event("task_complete")

    def tokens(self):
        """Each reply uses 100 tokens of input, of which 40 are cached, and 10 of output. Codex says so twice."""
        last = {"input_tokens": 100, "cached_input_tokens": 40, "output_tokens": 10}
        self._total = {name: self._total.get(name, 0) + amount for name, amount in last.items()}
        info = {"total_token_usage": self._total, "last_token_usage": last}
        return self.event("token_count", info=info).event("token_count", info=info)

    def call(self, tool, given, output):
        call_id = f"call_{secrets.token_hex(4)}"
        if isinstance(given, str):
            self.item("custom_tool_call", name=tool, input=given, call_id=call_id)
            return self.tokens().item("custom_tool_call_output", call_id=call_id, output=output)
        self.item("function_call", name=tool, arguments=json.dumps(given), call_id=call_id)
        return self.tokens().item("function_call_output", call_id=call_id, output=output)

    def bash(self, command, output="", code=0, **options):
        return self.call(
            "exec_command", {"cmd": command, **options}, printed(output, f"exited with code {code}")
        )

    def script(self, source, output, state="completed"):
        texts = [f"Script {state}\nWall time 0.1 seconds\nOutput:\n", output]
        return self.call("exec", source, [{"type": "input_text", "text": text} for text in texts])

    def fork(self, **header):
        """A later session that starts with a copy of this one, in which every line has a new time."""
        self.now += timedelta(seconds=5)
        fork = Rollout(self.agent, self.cwd, started=self.now, forked_from_id=self.id, **header)
        for entry in self.entries:
            fork.entry(entry["type"], **entry["payload"])
        fork._total = self._total
        return fork

    def save(self):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text("".join(f"{json.dumps(entry)}\n" for entry in self.entries))
        return self.path

    def _new_id(self):
        time = f"{int(self.now.timestamp() * 1000):012x}"
        return f"{time[:8]}-{time[8:]}-7000-8000-{secrets.token_hex(6)}"

    def _stamp(self):
        return self.now.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def printed(output, state):
    return f"Chunk ID: 1a2b3c\nWall time: 0.5000 seconds\nProcess {state}\nOutput:\n{output}"
