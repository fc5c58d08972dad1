"""Which tasks to survey, and which failures or waste to ask an editor about."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from rsi_core.search.history import History, Wanted
from rsi_core.search.state import Aim, Edit, Request, Seen

_SHOWN, _OF_ONE_TASK, _CONTRASTS, _TRIED = 3, 2, 2, 12
# After so many edits for a task, other tasks are surveyed before it gets another.
_PATIENCE = 3
# A cause that outlasts so many edits is probably several, so its tasks are then shown one at a time.
_LUMPED = 4
# How often the survey rolls out one task with one harness, and how many of its rollouts may be lost.
_LOOKS, _MOST_LOST = 2, 2
# "Nearly everything passes" means this share of at least so many tasks.
_NEARLY_ALL, _ENOUGH_TASKS = 0.9, 20


def nearly_all_pass(history: History) -> bool:
    latest = [own[-1].outcome.passed for own in history.past.values() if own]
    possible = sum(history.lost_on[task] < _MOST_LOST for task in history.tasks)
    return len(latest) >= max(1, min(_ENOUGH_TASKS, possible)) and sum(latest) >= _NEARLY_ALL * len(latest)


def survey(history: History, edits: Sequence[Edit]) -> list[Wanted]:
    """The most useful first: failures that have yet to recur, tasks never tried, and then the longest unseen."""
    attempts, busy = _attempts(history, edits, "passes"), _busy(history, edits)

    def order(task: int) -> tuple[int, int]:
        if not (past := history.past[task]):
            return 1, 0
        if not past[-1].outcome.passed and _mostly_fail(past):
            return (0, attempts[task]) if attempts[task] < _PATIENCE else (2, attempts[task])
        return 3, past[-1].rollout.id

    tasks = [
        task
        for task in history.tasks
        if len(history.present(task)) < _LOOKS and history.lost_on[task] < _MOST_LOST and task not in busy
    ]
    return [Wanted(history.kept, task) for task in sorted(tasks, key=order)]


def requests(history: History, edits: Sequence[Edit], aim: Aim, *, insist: bool) -> Iterator[Request]:
    """The most promising first, each about tasks of its own. `insist` is for when a survey can find nothing better."""
    attempts, busy = _attempts(history, edits, aim), _busy(history, edits)
    causes = _failures(history, every=insist and not history.kept) if aim == "passes" else _waste(history)
    asked = Counter(each.request.cause for each in edits if each.request.aim == aim)
    racing = Counter(each.request.cause for each in edits if each.fate == "racing")

    def recurs(cause: str, task: int) -> bool:
        is_shared = len(causes[cause]) > 1 and asked[cause] < _LUMPED
        return is_shared or sum(not each.outcome.passed for each in history.past[task]) > 1

    def promise(lead: tuple[str, int]) -> tuple[float, ...]:
        cause, task = lead
        return -racing[cause], len(causes[cause]) / (1 + asked[cause]), -attempts[task]

    leads = [
        (cause, task)
        for cause, tasks in causes.items()
        for task in tasks
        if insist or (recurs(cause, task) and attempts[task] < _PATIENCE)
    ]
    number = len(edits)
    while leads := [each for each in leads if each[1] not in busy]:
        cause, task = max(leads, key=promise)
        busy.add(task)
        shown = causes[cause][task][-_OF_ONE_TASK:]
        if asked[cause] < _LUMPED:
            others = sorted((each for each in causes[cause] if each not in busy), key=attempts.__getitem__)
            shown += [causes[cause][each][-1] for each in others[: _SHOWN - len(shown)]]
        number += 1
        yield Request(
            edit=number,
            base=history.kept,
            aim=aim,
            cause=cause,
            shown=tuple(each.rollout.id for each in shown),
            contrast=_contrast(history, shown, aim),
            tried=_tried(history, edits, cause, task),
        )
        busy.update(each.rollout.task for each in shown)
        racing[cause] += 1


def _failures(history: History, *, every: bool) -> dict[str, dict[int, list[Seen]]]:
    """By cause and task, the present harness's failures: every one, or those on tasks that mostly fail."""
    causes: defaultdict[str, dict[int, list[Seen]]] = defaultdict(dict)
    for task in history.tasks:
        present = history.present(task)
        if every or (_mostly_fail(present) and _mostly_fail(history.past[task])):
            for each in present:
                if not each.outcome.passed:
                    causes[each.outcome.cause].setdefault(task, []).append(each)
    return causes


def _waste(history: History) -> dict[str, dict[int, list[Seen]]]:
    """By cause and task, the present harness's latest passing rollouts, the costliest first."""
    latest = [own[-1] for task in history.tasks if (own := history.present(task))]
    causes: defaultdict[str, dict[int, list[Seen]]] = defaultdict(dict)
    for each in sorted(latest, key=lambda each: -(each.outcome.cost or 0)):
        if each.outcome.passed and each.outcome.cost:
            causes[each.outcome.cause][each.rollout.task] = [each]
    return causes


def _mostly_fail(seen: Sequence[Seen]) -> bool:
    return 3 * sum(each.outcome.passed for each in seen) < len(seen)


def _attempts(history: History, edits: Sequence[Edit], aim: Aim) -> Counter[int]:
    """For each task, how many edits were asked for in vain with it as the first that was shown."""
    return Counter(
        history.targets(each)[0] for each in edits if each.request.aim == aim and each.fate != "kept"
    )


def _busy(history: History, edits: Sequence[Edit]) -> set[int]:
    return {task for each in edits if each.fate == "racing" for task in history.targets(each)}


def _contrast(history: History, shown: Sequence[Seen], aim: Aim) -> tuple[int, ...]:
    """For failures, passes of the same tasks and then the newest. For waste, the cheapest."""
    tasks = {each.rollout.task for each in shown}
    ids = {each.rollout.id for each in shown}
    passed = [
        each
        for own in history.past.values()
        for each in own
        if each.outcome.passed and each.rollout.id not in ids
    ]
    if aim == "cost":
        passed = sorted(
            (each for each in passed if each.outcome.cost), key=lambda each: each.outcome.cost or 0
        )
    else:
        passed.sort(key=lambda each: (each.rollout.task not in tasks, -each.rollout.id))
    return tuple(each.rollout.id for each in passed[:_CONTRASTS])


def _tried(history: History, edits: Sequence[Edit], cause: str, task: int) -> tuple[int, ...]:
    made = [each for each in edits if each.proposal.valid and each.fate != "repeat"]
    made.sort(key=lambda each: (task not in history.targets(each), each.request.cause != cause, -each.id))
    return tuple(each.id for each in made[:_TRIED])
