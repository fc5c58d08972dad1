"""The tables. The schema itself comes from the migrations, and a test checks that the two agree."""

from rsi_api.ledger.tables.access import AuditEntry, Token, WebSession
from rsi_api.ledger.tables.base import Base, Team
from rsi_api.ledger.tables.control import Drain, Restriction, RestrictionMode, Worker
from rsi_api.ledger.tables.history import (
    Adoption,
    Approval,
    Candidate,
    Delivery,
    Event,
    Lesson,
    Outcome,
    PushedBranch,
    Trial,
)
from rsi_api.ledger.tables.money import Alert, Call, Cluster, Connection, DailySpend
from rsi_api.ledger.tables.schedules import Schedule, Tick
from rsi_api.ledger.tables.storage import Artifact, Blob, Chunk, Piece, StorageChange
from rsi_api.ledger.tables.work import Attempt, Batch, Ending, Lock, Note, Project, Run, Step
