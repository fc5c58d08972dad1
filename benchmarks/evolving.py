"""The product's search and closing trial, on a simulated agent and editor."""

from typing import NamedTuple

from benchmarks.habits import Line, Simulation, Trace
from rsi_core.runs.benefit import of_search
from rsi_core.search.deciding import decide
from rsi_core.search.state import End, Left, Outcome, Proposal, State
from rsi_core.trials.requirements import MARGIN
from rsi_core.trials.schedule import task_at
from rsi_core.trials.standing import Standing


class Found(NamedTuple):
    lines: list[Line]
    # Whether the closing trial proved a gain.
    claims: bool
    state: State


def evolve(simulation: Simulation, seed: int) -> Found:
    """No two edits have the same words, so the search cannot recognise one that repeats another."""
    state = State(tasks=tuple(range(len(simulation.training))), seed=seed)
    lines: dict[int, Line] = {}
    traces: dict[int, Trace] = {}
    while state.end is None:
        outcomes = []
        for each in state.rollouts:
            trace = simulation.roll_out([lines[edit] for edit in each.edits], simulation.training[each.task])
            traces[each.id] = trace
            outcomes.append(Outcome(rollout=each.id, passed=trace.passed, cost=trace.cost, cause=trace.cause))
        for request in state.requests:
            lines[request.edit] = simulation.edit([traces[each] for each in request.shown])
        proposals = [Proposal(edit=each.edit, size=1) for each in state.requests]
        left = Left(rollouts=simulation.world.rollouts - simulation.rollouts)
        state = decide(state, outcomes, proposals, left, lambda edits: True)
    kept = [lines[each] for each in state.end.kept]
    return Found(kept, bool(kept) and _is_proved(simulation, kept, state.end, seed), state)


def _is_proved(simulation: Simulation, lines: list[Line], end: End, seed: int) -> bool:
    standing, tasks = Standing(), simulation.held_out
    while 2 * standing.scored < end.trial_rollouts and not standing.settles(end.require):
        task = tasks[task_at(len(tasks), seed, standing.scored)]
        base, edited = simulation.roll_out([], task), simulation.roll_out(lines, task)
        standing = standing.after(edited.passed - base.passed, (base.cost, edited.cost), MARGIN)
    if 2 * standing.scored == end.trial_rollouts:
        standing = standing.at_planned_size()
    return of_search(standing, end.require) in ("better", "cheaper")
