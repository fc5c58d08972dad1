"""Keep the uncertain part of a call's cost apart from what is spent."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("calls", sa.Column("uncertain_usd", sa.Numeric(18, 9), server_default="0", nullable=False))
