"""Where an attempt's programs run: a folder to work in and a scratch home, apart from the user's."""

from collections.abc import Mapping, Sequence

from rsi_worker.job import Job
from rsi_worker.processes import Program

_DOWNLOAD_CACHES = {
    "XDG_CACHE_HOME": "xdg",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "npm_config_cache": "npm",
    "YARN_CACHE_FOLDER": "yarn",
}


class Box:
    def __init__(self, job: Job, name: str, subdir: str = "") -> None:
        self._job = job
        self.root = job.folder / name
        self.work, self.home, self.tmp = (self.root / part for part in ("work", "home", "tmp"))
        self.cwd = self.work / subdir
        for folder in (self.work, self.home, self.tmp):
            folder.mkdir(parents=True)

    def program(
        self, argv: Sequence[str], env: Mapping[str, str] | None = None, stdin: bytes = b""
    ) -> Program:
        own = {"HOME": str(self.home), "TMPDIR": str(self.tmp), "CI": "true", "NO_COLOR": "1", "TERM": "dumb"}
        shell = self._job.shell
        return Program(argv, {**shell.toolchain, **shell.proxies, **own, **(env or {})}, self.cwd, stdin)

    def setup(self, command: str) -> Program:
        """The project's `setup`, which may reach registries and keeps its downloads for the next time."""
        cache = self._job.config.worker_dir.resolve() / "downloads" / str(self._job.run.team_id)
        caches = {name: str(cache / folder) for name, folder in _DOWNLOAD_CACHES.items()}
        return self.program(["sh", "-c", command], self._job.shell.registries | caches)
