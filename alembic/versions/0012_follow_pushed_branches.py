"""Follow each pushed branch and its pull request.

A revert that was delivered earlier has counted as done since then. It gets no row, and so stays done.
"""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_FOLLOW = """
INSERT INTO pushed_branches (team_id, adoption_id, changed_at, due_at)
SELECT team_id, id, created_at, CASE WHEN adoption_state(id) = 'delivered' AND NOT EXISTS (
    SELECT FROM adoptions undoing
    WHERE undoing.reverts_id = one.id AND adoption_state(undoing.id) IN ('delivered', 'live')
) THEN now() END
FROM adoptions one
WHERE branch IS NOT NULL AND (reverts_id IS NULL OR adoption_state(id) NOT IN ('delivered', 'live'))
"""
# As before, but a revert that was dropped no longer stands in the way of another.
_RIVALS = """
CREATE OR REPLACE FUNCTION rival_adoptions(one adoptions) RETURNS SETOF adoptions LANGUAGE sql STABLE AS $$
    SELECT other.* FROM adoptions other JOIN runs ON runs.id = other.run_id
    WHERE other.run_id = one.run_id AND other.id <> one.id
    AND other.reverts_id IS NOT DISTINCT FROM one.reverts_id
    AND (runs.kind <> 'reflect' OR other.label = one.label)
    AND coalesce(adoption_state(other.id), 'issued') NOT IN ('abandoned', 'withdrawn')
    AND (other.reverts_id IS NULL OR NOT EXISTS (SELECT FROM pushed_branches WHERE adoption_id = other.id AND dropped))
$$
"""


def upgrade() -> None:
    moment = sa.DateTime(timezone=True)
    op.create_table(
        "pushed_branches",
        sa.Column("adoption_id", sa.BigInteger(), sa.ForeignKey("adoptions.id"), primary_key=True),
        sa.Column("team_id", sa.BigInteger(), sa.ForeignKey("teams.id"), nullable=False),
        sa.Column("dropped", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("pr_state", sa.Text()),
        sa.Column("pr_number", sa.BigInteger()),
        sa.Column("pr_url", sa.Text()),
        sa.Column("problem", sa.Text()),
        sa.Column("forge", sa.Text()),
        sa.Column("resting_until", moment),
        sa.Column("changed_at", moment, server_default=sa.text("now()"), nullable=False),
        sa.Column("looked_at", moment),
        sa.Column("due_at", moment),
        sa.CheckConstraint(
            "pr_state IN ('opening', 'open', 'merged', 'closed')", name="pushed_branches_pr_state_check"
        ),
        sa.CheckConstraint(
            "(coalesce(pr_state, 'opening') = 'opening') = (pr_number IS NULL)",
            name="pushed_branches_pr_number_check",
        ),
    )
    for column in ("resting_until", "looked_at", "due_at"):
        op.create_index(f"pushed_branches_{column}_idx", "pushed_branches", [column])
    op.execute(_FOLLOW)
    op.execute(_RIVALS)
