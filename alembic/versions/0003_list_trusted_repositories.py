"""Let an admin list the repositories that a team trusts."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    patterns = postgresql.JSONB(none_as_null=True)
    op.add_column("teams", sa.Column("trusted_repos", patterns, server_default="[]", nullable=False))
