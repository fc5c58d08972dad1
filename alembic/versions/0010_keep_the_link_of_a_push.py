"""Keep the link for a pull request that a remote prints when it takes a push."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("adoption_events", sa.Column("link", sa.Text()))
