"""A trial's result, in the terminal and as Markdown for a pull request."""

from rsi_cli.output import say
from rsi_cli.render.table import show_section
from rsi_core.text import count, dollars
from rsi_core.text.markdown import escaped, table
from rsi_core.trials import changes, wording
from rsi_core.trials.views import Arms, TrialView
from rsi_core.wire.views import RunView

_CHANGES = ("harness file", "in the candidate")
_MEANS = ("per rollout", "baseline", "candidate", "change")
_TASKS = ("task", "pairs", "baseline passed", "candidate passed", "errored pairs")
_ERRORED = ("errored pair", "task", "repeat", "error")


def _headline(trial: TrialView) -> str:
    return f"{trial['verdict'] or 'no verdict yet'}: {wording.finding(trial)}"


def _means(trial: TrialView) -> list[tuple[str, ...]]:
    def change(arms: Arms) -> str:
        return f"{arms['candidate'] / arms['baseline'] - 1:+.0%}" if arms["baseline"] else "-"

    rate, usd, tokens, turns = trial["pass_rate"], trial["usd"], trial["tokens"], trial["turns"]
    points = f"{wording.points(trial['difference'])} points"
    return [
        ("passed", f"{rate['baseline']:.0%}", f"{rate['candidate']:.0%}", points),
        ("dollars", dollars(usd["baseline"]), dollars(usd["candidate"]), change(usd)),
        ("tokens", f"{tokens['baseline']:,.0f}", f"{tokens['candidate']:,.0f}", change(tokens)),
        ("turns", f"{turns['baseline']:.1f}", f"{turns['candidate']:.1f}", change(turns)),
    ]


def _tasks(trial: TrialView) -> list[tuple[object, ...]]:
    return [(t["id"], t["pairs"], t["baseline"], t["candidate"], t["errored"]) for t in trial["tasks"]]


def _errored(trial: TrialView) -> list[tuple[object, ...]]:
    return [
        (each["pair"], each["task"], "counted" if each["repeated"] else "errored too", each["error"])
        for each in trial["errored"]
    ]


def _remarks(trial: TrialView) -> list[str]:
    remarks = [
        trial["pairs"] and wording.tampering(trial),
        f"{count(trial['rollouts'], 'rollout')} of at most {trial['max_rollouts']} count. The seed is {trial['seed']}.",
        trial["left_out"] and f"Left out, as the candidate was made from it: {', '.join(trial['left_out'])}.",
        trial["verdict"] in ("better", "worse")
        and "An early stop overstates the difference: go by the interval.",
        trial["verdict"] == "inconclusive" and wording.reach(trial["max_rollouts"]),
        trial["pairs"]
        and not any(trial["pass_rate"].values())
        and "No rollout passed. Run `rsi suite check`.",
        f"{wording.SCOPE} {wording.wear(trial['earlier_trials'])}",
    ]
    return [str(remark) for remark in remarks if remark]


def show(trial: TrialView) -> None:
    if trial["label"]:
        say(f"\nTrial {trial['label']}")
    show_section(changes.rows(trial["changes"]), _CHANGES)
    show_section(_tasks(trial), _TASKS)
    show_section(_errored(trial), _ERRORED)
    show_section(_means(trial), _MEANS)
    say()
    colour = {"better": "green", "worse": "red"}.get(trial["verdict"] or "")
    say(_headline(trial), colour, bold=True)
    say("\n".join(_remarks(trial)))


def markdown(run: RunView) -> str:
    trial, fake = run["trial"], " (fake agent)" if run["fake"] else ""
    blocks = [f"### Harness trial{fake}: {(trial and trial['verdict']) or 'no verdict'}"]
    blocks += [escaped(run["reason"]["message"])] if run["reason"] else []
    if trial:
        blocks += [f"{wording.finding(trial)}, in run {run['run']}.", table(_MEANS, _means(trial))]
        blocks += [table(_CHANGES, changes.rows(trial["changes"]))] if trial["changes"] else []
        blocks.append(
            f"<details><summary>Each task</summary>\n\n{table(_TASKS, _tasks(trial))}\n\n</details>"
        )
        blocks += [table(_ERRORED, _errored(trial))] if trial["errored"] else []
        blocks.append(" ".join(map(escaped, _remarks(trial))))
    return "\n\n".join(blocks)
