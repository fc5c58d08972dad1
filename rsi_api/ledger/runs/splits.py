"""The record of which tasks a project's searches have trained on or held out, and of each use of those held out."""

from collections.abc import Sequence

from pydantic import TypeAdapter
from sqlalchemy import Text, func, literal, select
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Session

from rsi_api.ledger import blobs
from rsi_api.ledger.tables import Run, Step
from rsi_core.trials import suite
from rsi_core.trials.split import Assigned, Sides, Splitter
from rsi_core.trials.suite import Packed
from rsi_core.trials.views import SplitView

# It outlasts the pruning of its run's evidence.
_ARTIFACT = "sides"
_ASSIGNED = TypeAdapter(list[Assigned])
# The steps with which a trial and a score begin. A trial that is continued remains one test, and one use.
_USES = ("arrange", "identify")


def fix(session: Session, run: Run, tasks: Sequence[Packed], origins: Sequence[str]) -> None:
    """Give a new run its sides. The caller has locked the project, so two searches cannot choose differently.

    `origins` are the tasks from which the loop has made the project's adoptions.
    """
    earlier, sides = _earlier(session, run), None
    if run.traits.trains:
        splitter = Splitter(tasks, earlier, suite.made_from(tasks, origins))
        sides = splitter.whole()
        record = blobs.put_bytes(session, run.team_id, _ASSIGNED.dump_json(splitter.assigned(sides)))
        blobs.attach(session, run, _ARTIFACT, record, keep=True)
    elif earlier or any(each.task.split for each in tasks):
        settled = Splitter(tasks, earlier).settled()
        sides = settled if settled.training or settled.held_out else None
    run.submitted = run.submitted | {"sides": sides.model_dump() if sides else None}


def _earlier(session: Session, run: Run) -> set[Assigned]:
    records = blobs.of_project(session, run, _ARTIFACT)
    return {each for record in records for each in _ASSIGNED.validate_json(record)}


def of(run: Run) -> Sides | None:
    return Sides.model_validate(stored) if (stored := run.submitted.get("sides")) else None


def view(session: Session, run: Run) -> SplitView | None:
    if not (sides := of(run)):
        return None
    return SplitView(
        seed=sides.seed,
        training=[sides.ids[position] for position in sides.training],
        held_out=[sides.ids[position] for position in sides.held_out],
        uses=_uses(session, run, sides),
    )


def _uses(session: Session, run: Run, sides: Sides) -> int:
    """How many trials and scores have had any of these held-out tasks. The fake agent's are counted apart."""
    overlaps = Run.submitted["sides"]["keys"].has_any(literal(sides.keys, ARRAY(Text)))
    runs = select(Run.id).where(Run.project_id == run.project_id, Run.fake == run.fake, overlaps)
    begun = select(func.count()).where(Step.run_id.in_(runs), Step.kind.in_(_USES), Step.state == "done")
    return session.scalars(begun).one()
