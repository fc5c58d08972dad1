"""Every kind of step, by name."""

from rsi_core.runs import steps
from rsi_core.runs.steps import Step, StepKind

# `rsi_worker.steps.BY_KIND` has their bodies, and `rsi_api.ledger.runs.effects` what they change in the ledger.
STEP_KINDS: dict[str, StepKind] = {
    "forecast": StepKind(Step, steps.Rated, None),
    "snapshot": StepKind(Step, steps.Pinned, "probe"),
    "probe": StepKind(Step, steps.Probed, "probe", work="probe", spender="solver"),
    "propose": StepKind(Step, steps.Edited, "edit", work="editor", spender="editor"),
    "compose": StepKind(Step, steps.Edited, "edit", work="editor", spender="editor"),
    "select": StepKind(Step, steps.Chosen, "edit", work="editor", spender="judge"),
    "suggest": StepKind(Step, steps.Suggested, "edit", hostless=True),
    "diagnose": StepKind(Step, steps.Diagnosed, "edit", work="editor", spender="editor"),
    "vet": StepKind(Step, steps.Vetted, "probe", hostless=True),
    "rewrite": StepKind(Step, steps.Rewritten, "edit", work="rewrite", spender="editor"),
    "arrange": StepKind(Step, steps.Arranged, "probe", hostless=True),
    "rollout": StepKind(Step, steps.Probed, "probe", work="probe", spender="trial"),
    "check": StepKind(Step, steps.Checked, "probe"),
    "tryout": StepKind(Step, steps.TriedOut, "probe", hostless=True),
    "review": StepKind(Step, steps.Reviewed, "adopt", hostless=True, aftermath=True, noted=False),
    "load": StepKind(Step, steps.Loaded, "probe", stub_model=True, aftermath=True, noted=False),
    "adopt": StepKind(Step, steps.Issued, "adopt", hostless=True, aftermath=True, noted=False),
    # The reconciler decides when to look at a remote again.
    "track": StepKind(
        Step, steps.Tracked, "adopt", hostless=True, aftermath=True, noted=False, retried=False
    ),
    "reflect": StepKind(Step, steps.Reflected, "edit", aftermath=True, spender="reflector"),
}
