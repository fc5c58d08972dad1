"""Keep candidates as rows. Until now they were worked out from the results of three kinds of step."""

import json
import re
import zlib

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0006"
down_revision = "0005"

_FINALS = """
INSERT INTO candidates (
    team_id, run_id, step_id, label, offered, edits, notes, warning, standalone, automatic, probed, carries_lessons
)
SELECT team_id, run_id, id, given->>'label', true, '{}', recorded->>'notes', (
    SELECT (given->>'label') || ' names what was not found in the project: ' || left(string_agg(phrase, ', '), 400)
    FROM jsonb_array_elements_text(recorded->'missing') AS missing (phrase)
), false, false, true, false
FROM steps WHERE kind = 'compose' AND recorded @> '{"differs": true}' ORDER BY id
"""
_SUGGESTIONS = """
INSERT INTO candidates (
    team_id, run_id, step_id, label, offered, edits, title, notes, component, aim, lesson, held,
    standalone, automatic, probed, carries_lessons
)
SELECT team_id, run_id, id, one->>'label', true, '{}', one->>'title', one->>'notes', one->>'component',
    nullif(one->'aim', 'null'), nullif(one->'lesson', 'null'), one->>'held', true, true, false, kind = 'diagnose'
FROM steps, jsonb_array_elements(recorded->'suggestions') WITH ORDINALITY AS listed (one, position)
WHERE kind IN ('suggest', 'diagnose') ORDER BY id, position
"""
_REPLACED = """
UPDATE candidates draft SET offered = false FROM candidates later
WHERE later.run_id = draft.run_id AND later.step_id > draft.step_id AND later.aim->>'key' = draft.aim->>'key'
"""
_IMPORTED = """
INSERT INTO candidates (team_id, run_id, label, offered, edits, notes, standalone, automatic, probed, carries_lessons)
SELECT runs.team_id, runs.id, label, false, '{}', '', false, false, runs.imported->>'kind' = 'loop', false
FROM adoptions JOIN runs ON runs.id = run_id WHERE runs.imported IS NOT NULL
GROUP BY runs.id, label ORDER BY min(adoptions.id)
"""
# Standalone candidates have no rivals but themselves. Alternatives compete, and so do the reverts of one adoption.
_RIVALS = """
CREATE OR REPLACE FUNCTION rival_adoptions(one adoptions) RETURNS SETOF adoptions LANGUAGE sql STABLE AS $$
    SELECT other.* FROM adoptions other
    WHERE other.run_id = one.run_id AND other.id <> one.id
    AND other.reverts_id IS NOT DISTINCT FROM one.reverts_id
    AND (other.label = one.label OR NOT EXISTS (
        SELECT FROM candidates WHERE run_id = one.run_id AND label IN (one.label, other.label) AND standalone
    ))
    AND coalesce(adoption_state(other.id), 'issued') NOT IN ('abandoned', 'withdrawn')
$$
"""
_STORED_CHANGES = """
SELECT data FROM candidates
JOIN artifacts ON artifacts.run_id = candidates.run_id AND name = label || '.changes'
JOIN chunks ON (chunks.team_id, chunks.sha) = (artifacts.team_id, artifacts.sha)
WHERE candidates.id = :id ORDER BY position
"""
_IMPORTED_FILES = """
SELECT files FROM candidates JOIN adoptions USING (run_id, label) JOIN approvals ON approvals.id = approval_id
WHERE candidates.id = :id ORDER BY adoptions.id LIMIT 1
"""
_EDITS = "UPDATE candidates SET edits = CAST(:edits AS jsonb) WHERE id = :id"
# The places of pi and omp at this revision, under the host's folder. Any other file that was changed is the rules file.
_PLACES = {
    "prompt": r"prompts/.+",
    "script": r"skills/[^/]+/scripts/.+",
    "skill": r"skills/.+",
    "system": r"(APPEND_)?SYSTEM\.md",
    "memory": r"memory/.+",
    "tool": r"tool-guides/.+",
    "middleware": r"(extensions|hooks)/.+",
    "rule": r"RULES\.md|rules/.+",
    "subagent": r"agents/.+",
}


def upgrade() -> None:
    document = postgresql.JSONB(none_as_null=True)
    op.create_table(
        "candidates",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("team_id", sa.BigInteger(), nullable=False),
        sa.Column("run_id", sa.BigInteger(), nullable=False),
        sa.Column("step_id", sa.BigInteger()),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("edits", document, nullable=False),
        sa.Column("notes", sa.Text(), nullable=False),
        *(sa.Column(name, sa.Text()) for name in ("title", "component", "warning", "held")),
        *(sa.Column(name, document) for name in ("aim", "lesson")),
        *(
            sa.Column(name, sa.Boolean(), nullable=False)
            for name in ("offered", "standalone", "automatic", "probed", "carries_lessons")
        ),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("candidates_run_id_fkey")),
        sa.ForeignKeyConstraint(["step_id"], ["steps.id"], name=op.f("candidates_step_id_fkey")),
        sa.ForeignKeyConstraint(["team_id"], ["teams.id"], name=op.f("candidates_team_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("candidates_pkey")),
        sa.UniqueConstraint("run_id", "label", name=op.f("candidates_run_id_label_key")),
    )
    for statement in (_FINALS, _SUGGESTIONS, _REPLACED, _IMPORTED, _RIVALS):
        op.execute(statement)
    _name_components(op.get_bind())


def _name_components(connection: sa.Connection) -> None:
    """One candidate at a time, since Postgres ends a transaction that sends nothing for ten seconds."""
    for candidate, step in connection.execute(sa.text("SELECT id, step_id FROM candidates")).all():
        if step is None:
            files = connection.scalar(sa.text(_IMPORTED_FILES), {"id": candidate})
        else:
            chunks = connection.scalars(sa.text(_STORED_CHANGES), {"id": candidate})
            # The candidates of a pruned run have no changes left.
            files = json.loads(b"".join(map(zlib.decompress, chunks)) or "[]")
        edits = {file["path"]: _component(file["path"]) for file in files}
        connection.execute(sa.text(_EDITS), {"edits": json.dumps(edits), "id": candidate})


def _component(path: str) -> str:
    inside = path.partition("/")[2]
    return next((component for component, place in _PLACES.items() if re.fullmatch(place, inside)), "rules")
