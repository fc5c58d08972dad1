"""Keep how far each of a run's series of rollouts has come."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column(
        "runs", sa.Column("series", postgresql.JSONB(none_as_null=True), server_default="{}", nullable=False)
    )
