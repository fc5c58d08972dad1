"""Real API processes over a schedule's ticks. In Berlin, 2026-03-29 has no 02:30, and 2026-10-25 has two."""

import psycopg

from tests.support.clock import Clock
from tests.support.shared import Shared
from tests.support.users import eventually

URL = "https://git.example.test/shop.git"
# No worker runs, so nothing is fetched.
BATCH = {
    "kind": "lint",
    "members": [{"repo": URL, "project": URL, "source": {"type": "remote", "url": URL, "ref": None}}],
}


def test_two_apis_and_their_restarts_start_one_batch_a_tick_also_as_daylight_saving_time_changes(
    tmp_path, services
):
    with Shared(tmp_path, "/usr/bin:/bin", forked=True) as site:
        apis, clock = [site.api], Clock(site, "2026-03-28T12:00Z")

        def kill():
            for api in apis:
                api.kill()

        def start():
            for api in apis:
                api.start()
            for api in apis:
                api.ready()

        def add(cron):
            return site.admin.post("/schedules", {"cron": cron, "timezone": "Europe/Berlin", "batch": BATCH})

        def ticks_once_seen(position=0):
            """One schedule ticks every minute, and so shows when the APIs have dealt with the present."""
            eventually(lambda: not site.sql("SELECT 1 FROM schedules WHERE next_tick <= now()"), pause=0.05)
            # A batch that is still going would keep a second one from starting.
            site.admin.post("/admin/queues/stop", {"cancel": True, "waiting": True})
            site.admin.post("/admin/queues/resume")
            ticks = site.admin.get("/schedules")["schedules"][position]["ticks"]
            return [(tick["due"][:16], bool(tick["batch"])) for tick in reversed(ticks)]

        kill()
        start()
        apis.append(site.serve())
        site.admin.post("/admin/teams/admin", {"git_hosts": ["git.example.test"]})
        assert add("30 2 29,25 3,10 *")["next_tick"] == "2026-03-29T01:00:00+00:00"

        # Both APIs are killed while one of them is in the middle of the tick of the skipped hour.
        with psycopg.connect(site.database_url) as holder:
            holder.execute("LOCK TABLE runs IN EXCLUSIVE MODE")
            clock.set("2026-03-29T01:00:05Z")
            inserting = (
                "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'relation' AND query ~ '^INSERT INTO runs'"
            )
            eventually(lambda: site.sql(inserting), pause=0.05)
            kill()
        assert site.sql("SELECT count(*) FROM batches") == [(0,)]
        start()
        spring = [("2026-03-29T01:00", True)]
        assert ticks_once_seen() == spring
        add("* * * * *"), add("45 2 25 10 *")
        clock.set("2026-03-29T01:30:05Z")
        assert ticks_once_seen() == spring

        # Both see the first 02:30, are down at the first 02:45, and are back at the second 02:10.
        clock.set("2026-10-25T00:30:05Z")
        autumn = [*spring, ("2026-10-25T00:30", True)]
        assert ticks_once_seen() == autumn
        kill()
        clock.set("2026-10-25T01:10Z")
        start()
        assert ticks_once_seen() == autumn
        clock.set("2026-10-25T01:45:05Z")
        assert (ticks_once_seen(), ticks_once_seen(2)) == (autumn, [("2026-10-25T00:45", True)])

        started = site.sql("SELECT count(*) FROM ticks WHERE batch IS NOT NULL")
        assert site.sql("SELECT count(*) FROM batches") == site.sql("SELECT count(*) FROM runs") == started
        assert started == [(7,)]
        assert [api.log.read_text() for api in apis if "could not attend" in api.log.read_text()] == []
