"""What a one-line change costs to send and to store, beside a project's first upload."""

import random
import selectors
import socket
import socketserver
import sysconfig
import tarfile
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median
from urllib.parse import urlsplit

from benchmarks import rig
from rsi_api.ledger.runs.claims import Claim
from rsi_api.ledger.tables import Run
from rsi_cli.api import uploads
from rsi_cli.api.client import Client
from rsi_cli.project import checkout
from rsi_cli.project.location import Project
from rsi_cli.suites.packing import Packer
from rsi_core.repositories import snapshot
from rsi_core.settings.schema import Settings
from rsi_core.trials.suite import Task
from rsi_worker.runtime.job import Job
from tests.support.ledger import Ledger
from tests.support.teams import Team

# The pages of the tables that uploads write to, with their indexes and their TOAST tables.
STORED = """
WITH named AS (
    SELECT oid, reltoastrelid FROM pg_class WHERE relname IN ('blobs', 'chunks', 'pieces', 'storage_changes')
), tables AS (SELECT oid FROM named UNION SELECT reltoastrelid FROM named)
SELECT sum(pg_relation_size(oid))::bigint FROM pg_class
WHERE oid IN (SELECT oid FROM tables UNION SELECT indexrelid FROM pg_index WHERE indrelid IN (SELECT oid FROM tables))
"""


class Meter(socketserver.ThreadingTCPServer):
    """A relay on loopback that counts the bytes in both directions."""

    daemon_threads, total = True, 0

    def __init__(self, url: str) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self._port = urlsplit(url).port
        self.url = url.replace(f":{self._port}", f":{self.server_address[1]}")
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, near: socket.socket, _address: object) -> None:
        with socket.create_connection(("127.0.0.1", self._port)) as far, selectors.DefaultSelector() as ends:
            ends.register(near, selectors.EVENT_READ, far)
            ends.register(far, selectors.EVENT_READ, near)
            while data := (ready := ends.select()[0][0]).fileobj.recv(2**20):
                self.total += len(data)
                ready.data.sendall(data)


class Source:
    """Each file has 35 lines of the standard library. A number in each line keeps any two apart."""

    def __init__(self, folder: Path, count: int) -> None:
        library = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        lines, self.random = (
            [line for file in library for line in file.read_text().splitlines()],
            random.Random(1),
        )
        starts = (self.random.randrange(len(lines) - 35) for _ in range(count))
        files = {
            f"src/{n // 100}/m{n}.py": "".join(f"{line} # {n}\n" for line in lines[start : start + 35])
            for n, start in enumerate(starts)
        }
        self.folder, self.paths = rig.repository(folder, files | {"AGENTS.md": "# Rules\n"}), list(files)
        self.project = Project(folder, folder, in_git=True, settled_host="pi")

    def change(self) -> None:
        lines = (file := self.folder / self.random.choice(self.paths)).read_text().splitlines(keepends=True)
        lines[self.random.randrange(len(lines))] = f"VALUE = {self.random.getrandbits(64)}\n"
        file.write_text("".join(lines))
        rig.git(self.folder, "-c", "gc.auto=0", "commit", "--message=Change", file)


def _job(ledger: Ledger, team: Team, url: str, folder: Path) -> Job:
    [(team_id,)] = ledger.sql("SELECT id FROM teams WHERE name = %s", team.name)
    return Job(Claim(0, None, Run(team_id=team_id), None), None, ledger.connect(url), None, folder)


@contextmanager
def _checkout(ledger: Ledger, source: Source) -> Iterator[tuple[Meter, Callable[[], object]]]:
    """All that `rsi probe` uploads: the files, the harness, and the host's files."""
    meter, here = Meter(ledger.url), source.project
    client, surface = Client(meter.url, Team(ledger).token(), local=False), checkout.surface_of(here)

    def send() -> None:
        sent = uploads.send_checkout(client, here, surface, Settings())
        uploads.with_host_files(sent, client, here, surface, notes=False)

    yield meter, send


@contextmanager
def _task(ledger: Ledger, source: Source) -> Iterator[tuple[Meter, Callable[[], object]]]:
    """A task on the newest commit: its files and its entry in the suite's list."""
    meter = Meter(ledger.url)
    client = Client(meter.url, Team(ledger).token(), local=False)
    task = Task(id="task", prompt="Mend it.", check="true", ref="HEAD")
    yield meter, lambda: Packer(source.project, source.folder.parent / "suite.toml", [task]).upload(client)


@contextmanager
def _remote(ledger: Ledger, source: Source) -> Iterator[tuple[Meter, Callable[[], object]]]:
    """A worker stores the files that it has fetched. The wire is that to Postgres, with the SQL."""
    meter = Meter(ledger.worker_url)
    job = _job(ledger, Team(ledger), meter.url, source.folder.parent)
    job.database.engine.connect().close()
    yield meter, lambda: job.save_project_files("snapshot", source.folder, source.paths)
    job.database.engine.dispose()


def measure(rounds: int) -> bool:
    met = []
    with rig.scratch() as folder, Ledger(folder, rig.search_path()) as ledger:
        # Postgres grows by pages of 8 KiB, so a small project needs many changes for a fair mean.
        for count, changes in ((300, 40), (50_000, min(rounds, 3))):
            source = Source(folder / str(count), count)
            for name, way in (("a checkout", _checkout), ("a suite's task", _task), ("a remote", _remote)):
                with way(ledger.reset(), source) as (meter, send):
                    wire, stored = [], []
                    for _ in range(1 + changes):
                        source.change()
                        sent, had = meter.total, ledger.sql(STORED)[0][0]
                        send()
                        wire.append(meter.total - sent)
                        stored.append(ledger.sql(STORED)[0][0] - had)
                for what, (first, *later) in (("sent", wire), ("stored", stored)):
                    label = f"{count:,} files, {name}, {what}"
                    met.append(rig.compare(label, mean(later) / 1000, first / 1000, "kB", at_most=0.02))
                print(f"  the dearest change sent {max(wire[1:]) / wire[0]:.2%}", flush=True)
    return all(met)


def first_upload(rounds: int) -> bool:
    """The baseline is a gzipped tar archive that is stored whole."""

    def whole(client: Client, folder: Path, paths: list[str]) -> str:
        with tempfile.TemporaryFile() as file:
            with tarfile.open(fileobj=file, mode="w:gz", compresslevel=1) as archive:
                for path in paths:
                    assert snapshot.is_reachable(folder, path)
                    (entry := tarfile.TarInfo(path)).size = (folder / path).lstat().st_size
                    with (folder / path).open("rb") as content:
                        archive.addfile(entry, content)
            file.seek(0)
            return uploads.send(client, file.read())

    ways = {"pieces": lambda *args: uploads.send_files(*args, harness=False)[0], "whole": whole}
    seconds = {(way, phase): [] for way in ways for phase in ("upload", "unpacking")}
    with rig.scratch() as folder, Ledger(folder, rig.search_path()) as ledger:
        source = Source(folder / "project", 5_000)
        for name, way in [*ways.items()] * rounds:
            team = Team(ledger.reset())
            with rig.scratch() as target:
                job, started = _job(ledger, team, ledger.worker_url, folder), time.monotonic()
                sha, sent = way(team.client(), source.folder, source.paths), time.monotonic()
                job.unpack(sha, target)
                seconds[name, "upload"].append(sent - started)
                seconds[name, "unpacking"].append(time.monotonic() - sent)
            job.database.engine.dispose()
    met = [
        rig.compare(phase, *(median(seconds[way, phase]) for way in ways), "s", at_most=1.1)
        for phase in ("upload", "unpacking")
    ]
    return all(met)
