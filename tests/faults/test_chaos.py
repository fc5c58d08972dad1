from tests.faults import chaos


def test_runs_adoptions_and_spend_are_whole_after_every_service_is_killed_and_frozen_behind_pgbouncer(
    tmp_path, agent_path
):
    figures, broken = chaos.run(
        tmp_path, agent_path, seed=1, count=3, longest_fault=1, forked=True, pooling=True
    )

    assert broken == []
    assert (len(figures["faults"]), figures["adoptions"]) == (8, 1)
    assert "user=rsi_worker" in (tmp_path / "pgbouncer.log").read_text()
