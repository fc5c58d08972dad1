"""How often the cluster looks at pushed branches."""

from datetime import timedelta

from rsi_api.ledger.adoption import following
from rsi_api.ledger.database import clock


def looks_within(span):
    quiet, looks = timedelta(), 0
    while (quiet := quiet + following.pause(quiet)) <= span:
        looks += 1
    return looks


def test_a_branch_that_nobody_merges_costs_ever_fewer_looks():
    assert [looks_within(timedelta(days=days)) for days in (1 / 24, 1, 365)] == [10, 18, 163]


def test_a_team_gets_a_bounded_number_of_looks_however_many_are_due(ledger):
    # Two teams with 30 branches each, and without the rows that those refer to. The second has had 15 looks.
    ledger.sql(
        """
        SET session_replication_role = replica;
        INSERT INTO pushed_branches (team_id, adoption_id, due_at)
        SELECT team, 100 * team + n, now() - n * interval '1 s'
        FROM generate_series(1, 2) team, generate_series(1, 30) n;
        UPDATE pushed_branches SET pr_state = 'opening' WHERE adoption_id = 101;
        UPDATE pushed_branches SET looked_at = now() + '1 h', due_at = NULL WHERE adoption_id BETWEEN 201 AND 215
        """
    )
    with ledger.database.transaction() as session:
        due = following.due(session, clock(session))
    assert sorted(due) == [101, *range(112, 131), *range(226, 231)]
