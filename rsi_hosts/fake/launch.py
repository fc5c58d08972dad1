"""Starting the fake agent."""

from pathlib import Path

from rsi_hosts import protocol
from rsi_hosts.protocol import Box, Endpoint, Invocation, Launch, Model, Worker

_SCRIPT = Path(__file__).with_name("fake_agent.py")


class Launcher(protocol.Launcher):
    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def agent(self, invocation: Invocation, box: Box, endpoint: Endpoint | None) -> Launch:
        seconds = self._worker.shell.variables.get("PI_RSI_FAKE_SECONDS") or "0"
        argv = [*self._worker.python, str(_SCRIPT), str(self._worker.fake_scenario), seconds]
        return Launch(argv, stdin=invocation.prompt.encode(), reads=[_SCRIPT])

    def load_check(self, box: Box, endpoint: Endpoint, model: Model, *, extensions: bool) -> Launch:
        raise AssertionError("A load check starts the real host, even in a fake run.")
