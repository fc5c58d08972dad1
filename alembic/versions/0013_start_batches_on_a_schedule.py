"""Keep schedules, and what became of each of their ticks."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "schedules",
        sa.Column("id", sa.BigInteger(), primary_key=True),
        sa.Column("team_id", sa.BigInteger(), sa.ForeignKey("teams.id"), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("token_id", sa.BigInteger(), sa.ForeignKey("tokens.id"), nullable=False),
        sa.Column("cron", sa.Text(), nullable=False),
        sa.Column("timezone", sa.Text(), nullable=False),
        sa.Column("batch", postgresql.JSONB(), nullable=False),
        sa.Column("members", postgresql.JSONB(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("next_tick", sa.DateTime(timezone=True)),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.func.now(), nullable=False),
        sa.UniqueConstraint("team_id", "number"),
        sa.CheckConstraint("(state = 'active') = (next_tick IS NOT NULL)", name="schedules_state_check"),
    )
    op.create_index("schedules_next_tick_idx", "schedules", ["next_tick"])
    op.create_table(
        "ticks",
        sa.Column("schedule_id", sa.BigInteger(), sa.ForeignKey("schedules.id"), primary_key=True),
        sa.Column("due", sa.DateTime(timezone=True), primary_key=True),
        sa.Column("team_id", sa.BigInteger(), sa.ForeignKey("teams.id"), nullable=False),
        sa.Column("batch", sa.BigInteger()),
        sa.Column("skipped", sa.Text()),
        sa.Column("open", sa.Boolean(), nullable=False),
        sa.Column("worse_than", sa.BigInteger()),
        sa.UniqueConstraint("team_id", "batch"),
        sa.ForeignKeyConstraint(["team_id", "batch"], ["batches.team_id", "batches.number"]),
        sa.CheckConstraint("(batch IS NULL) <> (skipped IS NULL)", name="ticks_fate_check"),
    )
    op.create_index("ticks_open_idx", "ticks", ["schedule_id"], postgresql_where=sa.text("open"))
