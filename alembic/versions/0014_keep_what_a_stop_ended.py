"""Keep with a pause how many steps its stop killed, and how many runs it aborted."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    for name in ("killed_steps", "aborted_runs"):
        op.add_column("holds", sa.Column(name, sa.BigInteger(), server_default="0", nullable=False))
