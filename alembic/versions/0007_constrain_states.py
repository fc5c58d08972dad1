"""Refuse rows whose columns spell no state.

Every earlier release changed these columns together, under the run's lock, so its rows pass as they are.
"""

from alembic import op

revision = "0007"
down_revision = "0006"

_UNFINISHED = "'failed', 'aborted', 'aborted_budget', 'aborted_timeout'"
_CHECKS = {
    "runs": {
        "state": "state IN ('queued', 'running', 'done')",
        "outcome": f"outcome IN ('probed', 'pending', 'adopted', 'unchanged', 'declined', {_UNFINISHED})",
        "done": "(state = 'done') = (outcome IS NOT NULL) AND (state = 'done') = (ended_at IS NOT NULL)",
        "in_line": "state = 'queued' OR NOT in_line",
        "reason": f"reason IS NULL OR (state = 'done' AND outcome IN ({_UNFINISHED}))",
        "hold": "hold IS NULL OR state = 'done'",
        "pruned": "NOT pruned OR (state = 'done' AND outcome <> 'pending')",
    },
    "steps": {
        "state": "state IN ('ready', 'running', 'held', 'done', 'errored')",
        # The review of an imported adoption is done and has no result.
        "recorded": "state = 'done' OR (state = 'errored') = (recorded IS NOT NULL)",
    },
    "attempts": {"ending": "ending IN ('done', 'errored', 'lost', 'released', 'cancelled')"},
    "adoption_events": {"kind": "kind IN ('issued', 'delivered', 'abandoned', 'withdrawn', 'live')"},
    "lessons": {"standing": "standing IN ('candidate', 'earned', 'unverified', 'retired')"},
}


def upgrade() -> None:
    for table, checks in _CHECKS.items():
        # One statement reads the table once.
        added = (f"ADD CONSTRAINT {table}_{name}_check CHECK ({rule})" for name, rule in checks.items())
        op.execute(f"ALTER TABLE {table} {', '.join(added)}")
