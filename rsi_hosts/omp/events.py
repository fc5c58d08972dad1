"""How omp's events differ from pi's."""

import re
from typing import Any

from rsi_core.trajectory import BYTES_PER_TOKEN, Usage
from rsi_hosts.pi.events import PiEvents
from rsi_hosts.pi_family import tools

# omp adds this to each command's output. Identical errors are grouped only without it.
_WALL_TIME = re.compile(r"\n*^Wall time: [\d.]+ seconds$", re.M)


class OmpEvents(PiEvents):
    def read(self, event: dict[str, Any]) -> Usage | None:
        match event:
            case {"type": "auto_compaction_end", "result": {"tokensBefore": int(read), "summary": str(text)}}:
                # omp does not say what this call used.
                return tools.usage({"input": read, "output": len(text) // BYTES_PER_TOKEN}, estimated=True)
            case {"type": "tool_execution_end", "toolCallId": key, "result": {"details": {"usage": spent}}}:
                is_task = self.trajectory.running[key].call.tool == "task"
                super().read(event)
                # This is the sum over the task's subagents, each of which is also listed.
                return tools.usage(spent) if is_task and spent else None
            case {"type": "agent_end", "isTerminal": True}:
                self.trajectory.settled = True
        return super().read(event)

    def output(self, result: dict[str, Any]) -> str:
        return _WALL_TIME.sub("", super().output(result))


EVENTS = OmpEvents
