"""A remote's host is known only once it has been fetched."""

from tests.faults.remotes import Remotes
from tests.support.submitter import Submitter


def test_a_remote_goes_to_the_worker_that_has_its_host(shared, omp_path, tmp_path):
    with Remotes(tmp_path / "remotes", omp_path) as remotes:
        source = remotes.create("shop")
        (remotes.folder / "shop/.omp").mkdir()
        (remotes.folder / "shop/.omp/AGENTS.md").write_text("# Rules\n")
        remotes.git("shop", "add", ".")
        remotes.git("shop", "commit", "--message=Use omp")
        team = shared.team(git_hosts=[remotes.url])
        remotes.grant(shared.secrets, team, remotes.read_token)
        submitter = Submitter(shared.client(shared.token(team)))

        def taken_by(run):
            attempts = (
                "SELECT worker FROM attempts a JOIN runs r ON r.id = run_id JOIN teams t ON t.id = r.team_id"
            )
            rows = shared.sql(
                f"{attempts} WHERE name = %s AND number = %s ORDER BY a.id", team, int(run["run"])
            )
            return [worker.partition(":")[0] for (worker,) in rows]

        pi = shared.worker("pi").ready()
        first = submitter.submit(fake=None, source=source)
        waiting = "waiting because no worker with omp takes the probe queue"
        submitter.until(first, lambda status: status["waiting"] == waiting)
        pi.kill()
        second = submitter.submit(fake=None, source=source)
        shared.worker("omp", PATH=omp_path, PI_RSI_PI_BIN="/nowhere/pi")

        # These workers have no model, so omp's own complaint shows that it was asked.
        ends = [submitter.ended(run) for run in (first, second)]
        assert [(end["host"], end["retries"]) for end in ends] == [("omp", 0)] * 2
        assert all("omp" in end["reason"]["message"] for end in ends)
        assert [taken_by(first), taken_by(second)] == [["pi", "omp"], ["omp"]]
