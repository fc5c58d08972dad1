from rsi_core.harness import delta, diffs
from toy_kind import JotStep, Jotted


def jot(job):
    step = job.step.expect(JotStep)
    after = delta.apply(job.base, [delta.Append(job.base.rules, step.rule)])
    job.save(f"{step.label}.changes", diffs.CHANGES.dump_json(job.base.changes_to(after)))
    return Jotted(words=len(step.rule.split()))
