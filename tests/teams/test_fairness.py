"""Who gets the next free slot."""

from tests.teams.scenes import SLOTS, Team


def multiply(shared, team, run, copies):
    """Copy a waiting run and its step in the database, which is a hundred times cheaper than submitting."""
    ((run_id, team_id),) = shared.sql(
        "SELECT r.id, t.id FROM runs r JOIN teams t ON t.id = team_id WHERE name = %s AND number = %s",
        team.name,
        run["run"],
    )
    shared.sql(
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
    return team_id


def test_with_a_thousand_steps_of_one_team_waiting_another_team_gets_the_next_slot(
    shared, team, rival, turnstile
):
    batch = team.client().post("/batches")["batch"]
    runs = [team.submit(settings=turnstile.settings("busy"), batch=batch) for _ in range(SLOTS + 1)]
    # Alone, one team has every slot, even for bulk work.
    turnstile.await_holding(*["busy"] * SLOTS)
    team_id = multiply(shared, team, runs[-1], 999)
    try:
        assert shared.admin.get("/admin/queues", queue="probe")["queues"][0]["depth"] == 1000
        rival.submit(settings=turnstile.settings("rival"), batch=rival.client().post("/batches")["batch"])
        assert turnstile.next_after("busy") == "rival"
    finally:
        shared.sql(
            "WITH ended AS (UPDATE runs SET state = 'done', outcome = 'aborted' WHERE team_id = %s AND number > 1000 "
            "RETURNING id) UPDATE steps SET state = 'held' WHERE run_id IN (SELECT id FROM ended)",
            team_id,
        )


def test_teams_that_all_have_work_get_a_slot_each(shared, team, rival, turnstile):
    teams = {"first": team, "second": rival, "third": Team(shared)}
    shared.admin.post("/admin/queues/pause")
    for name, each in teams.items():
        for _ in range(SLOTS):
            each.submit(settings=turnstile.settings(name))
    shared.admin.post("/admin/queues/resume")
    turnstile.await_holding(*teams)


def test_an_interactive_run_overtakes_its_teams_batch(team, turnstile):
    team.set(slots=1)
    batch = team.client().post("/batches")["batch"]
    for _ in range(3):
        team.submit(settings=turnstile.settings("bulk"), batch=batch)
    turnstile.await_holding("bulk")
    team.submit(settings=turnstile.settings("interactive"))
    order = [turnstile.next_after(name) for name in ("bulk", "interactive", "interactive")]
    assert order == ["interactive", "interactive", "bulk"]


def test_a_team_at_its_quota_waits_and_says_so_and_the_other_slots_are_not_held_back(team, rival, turnstile):
    team.set(slots=1)
    runs = [team.submit(settings=turnstile.settings("capped")) for _ in range(2)]
    for _ in range(SLOTS):
        rival.submit(settings=turnstile.settings("free"))
    turnstile.await_holding("capped", *["free"] * (SLOTS - 1))
    assert team.status(runs[1])["waiting"] == "waiting for the team's quota of 1 slot"
