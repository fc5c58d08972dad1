"""What speaks for a change, as the gate and a pull request say it."""

from sqlalchemy.orm import Session

from rsi_api.ledger.adoption import adoptions, benefits, proofs
from rsi_api.ledger.runs import steps, trials
from rsi_api.ledger.tables import Run, Trial
from rsi_core.runs.steps import AdoptionStep
from rsi_core.text import count
from rsi_core.trials import wording
from rsi_core.wire.views import Review


def added_to(review: Review, session: Session, run: Run, spec: AdoptionStep) -> Review:
    """Trials and the load check can come after the review, so they are looked up each time."""
    if spec.adoption:
        return {**review, "benefit": None}
    tried, evidence = trials.of_change(session, run, review["surfaces"]), list(review["evidence"])
    trial = trials.summary(session, tried[0]) if tried else None
    if trial:
        # The tasks of a pruning's trial are those that chose its cuts.
        where = "fresh rollouts" if run.traits.cuts else "held-out tasks"
        evidence.append(f"{wording.upshot(trial)} on {where} in run {trial['run']}: {wording.finding(trial)}")
        evidence += [wording.cost(trial), wording.loss(trial), wording.tampering(trial)]
        evidence += [trial["covers"]["sentence"]] if trial["covers"] else []
        evidence += [wording.split(trial["split"])] if trial["split"] else []
        evidence += map(_earlier, tried[1:])
        if tried[1:]:
            evidence.append(f"each of these {len(tried)} trials was a separate chance of a false verdict")
    elif spec.keep:
        evidence.append("not tried with the parts that you keep: the run's trial was of the leaner harness")
    else:
        evidence.append("not tried on held-out tasks")
    if loaded := proofs.load_check(session, run, spec, review["surfaces"][1]):
        seen = f", and sends {count(loaded.reached, 'new line')} of it to the model" if loaded.reached else ""
        evidence.append(f"{run.host} starts on the resulting harness{seen}")
        if loaded.without_extensions:
            evidence.append(f"that was without the project's extensions: {loaded.without_extensions}")
    blocked = adoptions.why_rejected(session, run, review["files"])
    blocked = blocked or proofs.lacking_trial(session, run, spec, review["surfaces"])
    results = steps.results(steps.of(session, run))
    benefit = benefits.of(session, run, results, spec.surface, review["surfaces"])
    if benefit and spec.keep:
        benefit = benefits.with_kept_parts(session, run, spec.surface, review["surfaces"])
    return {**review, "benefit": benefit, "evidence": evidence, "trial": trial, "blocked": blocked}


def _earlier(trial: Trial) -> str:
    cost = trials.on_cost(trial)
    on_cost = "" if cost == "inconclusive" else f" on passes, and {cost}"
    return f"an earlier trial, in run {trial.run.number}, was {trial.verdict}{on_cost}"
