"""Who gets the next free slot."""

from tests.support.teams import SLOTS, Team


def multiply(ledger, team, run, copies):
    """Copy a waiting run and its step in the database, which is a hundred times cheaper than submitting."""
    ((run_id,),) = ledger.sql(
        "SELECT r.id FROM runs r JOIN teams t ON t.id = team_id WHERE name = %s AND number = %s",
        team.name,
        run["run"],
    )
    ledger.sql(
        """
        WITH copied AS (
            INSERT INTO runs SELECT (jsonb_populate_record(r, jsonb_build_object(
                'id', nextval('runs_id_seq'), 'number', 1000 + n, 'key', NULL))).*
            FROM runs r, generate_series(1, %s) n WHERE id = %s RETURNING id
        )
        INSERT INTO steps SELECT (jsonb_populate_record(s, jsonb_build_object(
            'id', nextval('steps_id_seq'), 'run_id', copied.id))).*
        FROM steps s, copied WHERE run_id = %s
        """,
        copies,
        run_id,
        run_id,
    )


def takers(worker, slots):
    """Fill that many slots, and name the team that gets each."""
    return [worker.claim().team.name for _ in range(slots)]


def test_with_a_thousand_steps_of_one_team_waiting_another_team_gets_the_next_slot(
    ledger, team, rival, worker
):
    batch = team.client().post("/batches")["batch"]
    runs = [team.submit(batch=batch) for _ in range(SLOTS + 1)]
    # Alone, one team has every slot, even for bulk work.
    claims = [worker.claim() for _ in range(SLOTS)]
    assert {claim.team.name for claim in claims} == {team.name}
    multiply(ledger, team, runs[-1], 999)
    assert ledger.admin.get("/admin/queues", queue="probe")["queues"][0]["depth"] == 1000

    rival.submit(batch=rival.client().post("/batches")["batch"])
    worker.run(claims[0])
    assert takers(worker, 1) == [rival.name]


def test_teams_that_all_have_work_get_a_slot_each(ledger, team, rival, worker):
    teams = [team, rival, Team(ledger)]
    for each in teams:
        for _ in range(SLOTS):
            each.submit()
    assert takers(worker, SLOTS) == [each.name for each in teams]


def test_an_interactive_run_overtakes_its_teams_batch(team, worker):
    team.set(slots=1)
    batch = team.client().post("/batches")["batch"]
    for _ in range(3):
        team.submit(batch=batch)
    claim, order = worker.claim(), []
    team.submit()
    for _ in range(3):
        worker.run(claim)
        claim = worker.claim()
        order.append((claim.run.number, claim.step.kind))
    assert order == [(4, "snapshot"), (4, "probe"), (1, "probe")]


def test_a_team_at_its_quota_waits_and_says_so_and_the_other_slots_are_not_held_back(team, rival, worker):
    team.set(slots=1)
    runs = [team.submit() for _ in range(2)]
    for _ in range(SLOTS):
        rival.submit()
    assert [claim.team.name for claim in worker.claim_all()] == [team.name, *[rival.name] * SLOTS]
    assert team.status(runs[1])["waiting"] == "waiting for the team's quota of 1 slot"
