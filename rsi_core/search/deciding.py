"""One decision of the search: from the results of the last batch to the next batch, or to the end."""

from collections.abc import Iterable, Sequence
from itertools import islice

from rsi_core.search import asking, budget, racing
from rsi_core.search.history import History, Wanted
from rsi_core.search.state import (
    Aim,
    Applies,
    Edit,
    End,
    Fate,
    Left,
    Outcome,
    Proposal,
    Request,
    Rollout,
    Seen,
    State,
)
from rsi_core.trials.power import fewest_pairs

# In rollouts: what a race needs before it is worth beginning, and what is set aside to prune each kept edit.
_TO_RACE: dict[Aim, int] = {"passes": 6, "cost": 24}
_TO_PRUNE = 6
# The survey's rollouts for each race that could begin, and how many it has before any price is known.
_SURVEY, _FIRST_SURVEY = 3, 4


def decide(
    state: State, outcomes: Iterable[Outcome], proposals: Iterable[Proposal], left: Left, applies: Applies
) -> State:
    """Give the results of the state's whole batch, in any order, and leave out what was lost.

    Every harness that the new state names is one that `applies` has allowed.
    """
    state = _told(state, outcomes, proposals, applies)
    funds = budget.funds(state, left)
    if not state.pruning:
        state, history, wanted = _judged(state, applies)
        if following := _searching(state, history, wanted, funds):
            return following
        state = _called_off(state, history)
    state, wanted = _pruned(state, applies)
    if rollouts := _fitting(wanted, funds.affordable() - _for_trial(state, funds)):
        return _with_batch(state, rollouts)
    size = min(left.rollouts, max(funds.affordable(), 2 * fewest_pairs())) // 2 * 2
    end = End(kept=state.kept, require="cheaper" if _aims_at_cost(state) else "better", trial_rollouts=size)
    return state.model_copy(update={"end": end})


def _told(
    state: State, outcomes: Iterable[Outcome], proposals: Iterable[Proposal], applies: Applies
) -> State:
    ended, answers = {each.rollout: each for each in outcomes}, {each.edit: each for each in proposals}
    edits = list(state.edits)
    for request in state.requests:
        proposal = answers.get(request.edit, Proposal(edit=request.edit, valid=False))
        fate: Fate = "racing"
        if not (proposal.valid and applies((*request.base, request.edit))):
            fate = "invalid"
        elif any(_repeats(request, proposal, each) for each in edits):
            fate = "repeat"
        edits.append(Edit(request=request, proposal=proposal, fate=fate))
    seen = (Seen(rollout=each, outcome=ended[each.id]) for each in state.rollouts if each.id in ended)
    known = {
        "round": state.round + 1,
        "rollouts": (),
        "requests": (),
        "seen": (*state.seen, *seen),
        "lost": (*state.lost, *(each for each in state.rollouts if each.id not in ended)),
        "edits": tuple(edits),
    }
    return state.model_copy(update=known)


def _repeats(request: Request, proposal: Proposal, earlier: Edit) -> bool:
    """An edit that lost may have met the wrong tasks or bad luck, so it races again if it answers other rollouts."""
    if not proposal.fingerprint or proposal.fingerprint != earlier.proposal.fingerprint:
        return False
    if earlier.fate == "no_gain":
        return set(request.shown) <= set(earlier.request.shown)
    return earlier.fate in ("racing", "kept", "harmful")


def _judged(state: State, applies: Applies) -> tuple[State, History, list[list[Wanted]]]:
    """End the races that are decided, and say what the others need. A winner joins the base of all of them."""
    history, wanted = History(state), []
    for edit in sorted(_racing(state), key=lambda each: each.proposal.size):
        found = racing.race(edit, history) if applies(history.including(edit)) else "conflict"
        if isinstance(found, list):
            wanted.append(found)
            continue
        state = _with_fate(state, edit, found, history)
        if found == "kept":
            return _judged(state, applies)
    return state, history, wanted


def _searching(
    state: State, history: History, wanted: list[list[Wanted]], funds: budget.Funds
) -> State | None:
    """The next batch: the races under way, new edits for the free places, and a survey to find work for the rest."""
    total = state.spent + funds.affordable()
    to_prune = _TO_PRUNE * len(state.kept) if len(state.kept) > 1 else 0
    reserve = _for_trial(state, funds) + to_prune
    rollouts = _fitting(wanted, funds.affordable() - reserve)
    free = min(
        budget.races(total, len(state.tasks)) - len(wanted), budget.most_edits(total) - len(state.edits)
    )

    def places(aim: Aim, taken: int = 0) -> int:
        """How many more races the budget could see through."""
        kept_back = max(reserve, budget.for_cost_trial(total) + to_prune) if aim == "cost" else reserve
        fit = (
            more
            for more in range(1, free - taken + 1)
            if funds.affordable(taken + more) - kept_back >= _TO_RACE[aim] * (len(wanted) + taken + more)
        )
        return max(fit, default=0)

    def ask(aim: Aim, *, insist: bool) -> list[Request]:
        # Under a cap in dollars, one call first shows what an editor costs.
        most = places(aim) if state.edits or funds.left.usd is None else min(1, places(aim))
        return list(islice(asking.requests(history, state.edits, aim, insist=insist), most))

    survey = asking.survey(history, state.edits)
    requests = ask("passes", insist=not survey)
    if not requests and state.may_save and asking.nearly_all_pass(history):
        requests = ask("cost", insist=True)
        if requests or (wanted and _aims_at_cost(state)):
            survey = []
    room = funds.affordable(len(requests)) - reserve - len(rollouts)
    if open_places := places("passes", len(requests)):
        rollouts += survey[: max(0, min(room, _SURVEY * open_places if state.seen else _FIRST_SURVEY))]
    return _with_batch(state, rollouts, requests) if rollouts or requests else None


def _called_off(state: State, history: History) -> State:
    """End the races for which no budget is left. If nothing was kept, the closing trial may as well try a leader."""
    for edit in sorted(_racing(state), key=lambda each: -racing.lead(each, history)):
        is_worth_trying = not state.kept and racing.lead(edit, history) > 0
        state = _with_fate(state, edit, "kept" if is_worth_trying else "undecided", history)
    return state.model_copy(update={"pruning": True})


def _pruned(state: State, applies: Applies) -> tuple[State, list[list[Wanted]]]:
    """Cut one edit at a time, the largest first, since two that do the same each look useless beside the other."""
    history, wanted = History(state), []
    # The closing trial is the test of a single edit.
    kept = [state.edit(each) for each in state.kept] if len(state.kept) > 1 else []
    for edit in sorted(kept, key=lambda each: (-each.proposal.size, -each.id)):
        if edit.proposal.size < 0 or not applies(history.excluding(edit)):
            continue
        found = racing.recheck(edit, history)
        if found == "pruned":
            return _pruned(_with_fate(state, edit, "pruned", history), applies)
        if isinstance(found, list):
            wanted.append(found)
    return state, wanted


def _racing(state: State) -> list[Edit]:
    return [each for each in state.edits if each.fate == "racing"]


def _aims_at_cost(state: State) -> bool:
    return any(each.request.aim == "cost" and each.fate in ("racing", "kept") for each in state.edits)


def _for_trial(state: State, funds: budget.Funds) -> int:
    total = state.spent + funds.affordable()
    return budget.for_cost_trial(total) if _aims_at_cost(state) else budget.for_trial(total)


def _fitting(wanted: Sequence[Sequence[Wanted]], room: int) -> list[Wanted]:
    """Each race gets all that it needs next, or waits."""
    rollouts: list[Wanted] = []
    for own in wanted:
        if len(rollouts) + len(own) <= room:
            rollouts += own
    return rollouts


def _with_fate(state: State, edit: Edit, fate: Fate, history: History) -> State:
    ended = edit.model_copy(update={"fate": fate, "score": racing.score(edit, history)})
    return state.model_copy(
        update={"edits": tuple(ended if each.id == edit.id else each for each in state.edits)}
    )


def _with_batch(state: State, wanted: Sequence[Wanted], requests: Sequence[Request] = ()) -> State:
    rollouts = tuple(Rollout(id=number, **each._asdict()) for number, each in enumerate(wanted, state.spent))
    batch = {"rollouts": rollouts, "requests": tuple(requests), "spent": state.spent + len(rollouts)}
    return state.model_copy(update=batch)
