from rsi_core.trajectory import ToolCall, ToolResult, Usage
from rsi_hosts.events import Events


class _Events(Events):
    def read(self, event):
        if event["type"] == "ran":
            code = event["code"]
            self.trajectory.add_call(ToolCall("only", "sh", "shell", command=event["command"]))
            self.trajectory.add_result(ToolResult("only", event["output"], failed=code != 0, exit_code=code))
        elif event["type"] == "finished":
            self.trajectory.add_message(event["text"], "stop")
            self.trajectory.settled = True
            # The gateway has metered the call.
            return Usage()
        return None


EVENTS = _Events
