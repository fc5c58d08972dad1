"""`rsi reflect`: make candidates from recorded sessions, or from edits that a person wrote."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from rsi_core.evidence.sessions.records import Findings
from rsi_core.forecast.records import Stage
from rsi_core.limits import MAX_EDITS_BYTES
from rsi_core.record import Record
from rsi_core.runs.board import Board, End
from rsi_core.runs.results import Results
from rsi_core.runs.steps import Diagnosed, Step, Suggested
from rsi_core.runs.submission import Submission, Traits, Upload
from rsi_core.settings.schema import Settings
from rsi_core.text import storable
from rsi_core.wire.requests import Sha


class Reflection(Record):
    # What the CLI found in recorded sessions.
    findings: Sha
    diagnose: bool = True
    # Edits that a person wrote, in an editor's format. They take the place of all other candidates.
    edits: Annotated[str, Field(max_length=MAX_EDITS_BYTES), AfterValidator(storable)] | None = None


class ReflectRun(Submission):
    traits = Traits(
        queues=("edit",),
        files="surface",
        needs_model=False,
        # Reflections are frequent and small, and must not push out the evidence of probes.
        retention="reflections",
        history=True,
        candidates="separate",
        counts="candidates",
        refusals_stand=True,
        repeated_by="rsi reflect",
    )

    kind: Literal["reflect"] = "reflect"
    reflection: Reflection

    @property
    def uploads(self) -> dict[str, Upload]:
        return {"findings": Upload(self.reflection.findings, Findings.model_validate_json)}

    @property
    def supersedes(self) -> bool:
        """A new reflection on sessions offers the earlier ones' candidates again, if they still apply."""
        return self.reflection.edits is None

    def plan(self, board: Board, settings: Settings) -> End:
        suggested = board.require(Step(kind="suggest")).expect(Suggested)
        if self.reflection.diagnose and suggested.open_friction:
            board.result(Step(kind="diagnose"))
        return _end(board.results)

    def salvage(self, results: Results) -> tuple[End, str] | None:
        """The drafts stand without a diagnosis."""
        drafted = isinstance(results.get("suggest"), Suggested)
        return (_end(results), "the model's diagnosis") if drafted else None

    def describe(self, settings: Settings, host: str) -> str:
        if not self.reflection.diagnose:
            return "candidates without a model, at no cost"
        work = "drafts from the friction found, and one diagnosis"
        return self.with_agent(work, settings.editor_model, settings, host)

    def stages(self, settings: Settings) -> list[Stage]:
        return [Stage("editor", 1)] if self.reflection.diagnose else []


def _end(results: Results) -> End:
    """A model's answer to some friction takes the place of the drafted one. The other drafts stand."""
    drafted, diagnosed = results["suggest"].expect(Suggested).suggestions, results.get("diagnose")
    written = diagnosed.suggestions if isinstance(diagnosed, Diagnosed) else []
    answered = {each.aim.key for each in written if each.aim}
    labels = [each.label for each in written]
    labels += [each.label for each in drafted if not (each.aim and each.aim.key in answered)]
    return End("pending" if labels else "unchanged", labels[0] if len(labels) == 1 else None)
