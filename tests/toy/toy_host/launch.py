from pathlib import Path

from rsi_hosts import protocol
from rsi_hosts.protocol import Invocation, Launch
from toy_host.install import INSTALL


class Launcher(protocol.Launcher):
    def __init__(self, worker):
        self._python, self._script = worker.python, INSTALL.locate(worker.shell)

    def agent(self, invocation, box, endpoint):
        argv = [*self._python, self._script, invocation.model.partition("/")[2]]
        argv += [invocation.system_prompt] if invocation.system_prompt else []
        env = {"TOY_URL": endpoint.url, "TOY_KEY": endpoint.token}
        return Launch(argv, env, stdin=invocation.prompt.encode(), reads=[Path(self._script)])

    def load_check(self, box, endpoint, model, *, extensions):
        return self.agent(Invocation(model.name, "Say OK.", []), box, endpoint)
