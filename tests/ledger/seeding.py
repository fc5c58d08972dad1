"""Results that a test gives to the steps which only lead up to its subject. No agent or workspace is started."""

from contextlib import suppress

from rsi_api.ledger import blobs
from rsi_api.ledger.runs import attempts, steps, surfaces
from rsi_core.harness import delta
from rsi_core.harness.diffs import CHANGES
from rsi_core.harness.loading import host_files
from rsi_core.runs.steps import Chosen, Edited, Loaded, Reflected
from tests.adoption.scenes import FAKE_SKILL
from tests.support.plans import USE, probed
from tests.support.worker import PROBED, Worker

SKILL = "---\nname: fake-checklist\ndescription: Use it before finishing.\n---\n\nList the folder first.\n"
ASKED = {"retried": False, "mission": USE}


class Seeder(Worker):
    """`given` maps a kind of step to a function of a session and a claim, which returns a result and its files."""

    def __init__(self, ledger):
        super().__init__(ledger)
        self.given = {}

    def run(self, claim):
        if (give := self.given.get(claim.step.kind)) is None:
            return super().run(claim)
        with self.database.transaction() as session:
            result, files = give(session, claim)
            shas = {name: blobs.put_bytes(session, claim.run.team_id, data) for name, data in files.items()}
        # The run may have been stopped meanwhile.
        with suppress(attempts.LeaseLost), self.database.transaction() as session:
            return attempts.finish(session, claim.attempt_id, result, shas, [], 0)


def _surface(session, claim):
    return surfaces.base(session, claim.run).apply(
        surfaces.changes(session, claim.run, claim.step.spec.surface)
    )


def _rules(surface):
    return surface.files[surface.rules].data.decode()


def _edited(session, claim):
    """Like the fake agent, it adds the next numbered rule, and the skill unless that is there."""
    start = _surface(session, claim)
    number = _rules(start).count("Fake rule") + 1
    edits = [delta.Append(start.rules, f"Fake rule {number}: follow the fake-checklist.")]
    edits += [] if FAKE_SKILL in start.files else [delta.Write(FAKE_SKILL, SKILL)]
    changes = surfaces.base(session, claim.run).changes_to(delta.apply(start, edits))
    result = Edited(differs=True, notes="Seen in ref0.", fallback=None, words=[], **ASKED)
    return result, {f"{claim.step.spec.label}.changes": CHANGES.dump_json(changes)}


def _loaded(session, claim):
    label = claim.step.spec.label
    _, after = steps.named(session, claim.run, f"review:{label}").result.review["surfaces"]
    sha = blobs.find(session, claim.run, host_files.of_review(label))
    return Loaded(surface=after, reached=0, host_files=sha), {}


def rollouts_pass_if(condition):
    """`condition` gets the text of the rules that the rollout's side has."""
    return {"rollout": lambda session, claim: (probed(condition(_rules(_surface(session, claim)))), {})}


_LESSON = Reflected(cue="tidying", text="List the folder first.", evidence="ref0", confidence=0.5, **ASKED)
LOOPS = {
    "probe": lambda *_: (PROBED, {}),
    "propose": _edited,
    "compose": _edited,
    "select": lambda *_: (Chosen(label="final0", seed=0, ids={}, **ASKED), {}),
    "reflect": lambda *_: (_LESSON, {}),
}
LOAD_CHECKS = {"load": _loaded}
