"""Let a team require that a trial finds a change cheaper, or no worse."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("teams", sa.Column("require_trial", sa.Text(), nullable=True))
