"""Refuse a second adoption of a run, and record the beginning of a delivery.

Release 0.1.0 could adopt a run twice, so the rule is a trigger on new rows and not an index over all of them.
"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0004"
down_revision = "0003"

_STATE = """
CREATE FUNCTION adoption_state(adoption bigint) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT kind FROM adoption_events WHERE adoption_id = adoption ORDER BY id DESC LIMIT 1
$$
"""
# A loop's candidates are alternatives, while each of a reflection's stands alone. Reverts compete for one adoption.
_RIVALS = """
CREATE FUNCTION rival_adoptions(one adoptions) RETURNS SETOF adoptions LANGUAGE sql STABLE AS $$
    SELECT other.* FROM adoptions other JOIN runs ON runs.id = other.run_id
    WHERE other.run_id = one.run_id AND other.id <> one.id
    AND other.reverts_id IS NOT DISTINCT FROM one.reverts_id
    AND (runs.kind <> 'reflect' OR other.label = one.label)
    AND coalesce(adoption_state(other.id), 'issued') NOT IN ('abandoned', 'withdrawn')
$$
"""
# The run's row makes two transactions take turns, and the second one then sees the row of the first.
_ONCE = """
CREATE FUNCTION refuse_second_adoption() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE standing bigint;
BEGIN
    PERFORM FROM runs WHERE id = NEW.run_id FOR NO KEY UPDATE;
    SELECT rival.number INTO standing FROM rival_adoptions(NEW) rival
    WHERE rival.reverts_id IS NOT NULL OR NOT EXISTS (
        SELECT FROM adoptions undone JOIN adoptions undoing ON undoing.reverts_id = undone.id
        WHERE undone.run_id = rival.run_id AND undone.label = rival.label AND undoing.id > rival.id
        AND adoption_state(undoing.id) IN ('delivered', 'live')
    );
    IF FOUND THEN
        RAISE unique_violation USING MESSAGE = format('adoption %s of this run still stands', standing);
    END IF;
    RETURN NEW;
END $$
"""
_TRIGGER = """
CREATE TRIGGER adopt_once BEFORE INSERT ON adoptions
FOR EACH ROW WHEN (NEW.imported IS NULL) EXECUTE FUNCTION refuse_second_adoption()
"""
# Of a pair, the approval that still waits would write the change again after a revert of the other.
_WITHDRAW_OVERTAKEN = """
INSERT INTO adoption_events (team_id, adoption_id, kind)
SELECT one.team_id, one.id, 'withdrawn' FROM adoptions one
WHERE one.checkout IS NOT NULL AND adoption_state(one.id) = 'issued' AND EXISTS (
    SELECT FROM rival_adoptions(one) rival
    LEFT JOIN adoption_events done ON done.adoption_id = rival.id AND done.kind = 'delivered'
    WHERE done.created_at > one.created_at OR (done.id IS NULL AND rival.id > one.id)
)
"""
_RETIRE_TWINS = """
UPDATE lessons SET standing = 'retired', basis = 'its adoption was reverted' WHERE adoption_id IN (
    SELECT one.id FROM adoptions one
    JOIN adoptions twin ON (twin.run_id, twin.label) = (one.run_id, one.label) AND twin.id <> one.id
    JOIN approvals its ON its.id = one.approval_id
    JOIN approvals twins ON twins.id = twin.approval_id
    WHERE one.branch IS NULL AND one.checkout IS NOT DISTINCT FROM twin.checkout AND its.files = twins.files
    AND one.created_at < (
        SELECT min(created_at) FROM adoptions WHERE reverts_id = twin.id AND adoption_state(id) IN ('delivered', 'live')
    )
)
"""


def upgrade() -> None:
    op.create_table(
        "deliveries",
        sa.Column("adoption_id", sa.BigInteger(), nullable=False),
        sa.Column("found", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("team_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["adoption_id"], ["adoptions.id"], name=op.f("deliveries_adoption_id_fkey")),
        sa.ForeignKeyConstraint(["team_id"], ["teams.id"], name=op.f("deliveries_team_id_fkey")),
        sa.PrimaryKeyConstraint("adoption_id", name=op.f("deliveries_pkey")),
    )
    for statement in (_STATE, _RIVALS, _ONCE, _TRIGGER, _WITHDRAW_OVERTAKEN, _RETIRE_TWINS):
        op.execute(statement)
