"""What the tests of starting Claude Code share."""

from rsi_cli.demo.messages import Reply
from rsi_core.errors import Invalid
from rsi_core.metering.calls import ANTHROPIC, ModelCall
from rsi_core.settings.schema import TOOLS
from rsi_hosts.claude.events import EVENTS
from rsi_hosts.claude.launch import Launcher
from rsi_hosts.claude.loading import LOADING
from rsi_hosts.claude.login import Login
from rsi_hosts.protocol import Endpoint, Invocation
from tests.support import direct


class Bench(direct.Bench):
    """With the project's choice of a model, and the run's level of thinking."""

    def __init__(self, user, level=None):
        super().__init__(user)
        self._cwd, self._level = user.cwd, level

    def choice(self):
        return LOADING.model_choice(self._cwd.joinpath)

    def thinking(self, model):
        return self._level


def model_of(user, wanted=None):
    return Login(Bench(user)).model(wanted)


def start(user, prompt="Work.", *, tools=TOOLS, system_prompt=None, level=None):
    """Like `direct.start`, but every request has to pass the gateway's check."""
    bench, script = Bench(user, level), user.model.script
    model = Login(bench).model(None)

    def checked(request):
        try:
            ModelCall(ANTHROPIC, request.raw, model.id, model.max_tokens)
        except Invalid as refusal:
            return Reply(status=400, error=str(refusal))
        return script(request)

    user.model.script = checked
    invocation = Invocation(model.name, prompt, tools, system_prompt)
    launch = Launcher(bench).agent(invocation, bench, Endpoint(user.model.url, user.model.key))
    output = bench.launch(launch, user.cwd)
    user.model.script = script
    return direct.Started(output, EVENTS.parse(output.text.encode()))


def hook(event, **fields):
    return {"hooks": {event: [{"hooks": [{"type": "command", **fields}]}]}}


def subagent(name, description="Counts.", more=""):
    return f"---\nname: {name}\ndescription: {description}\n{more}---\n\nORDERS\n"
