"""The hosts as a user starts them, outside rsi."""

import json
import subprocess
from contextlib import contextmanager

from tests.support.recording import command_line, host_of


def printing(user, *arguments, **env):
    return user.run(program=command_line(user, "--print", *arguments), **env)


@contextmanager
def conversation(user):
    """The host in RPC mode, where it shows and asks all that it would on a terminal. It ends as its input does."""
    child = user.spawn(program=command_line(user, "--mode", "rpc"), stdin=subprocess.PIPE, stderr=None)
    yield Conversation(child, "agent_end" if host_of(user) == "omp" else "agent_settled")
    assert user.finish(child).code == 0


def _kind(message):
    return message.get("method") or message.get("command") or message["type"]


class Conversation:
    def __init__(self, child, last_event):
        self._child, self._last_event, self._unread = child, last_event, []

    def send(self, kind, **fields):
        print(json.dumps({"type": kind, **fields}), file=self._child.stdin, flush=True)

    def next(self, *kinds):
        """The first event, request to the user, or response to a command, of one of these kinds."""
        while not (found := [each for each in self._unread if _kind(each) in kinds]):
            line = self._child.stdout.readline()
            assert line, f"the host ended before {kinds}"
            self._unread.append(json.loads(line))
        self._unread.remove(found[0])
        return found[0]

    def prompt(self, text):
        self.send("prompt", message=text)
        self.next(self._last_event)

    def told(self):
        return self.next("notify")["message"]

    def command(self, line):
        self.send("prompt", message=line)
        return self.told()

    def answer(self, question, value):
        self.send("extension_ui_response", id=question["id"], value=value)
