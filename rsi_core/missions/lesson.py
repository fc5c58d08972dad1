"""A lesson. It is apart from `replies`, whose guards are slow to import for a command that only submits a run."""

from typing import Annotated

from pydantic import Field

from rsi_core.record import Record

LESSON_CHARS = {"cue": 200, "text": 1_000, "evidence": 600}


class Lesson(Record):
    cue: str
    text: str
    evidence: str
    confidence: Annotated[float, Field(ge=0, le=1)]
