"""Workers that are killed at work, and started again."""

import itertools
import threading
from collections import Counter
from contextlib import suppress

from tests.teams.listeners import Handler, Listener

LEASE_SECONDS = 10
# A worker is killed for so many repositories, both at a request to the forge and at another step.
_REPOSITORIES_A_KILL = 8
_OTHER_STEPS = ("load", "review", "adopt", "adopt", "adopt", "adopt")
_AT_WORK = """
SELECT split_part(a.worker, ':', 1), s.kind, p.key, s.failures FROM attempts a
JOIN steps s ON s.id = a.step_id JOIN runs r ON r.id = s.run_id JOIN projects p ON p.id = r.project_id
WHERE a.ending IS NULL AND a.worker = ANY(%s)
"""


class Killer(Listener):
    """It passes requests on to Gitea's API, and kills some of the workers that ask for a pull request.

    Such a worker dies when Gitea has made the pull request and has not said so yet, or else just before it is made.
    """

    def __init__(self, shared, gitea, path, count, say):
        super().__init__(_Relay)
        self.shared, self.gitea, self.say, self.kills = shared, gitea, say, Counter()
        self.asked = itertools.count()
        settings = {"PATH": path, "RSI_LEASE_SECONDS": str(LEASE_SECONDS)}
        self._workers = {name: shared.worker(name, slots=2, **settings) for name in ("one", "two")}
        self._others = [_OTHER_STEPS[n % len(_OTHER_STEPS)] for n in range(count // _REPOSITORIES_A_KILL)]
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._kill_at_other_steps)

    def __enter__(self):
        for worker in self._workers.values():
            worker.ready()
        self._thread.start()
        return super().__enter__()

    def __exit__(self, *error):
        self.stop()
        super().__exit__(*error)

    def stop(self):
        self._stopped.set()
        self._thread.join()

    def _kill_at_other_steps(self):
        while self._others and not self._stopped.wait(0.3):
            if self.kill(self._others[0], "", f"during {self._others[0]}"):
                self._others.pop(0)
                self._stopped.wait(2)

    def kill(self, kind, repository, when):
        """A step has three attempts, so the worker of one that is on its last is spared."""
        with self._lock:
            names = self.shared.sql("SELECT process FROM workers")
            own = {f"{name}:{worker.child.pid}" for name, worker in self._workers.items()}
            steps = self.shared.sql(_AT_WORK, [each for (each,) in names if each.rpartition(":")[0] in own])
            spared = {name for name, _, _, failures in steps if failures >= 2}
            found = {name for name, its, key, _ in steps if its == kind and key.endswith(repository)} - spared
            if self._stopped.is_set() or not found:
                return False
            worker = self._workers[name := found.pop()]
            worker.kill(whole=True)
            self.kills[when] += 1
            self.say(f"Killed the worker {name} {when}.")
            worker.start()
            return True


class _Relay(Handler):
    def do_GET(self):  # noqa: N802
        self._pass_on(self.body())

    do_PATCH = do_GET  # noqa: N815

    def do_POST(self):  # noqa: N802
        killer, body, repository = self.server, self.body(), self.path.split("/")[-2]
        turn, place = divmod(next(killer.asked), _REPOSITORIES_A_KILL)
        if (
            place == 0
            and turn % 3 == 2
            and killer.kill("track", repository, "before Gitea made its pull request")
        ):
            return
        self._pass_on(
            body, lambda: place == 0 and killer.kill("track", repository, "after Gitea made its pull request")
        )

    def _pass_on(self, body, has_died=lambda: False):
        status, text = self.server.gitea.call(self.command, self.path.removeprefix("/api/v1"), body or None)
        if not has_died():
            # Its worker may have been killed for another request.
            with suppress(ConnectionError):
                self.answer(status, text.encode(), [("Content-Type", "application/json")])
