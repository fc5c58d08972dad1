"""Keep on each run of a batch what it has measured, and the key that sorts it by repository."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0015"
down_revision = "0014"

_COLUMNS: dict[str, sa.types.TypeEngine[Any]] = {
    "sort_key": sa.Text(collation="C"),
    "verdict": sa.Text(),
    "result": sa.Text(),
    "pass_rate": sa.Double(),
    "turns": sa.Double(),
    "tool_errors": sa.Double(),
    "always_on": sa.BigInteger(),
    "troubles": JSONB(),
}
_PROBES = "s.run_id = r.id AND s.state = 'done' AND s.given ->> 'role' = 'reference'"


def upgrade() -> None:
    for name, kind in _COLUMNS.items():
        op.add_column("runs", sa.Column(name, kind))
    op.execute(rf"""
        UPDATE runs r SET
            sort_key = regexp_replace(
                regexp_replace(
                    lower(coalesce(r.submitted ->> 'listed_as', (SELECT key FROM projects WHERE id = r.project_id))),
                    '([0-9]+)', repeat('0', 20) || '\1', 'g'),
                '0*([0-9]{{20}})(?![0-9])', '\1', 'g'),
            always_on = (
                SELECT max(coalesce(CAST(s.recorded ->> 'always_on' AS bigint), 0)) FROM steps s
                WHERE s.run_id = r.id AND s.state = 'done' AND s.kind = 'snapshot'),
            (verdict, result, pass_rate, turns, tool_errors) = (
                SELECT
                    CASE WHEN bool_or(status = 'failed') THEN 'failed' ELSE max(status) END,
                    CASE WHEN count(DISTINCT status) > 1
                        THEN count(*) FILTER (WHERE status = 'passed') || ' of ' || count(*) || ' passed'
                        ELSE max(status) END,
                    CASE WHEN bool_or(status IN ('passed', 'failed')) THEN avg(CAST(status = 'passed' AS int)) END,
                    round(avg(p.turns), 1),
                    round(avg(p.tool_errors), 1)
                FROM steps s, jsonb_to_record(s.recorded) p(status text, turns int, tool_errors int)
                WHERE {_PROBES}),
            troubles = (
                SELECT jsonb_object_agg(error, times) FROM (
                    SELECT f.error, sum(f.times) AS times
                    FROM steps s, jsonb_to_recordset(s.recorded -> 'friction') f(error text, times int)
                    WHERE {_PROBES} GROUP BY f.error) met)
        WHERE r.batch IS NOT NULL
    """)
    for name, column in (("runs_by_repository_idx", "sort_key"), ("runs_by_end_idx", "ended_at")):
        op.create_index(
            name, "runs", ["team_id", "batch", column], postgresql_where=sa.text("batch IS NOT NULL")
        )
    measured = sa.text("verdict IS NOT NULL")
    op.create_index(
        "runs_measured_idx", "runs", ["team_id", "batch", "project_id"], postgresql_where=measured
    )
