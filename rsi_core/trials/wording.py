"""What is said about a trial or a score, the same in the terminal, in Markdown and at the gate."""

from math import copysign

from rsi_core.settings.requirement import Requirement
from rsi_core.text import advice, count, dollars, one_line
from rsi_core.trials import costs, power, requirements
from rsi_core.trials.requirements import MARGIN, PHRASES
from rsi_core.trials.views import Models, ScoreView, SideModel, SplitView, TrialSummary, TrialView

SCOPE = "The verdict is about this suite: other work may fare differently."
NOTHING_PASSED = f"No rollout passed. {advice.CHECK_SUITE}"
# A smaller figure would be printed with an exponent.
_SMALLEST = 0.0001


def points(difference: float) -> str:
    """Rounding never moves a figure to zero, where it would seem to contradict a verdict."""
    value = copysign(max(100 * abs(difference), _SMALLEST), difference) if difference else 0
    return f"{value:+.0f}" if abs(value) >= 1 else f"{value:+.1g}" if value else "0"


def finding(trial: TrialSummary) -> str:
    low, high = map(points, trial["interval"])
    interval = f"{trial['confidence']:.0%} interval {low} to {high}"
    return (
        f"{points(trial['difference'])} points in pass rate ({interval}) over {count(trial['pairs'], 'pair')}"
    )


def met(trial: TrialSummary) -> set[Requirement]:
    return requirements.met(trial["verdict"], trial["cost_verdict"], trial["no_worse"])


def proved(trial: TrialSummary) -> set[Requirement]:
    """What others can rely on. Whoever submits a trial chooses its margin, and only `better` needs none."""
    found = met(trial)
    return found if trial["margin"] <= MARGIN or "better" in found else set()


def upshot(trial: TrialSummary) -> str | None:
    """The verdict on passes, unless it is `inconclusive` and the trial has shown a saving or what it was asked to."""
    if trial["verdict"] == "inconclusive":
        for each in ("cheaper", trial["require"]):
            if each in met(trial):
                return PHRASES[each]
    return trial["verdict"]


def cost(trial: TrialSummary) -> str:
    if trial["cost_ratio"] is None:
        if trial["cost_unit"] == "usd":
            return f"Cost: {trial['cost_verdict'] or 'no verdict yet'}. Only the candidate cost money."
        return "Cost: not measured."
    unit = "tokens" if trial["cost_unit"] == "tokens" else "dollars"
    if ends := trial["cost_interval"]:
        interval = f"{trial['confidence']:.0%} interval {points(ends[0] - 1)}% to {points(ends[1] - 1)}%"
    elif trial["pairs"] < costs.FEWEST_PAIRS:
        interval = f"a verdict and an interval take {2 * costs.FEWEST_PAIRS} rollouts"
    elif trial["pairs"] < costs.EARLIEST_STOP:
        interval = "too few rollouts for an interval"
    else:
        interval = "these pairs set no upper bound"
    verdict = trial["cost_verdict"] or "no verdict yet"
    caveat = (
        " A far dearer rollout that is rarer than 1 in 10 may not have shown yet."
        if verdict == "cheaper"
        else ""
    )
    return f"Cost: {verdict}, {points(trial['cost_ratio'] - 1)}% in {unit} ({interval}).{caveat}"


def loss(trial: TrialSummary) -> str:
    margin = f"{100 * trial['margin']:g}-point loss in pass rate"
    if not trial["verdict"]:
        return f"The trial tests for a {margin}."
    return (
        f"No worse: a {margin} is ruled out."
        if trial["no_worse"]
        else f"The trial has not ruled out a {margin}."
    )


def hopes(trial: TrialSummary) -> dict[Requirement, int]:
    """For a trial that has ended without its answer, what so many more rollouts like these would show.

    The nearest benefit comes first, and a mere "no worse" last.
    """
    found = {
        each: more
        for each, more in trial["more_rollouts"].items()
        if more and is_undecided(trial) and trial["require"] in (None, each)
    }
    return dict(sorted(found.items(), key=lambda hope: (hope[0] == "no-worse", hope[1])))


def is_worth_continuing(trial: TrialSummary) -> bool:
    """A trial without a requirement is after a benefit, and one is enough."""
    if trial["require"]:
        return bool(hopes(trial))
    return "cheaper" not in met(trial) and bool(hopes(trial).keys() - {"no-worse"})


def outlook(trial: TrialView) -> str:
    if not is_undecided(trial):
        return ""
    why = "It stopped early, as its remaining rollouts could not settle it. " if trial["out_of_reach"] else ""
    if shown := [f"about {more} more would show it {PHRASES[each]}" for each, more in hopes(trial).items()]:
        return f"{why}If further rollouts go like these, {'; '.join(shown)}."
    aim = PHRASES[trial["require"] or "better"]
    return f"{why}If further rollouts go like these, no trial is long enough to show it {aim}."


def is_undecided(trial: TrialSummary) -> bool:
    if trial["require"] == "cheaper":
        refuted = trial["verdict"] == "worse" or trial["cost_verdict"] == "dearer"
        return bool(trial["verdict"]) and not refuted and "cheaper" not in met(trial)
    return trial["verdict"] == "inconclusive" and trial["require"] not in met(trial)


def aim(require: Requirement | None, margin: float, max_rollouts: int) -> str:
    """What a trial says before it starts."""
    if require is None or require == "better":
        return reach(max_rollouts)
    fewest = (
        f" A verdict on cost takes at least {2 * costs.FEWEST_PAIRS} rollouts."
        if require == "cheaper"
        else ""
    )
    return (
        f"The trial goes on until it shows the candidate {PHRASES[require]}, with a "
        f"{100 * margin:g}-point margin, for at most {max_rollouts} rollouts. Between equal harnesses, ruling out "
        f"a loss of 10 points often takes 300.{fewest}"
    )


def tampering(trial: TrialSummary) -> str:
    found, rollouts = trial["tampering"], count(trial["pairs"], "rollout")
    if not (found["baseline"] or found["candidate"]):
        return "Neither side tampered with a check."
    return (
        f"The candidate tampered with its check in {found['candidate']} of {rollouts}, and the baseline in "
        f"{found['baseline']}: {one_line(', '.join(found['files']), 200)}. The checks ran without those changes."
    )


def reach(max_rollouts: int) -> str:
    """What the budget can detect."""
    pairs, fewest = max_rollouts // 2, power.fewest_pairs()
    if pairs < fewest:
        return f"{count(pairs, 'pair')} can give no verdict: that takes at least {2 * fewest} rollouts."
    if (gain := power.detectable(pairs)) is None:
        return f"{pairs} pairs show only a change that turns nearly every failure into a pass."
    return (
        f"{pairs} pairs detect a gain of {100 * gain:.0f} points from a pass rate of 50%, "
        f"{power.POWER:.0%} of the time. A smaller one will mostly read as inconclusive."
    )


def wear(earlier_trials: int) -> str:
    if not earlier_trials:
        return "This is the suite's first trial."
    return (
        f"This suite has already judged {count(earlier_trials, 'trial')}. "
        "Up to one in twenty changes that do nothing reads as better, so renew it now and then."
    )


def split(found: SplitView) -> str:
    training, held_out = count(len(found["training"]), "task"), len(found["held_out"])
    said = f"The split, with seed {found['seed']}, has {training} for training and {held_out:,} held out."
    return f"{said} {uses(found)}" if held_out else said


def uses(found: SplitView) -> str:
    if (times := found["uses"]) < 2:
        return f"The held-out tasks have {'been used once' if times else 'not been used yet'}."
    return (
        f"The held-out tasks have been used {times:,} times, and each use wears them: "
        "a change that is chosen by their results may fit only them. Add new tasks now and then."
    )


def of_tasks(trial: TrialView) -> str:
    """What a verdict rests on, and how often those tasks have judged before."""
    left_out = trial["trained_on"]
    sentences = (
        left_out and f"The trial leaves out {count(left_out, 'task')} that a search has trained on.",
        trial["covers"] and trial["covers"]["sentence"],
        SCOPE,
        split(found) if (found := trial["split"]) else wear(trial["earlier_trials"]),
    )
    return " ".join(str(each) for each in sentences if each)


def _named(side: SideModel | ScoreView) -> str:
    return f"{side['model']} (thinking: {side['thinking']})" if side["thinking"] else side["model"]


def models(sides: Models) -> str:
    candidate, baseline = _named(sides["candidate"]), _named(sides["baseline"])
    return f"The candidate is {candidate}, and the baseline is {baseline}, on the same harness."


def same_model(name: str) -> str:
    return f"Both sides would use {name}, so there is nothing to compare. {advice.TWO_MODELS}"


def score(found: ScoreView) -> str:
    tasks, rate, ends = found["tasks"], found["pass_rate"], found["interval"]
    done = sum(task["rollouts"] for task in tasks)
    if rate is None or ends is None:
        return f"No score yet, after {done} of {count(len(tasks) * found['repeats'], 'rollout')}."
    interval = f"{found['confidence']:.0%} interval {ends[0]:.0%} to {ends[1]:.0%}"
    return f"Pass rate: {rate:.0%} ({interval}) over {count(done, 'rollout')} of {count(len(tasks), 'task')}."


def score_remarks(found: ScoreView) -> list[str]:
    remarks = [f"The model is {_named(found)}, and the harness {found['harness'][:12]}."]
    usd, tokens = found["usd_per_task"], found["tokens_per_task"]
    if usd is None or tokens is None:
        return remarks
    remarks.append(f"A task costs {dollars(usd)} and {tokens:,.0f} tokens on average.")
    remarks += score_caveats(found)
    remarks += [split(found["split"])] if found["split"] else []
    remarks += [found["covers"]["sentence"]] if found["covers"] else []
    return [*remarks, "The interval is about these tasks: other work may fare differently."]


def score_caveats(found: ScoreView) -> list[str]:
    """What went wrong in a finished score."""
    remarks, tasks = [], found["tasks"]
    if unknown := [task["id"] for task in tasks if not task["rollouts"]]:
        remarks.append(
            f"Every try of {one_line(', '.join(unknown), 200)} errored. "
            "The pass rate leaves that out, and the interval allows for any result."
        )
    if tampered := sum(task["tampered"] for task in tasks):
        remarks.append(
            f"The agent tampered with its check in {count(tampered, 'rollout')}. "
            "The checks ran without those changes."
        )
    if not found["pass_rate"]:
        remarks.append(NOTHING_PASSED)
    return remarks
