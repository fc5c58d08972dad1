"""Scripts for the model server, and what tests ask of the requests that it saw."""

from rsi_cli.demo.messages import Call, Reply
from rsi_cli.demo.script import respond
from rsi_hosts.scripting import Run


def mission(request):
    """`propose INV`, `compose` and so on, or None for the solver."""
    first = request.prompt.partition("\n")[0]
    return first.removeprefix("rsi mission: ") if first.startswith("rsi mission: ") else None


def requests(model, kind=None):
    return [call.request for call in model.calls if mission(call.request) == kind]


def doing(*uses):
    """A solver that does each in turn on any host, and then ends. A `Call` is made as it is."""

    def script(request):
        if mission(request):
            return respond(request)
        if (done := len(request.turns)) >= len(uses):
            return Reply("Done.")
        use = uses[done]
        return Reply(calls=[use if isinstance(use, Call) else request.call(use)])

    return script


def running_commands(*commands):
    return doing(*map(Run, commands))


def results(model):
    """What the solver's tools returned, as its last request shows it."""
    return [turn.result for turn in requests(model)[-1].turns]


def never_stopping(**reply):
    return lambda request: Reply(calls=[Call("ls", {"path": "."})], **reply)


def answering(**replies):
    """The demo's script, but with these replies to the missions that begin with their names."""

    def script(request):
        reply = replies.get((mission(request) or "solver").split()[0])
        return respond(request) if reply is None else reply

    return script
