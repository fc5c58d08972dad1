"""Let blobs share pieces, count what each team stores, and give it a quota. Existing blobs stay as they are."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("teams", sa.Column("storage_mb", sa.BigInteger()))
    op.create_table(
        "pieces",
        sa.Column("team_id", sa.BigInteger(), sa.ForeignKey("teams.id"), primary_key=True),
        sa.Column("digest", sa.LargeBinary(), primary_key=True),
        sa.Column("data", sa.LargeBinary()),
        sa.Column("children", postgresql.ARRAY(sa.LargeBinary())),
    )
    op.create_index(
        "pieces_children_idx",
        "pieces",
        ["children"],
        postgresql_using="gin",
        postgresql_with={"fastupdate": "off"},
        postgresql_where=sa.text("children IS NOT NULL"),
    )
    op.add_column("blobs", sa.Column("root", sa.LargeBinary()))
    op.create_foreign_key(None, "blobs", "pieces", ["team_id", "root"], ["team_id", "digest"])
    op.create_index(
        "blobs_team_id_root_idx", "blobs", ["team_id", "root"], postgresql_where=sa.text("root IS NOT NULL")
    )
    op.create_table(
        "storage_changes",
        sa.Column("id", sa.BigInteger(), primary_key=True),
        sa.Column("team_id", sa.BigInteger(), sa.ForeignKey("teams.id"), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
    )
    op.create_index("storage_changes_team_id_idx", "storage_changes", ["team_id"])
    op.execute(
        "INSERT INTO storage_changes (team_id, size) "
        "SELECT team_id, sum(octet_length(data)) FROM chunks GROUP BY team_id"
    )
