"""Give steps the fields that their labels stood for, and let a run have several trials, each with a tally."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0005"
down_revision = "0004"

_PLACE = """
coalesce('{{
    "ref": {{"role": "reference", "lever": null}},
    "inv": {{"role": "proposal", "lever": "inv"}},
    "dom": {{"role": "proposal", "lever": "dom"}},
    "final": {{"role": "final", "lever": null}}
}}'::jsonb -> rtrim({} ->> 'label', '0123456789'), '{{"role": null, "lever": null}}')
"""
_LOOP_STEPS = f"""
UPDATE steps SET given = given || jsonb_strip_nulls({_PLACE.format("given")})
WHERE kind IN ('probe', 'propose', 'compose')
"""
_IMPORTED_PROBES = f"""
UPDATE runs SET imported = jsonb_set(imported, '{{probes}}', (
    SELECT jsonb_agg(probe || {_PLACE.format("probe")} ORDER BY place)
    FROM jsonb_array_elements(imported -> 'probes') WITH ORDINALITY AS probes (probe, place)
))
WHERE jsonb_array_length(imported -> 'probes') > 0
"""
_ROLLOUTS = """
UPDATE steps SET given = given || jsonb_build_object(
    'pair', substring(given ->> 'label' FROM '^pair([0-9]+)')::int,
    'side', CASE given ->> 'surface' WHEN 'candidate' THEN 'candidate' ELSE 'baseline' END
)
WHERE kind = 'rollout'
"""
_ARRANGEMENTS = """
UPDATE steps SET given = given || jsonb_build_object('trial', runs.submitted -> 'trial')
FROM runs WHERE runs.id = steps.run_id AND steps.kind = 'arrange'
"""
_TRIALS = (
    "UPDATE trials SET step_id = (SELECT id FROM steps WHERE run_id = trials.run_id AND name = 'arrange')"
)


def upgrade() -> None:
    op.add_column(
        "runs", sa.Column("tallies", postgresql.JSONB(none_as_null=True), server_default="{}", nullable=False)
    )
    op.add_column("steps", sa.Column("tallied", sa.Boolean(), server_default="false", nullable=False))
    op.create_index("steps_untallied_idx", "steps", ["run_id"], postgresql_where=sa.text("NOT tallied"))
    op.add_column("trials", sa.Column("step_id", sa.BigInteger()))
    op.drop_constraint("trials_pkey", "trials")
    for statement in (_LOOP_STEPS, _IMPORTED_PROBES, _ROLLOUTS, _ARRANGEMENTS, _TRIALS):
        op.execute(statement)
    op.create_primary_key("trials_pkey", "trials", ["step_id"])
    op.create_foreign_key("trials_step_id_fkey", "trials", "steps", ["step_id"], ["id"])
    op.create_index("trials_run_id_idx", "trials", ["run_id"])
