"""Only the moves of the table are made, and the schema refuses rows that spell no state."""

from itertools import product
from typing import get_args

import psycopg
import pytest
from sqlalchemy import select

from rsi_api.ledger import states
from rsi_api.ledger.tables import Adoption, Attempt, Ending, Event, Run, Step
from rsi_core.errors import Refused
from rsi_core.wire.views import AdoptionEvent, Outcome, StepState


def test_the_table_knows_every_state_that_the_api_can_show():
    known = {table: {*moves, *set().union(*moves.values())} for table, moves in states.TRANSITIONS.items()}
    assert known == {
        Run: {"in_line", "queued", "running", *get_args(Outcome)},
        Step: set(get_args(StepState)),
        Attempt: {"open", *get_args(Ending)},
        Adoption: set(get_args(AdoptionEvent)),
    }


@pytest.mark.parametrize(
    ("row", "to", "message"),
    [
        (Run(number=1, state="done", outcome="adopted"), "queued", "Run 1 is adopted"),
        (Run(number=1, state="done", outcome="aborted"), "failed", "Run 1 is aborted"),
        (Run(number=1, state="queued", in_line=True), "running", "Run 1 is in_line"),
        (Run(number=1, state="running"), "declined", "Run 1 is running"),
        (Step(name="probe:a", state="done"), "ready", "The step probe:a is done"),
        (Step(name="probe:a", state="held"), "done", "The step probe:a is held"),
        (Attempt(ending="lost"), "done", "The attempt is lost"),
        (Adoption(number=2, events=[Event(kind="issued")]), "live", "Adoption 2 is issued"),
        (Adoption(number=2, events=[Event(kind="withdrawn")]), "delivered", "Adoption 2 is withdrawn"),
    ],
)
def test_a_move_that_the_table_lacks_is_refused(row, to, message):
    with pytest.raises(Refused, match=f"^{message}, so it cannot become {to}.$"):
        states.move(row, to)


def test_a_push_that_was_given_up_can_still_arrive():
    states.move(push := Adoption(branch="rsi/1", events=[Event(kind="abandoned")]), "delivered")
    assert push.state == "delivered"


def test_a_statement_makes_the_same_moves_of_a_run_as_a_row_and_the_schema_takes_them_all(ledger, team):
    team.submit()
    moves = states.TRANSITIONS[Run]
    paths = {"running": ["running"], "in_line": ["in_line"], "queued": []}
    paths |= {outcome: ["pending", outcome] for outcome in ("adopted", "declined")}
    with ledger.database.transaction() as session:
        run = session.scalars(select(Run)).one()
        for now, to in product(moves, moves):
            with session.begin_nested() as undo:
                for state in paths.get(now, [now]):
                    states.move(run, state)
                moved = session.scalars(states.move_all(Run, to).returning(Run.id)).all()
                assert bool(moved) == (to in moves[now]), (now, to)
                session.refresh(run)
                assert ("in_line" if run.in_line else run.outcome or run.state) == (to if moved else now)
                undo.rollback()


def test_the_schema_refuses_rows_that_spell_no_state(ledger, team, worker):
    run = team.ended(team.submit("loop"))
    team.approve(run, team.review(run))
    worker.work()
    live = "state = 'running', outcome = NULL, ended_at = NULL"
    for constraint, statement in [
        ("runs_state", f"UPDATE runs SET {live.replace('running', 'paused')}"),
        ("runs_outcome", "UPDATE runs SET outcome = 'won'"),
        ("runs_done", "UPDATE runs SET outcome = NULL"),
        ("runs_done", "UPDATE runs SET ended_at = NULL"),
        ("runs_done", "UPDATE runs SET state = 'running', ended_at = NULL"),
        ("runs_in_line", "UPDATE runs SET in_line = true"),
        ("runs_reason", "UPDATE runs SET reason = '{}'"),
        ("runs_hold", f"UPDATE runs SET {live}, hold = 'why'"),
        ("runs_pruned", f"UPDATE runs SET {live}, pruned = true"),
        ("runs_pruned", "UPDATE runs SET outcome = 'pending', pruned = true"),
        ("steps_state", "UPDATE steps SET state = 'paused', recorded = NULL"),
        ("steps_recorded", "UPDATE steps SET state = 'ready'"),
        ("steps_recorded", "UPDATE steps SET state = 'errored', recorded = NULL"),
        ("attempts_ending", "UPDATE attempts SET ending = 'won'"),
        ("lessons_standing", "UPDATE lessons SET standing = 'won'"),
        (
            "adoption_events_kind",
            "INSERT INTO adoption_events (team_id, adoption_id, kind) SELECT team_id, id, 'won' FROM adoptions",
        ),
    ]:
        with pytest.raises(psycopg.errors.CheckViolation, match=f"{constraint}_check"):
            ledger.sql(statement)
