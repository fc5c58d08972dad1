"""A change that a step offers for adoption. The gate and the adoption task treat those of every source alike."""

from pydantic import Field

from rsi_core.evidence.sessions.records import Aim
from rsi_core.harness.layout import Component
from rsi_core.missions.lesson import Lesson
from rsi_core.record import Record


class Candidate(Record):
    """The step that offers it saves its changes to the run's base as the artifact `LABEL.changes`."""

    label: str = Field(pattern=r"^[\w-]+$")
    # Without a title, it goes by the run's task.
    title: str | None = None
    # Why it was made, in its maker's words.
    notes: str = ""
    # The only component that it may change. Without one, the setting `editable` decides.
    component: Component | None = None
    # The friction that it is meant to end. It replaces the run's earlier candidates for the same friction.
    aim: Aim | None = None
    lesson: Lesson | None = None
    # What the gate must warn of.
    warning: str | None = None
    # Whether it can be adopted beside the run's other candidates. If not, they are alternatives.
    standalone: bool = False
    # Whether auto mode considers it, and why auto mode must then leave it to a person.
    automatic: bool = False
    held: str | None = None
    # Whether a probe under its label tries it on the run's task. If so, the reflector writes its lesson.
    probed: bool = False
    # Whether the lessons that the run has written stand or fall with its adoption.
    carries_lessons: bool = False
