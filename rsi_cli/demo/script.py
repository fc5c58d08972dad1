"""The demo's stand-in for a model. It keeps no state: each reply follows from the request alone."""

from rsi_cli.demo import editors, solver
from rsi_cli.demo.messages import Reply, Request

MISSIONS = {
    "rsi mission: propose INV": editors.propose_skill,
    "rsi mission: propose DOM": editors.propose_convention,
    "rsi mission: compose": editors.compose,
    "rsi mission: evolve": editors.propose_convention,
    "rsi mission: evolve COST": editors.propose_convention,
    "rsi mission: select": editors.select,
    "rsi mission: reflect": editors.reflect,
}


def respond(request: Request) -> Reply:
    first_line = request.prompt.partition("\n")[0].strip()
    if first_line in MISSIONS:
        return Reply(MISSIONS[first_line](request.prompt))
    if first_line == "Task:":
        return solver.respond(request)
    return Reply("I am a script, not a model, and I have no answer to this.")
