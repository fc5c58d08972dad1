"""Where an attempt's programs run: a folder to work in and a scratch home, in a sandbox if there is one."""

import os
import shutil
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import rsi_hosts
from rsi_core import isolation
from rsi_core.errors import Refused
from rsi_core.limits import MIB
from rsi_core.text import advice
from rsi_core.wire.requests import Checkout
from rsi_worker.process import entry
from rsi_worker.process.environment import IN_PROBE
from rsi_worker.process.processes import BARE_PYTHON, Program
from rsi_worker.process.resources import Limits
from rsi_worker.runtime.job import Job
from rsi_worker.sandbox import OOM_FIRST, editable, identity, mounts, seccomp, toolchain

# Paths are the same in every sandbox, so that the agent's system prompt is too.
INSIDE = Path("/rsi")


def require_sandbox(job: Job) -> None:
    if not job.config.sandbox and job.stranger:
        raise Refused(
            "The repository is a stranger's, and this worker has no sandbox to keep its code from your files, "
            f"keys and network. {advice.TRUST}"
        )


class Box:
    def __init__(self, job: Job, name: str, subdir: str = "", network: bool = False) -> None:
        require_sandbox(job)
        self._job, self._config, self.network = job, job.config, network
        self.sandboxed = job.config.sandbox
        self.root = job.folder / name
        self.work, self.home, self.tmp = (self.root / part for part in ("work", "home", "tmp"))
        self.cwd = self.work / subdir
        for folder in (self.work, self.home, self.tmp):
            folder.mkdir(parents=True)
        # The lower layer of each folder that is an overlay.
        self._below: dict[Path, Path] = {}
        # Folders of the worker's that programs see at another path, and cannot change.
        self._shown: dict[Path, Path] = {}
        self._link_user_site()
        (self.home / ".gitconfig").write_text(identity.git_config(job.run.id, dict(job.shell.variables)))

    def show(self, folder: Path, name: str) -> None:
        """Programs find `folder` under `name` in their working folder. Only a sandbox keeps them from writing."""
        if self.sandboxed:
            (self.work / name).mkdir()
            self._shown[self.work / name] = folder
        else:
            # Searches do not follow a symbolic link, so the files get hard links.
            shutil.copytree(folder, self.work / name, symlinks=True, copy_function=_link_or_copy)

    def overlay(self, layer: Path, parts: Sequence[str]) -> None:
        """Use the folders of `layer` as lower layers. The box's own folders then hold only the changes."""
        for part in parts:
            self._below[self.root / part] = layer / part
            (self.root / part).mkdir(exist_ok=True)
            (self.root / "overlay" / part).mkdir(parents=True)

    @property
    def below(self) -> Path | None:
        """The lower layer of the working folder, if that is an overlay."""
        return self._below.get(self.work)

    def _link_user_site(self) -> None:
        """Python looks in the home folder for what `pip install --user` has put there."""
        home = self._job.shell.home
        for site in home.glob(".local/lib/python*/site-packages"):
            own = self.home / site.relative_to(home)
            own.mkdir(parents=True)
            (own / "user.pth").write_text(f"import site; site.addsitedir({str(site)!a})\n")

    @property
    def isolated(self) -> bool:
        return self.sandboxed and not self.network

    def inside(self, path: Path) -> str:
        """The path at which programs in the box see one of the box's or the worker's folders."""
        for top in (self.root, self._config.worker_dir) if self.sandboxed else ():
            if path.is_relative_to(top):
                return str(INSIDE / path.relative_to(top))
        return str(path)

    def program(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] | None = None,
        *,
        stdin: bytes = b"",
        cwd: Path | None = None,
        online: bool = False,
        reads: Sequence[Path] = (),
        writes: Sequence[Path] = (),
    ) -> Program:
        """Besides the box and the toolchain, the program sees only what it `reads` and `writes`."""
        shell, config, online = self._job.shell, self._config, online or not self.isolated
        own = {"HOME": self.inside(self.home), "TMPDIR": self.inside(self.tmp)}
        own |= shell.preferences | IN_PROBE
        proxies = shell.anonymous_proxies if self._job.stranger else shell.proxies
        env = {**shell.toolchain, **(proxies if online else {}), **own, **(env or {})}
        limits = Limits(
            memory=config.max_memory_mb * MIB,
            disk=config.max_disk_mb * MIB,
            output=config.max_output_mb * MIB,
            processes=config.max_processes,
            folder=self.root,
            caches=[path for path in writes if not path.is_relative_to(self.root)],
        )
        if not self.sandboxed:
            return Program(argv, env | self._python_path(env), cwd or self.cwd, stdin, limits)

        network = ["--share-net"] if online else []
        own_folders = [path for path in (self.work, self.home, self.tmp) if path not in reads]
        seen = self._mounts(argv[0], reads, [*own_folders, *writes])
        # The kernel's limits are higher than the worker's, so that the worker acts first and names the cause.
        backstops = [str(2 * limits.threads), str(2 * limits.disk)]
        start = [*BARE_PYTHON, str(INSIDE / "entry.py"), *backstops, self.inside(cwd or self.cwd), *argv]
        binary = shutil.which(config.bwrap) or config.bwrap
        bwrap = [*OOM_FIRST, binary, *isolation.FLAGS, *network, *seen, "--chdir", "/"]
        rules = seccomp.program(os.uname().machine) if self._job.stranger else b""
        return Program([*bwrap, "--", *start], env, self.root, stdin, limits, sandboxed=True, seccomp=rules)

    @property
    def checkout(self) -> Path | None:
        """The user's folder that the run's files came from, if it is on this machine."""
        submission = self._job.submission
        checkout = self._job.shell.checkout if isinstance(submission.source, Checkout) else None
        # The runs of a batch share one shell, and each has a folder of its own.
        if checkout and (listed := submission.listed_as):
            above = (Path(listed), *Path(listed).parents)
            return next((folder for folder in above if os.path.exists(folder / ".git")), above[0])
        return checkout

    def _python_path(self, env: Mapping[str, str]) -> dict[str, str]:
        """Without a sandbox, only PYTHONPATH can put the workspace before the checkout."""
        if (checkout := self.checkout) is None:
            return {}
        shell = self._job.shell
        roots = editable.import_roots(self._job.run.id, shell.toolchain["PATH"], shell.home, checkout)
        stated = [Path(part) for part in env.get("PYTHONPATH", "").split(os.pathsep) if part]
        roots = [*(part.relative_to(checkout) for part in stated if part.is_relative_to(checkout)), *roots]
        folders = [*(self.work / root for root in roots), *stated]
        return {"PYTHONPATH": os.pathsep.join(map(str, folders))} if roots else {}

    def _mounts(self, program: str, reads: Sequence[Path], writes: Sequence[Path]) -> list[str]:
        shell, config = self._job.shell, self._config
        programs = tuple(Path(path) for path in (BARE_PYTHON[0], program) if os.path.isabs(path))
        read = {*_toolchain(self._job.run.id, tuple(shell.toolchain.items()), programs, shell.home)}
        own = {INSIDE / "entry.py": ["--ro-bind", entry.__file__, str(INSIDE / "entry.py")]}
        own |= identity.accounts(self.root, self.inside(self.home))
        for path in (*reads, *writes):
            if (inside := self.inside(path)) == str(path):
                read.add(path)
            elif below := self._below.get(path):
                scratch = self.root / "overlay" / path.name
                layers = ["--overlay-src", str(below), "--overlay", str(path)]
                own[Path(inside)] = [*layers, str(scratch), inside]
            else:
                own[Path(inside)] = ["--bind" if path in writes else "--ro-bind", str(path), inside]
        for place, folder in self._shown.items():
            own[Path(self.inside(place))] = ["--ro-bind", str(folder), self.inside(place)]
        hidden = [config.worker_dir, shell.home, *map(shell.agent_folder, rsi_hosts.layouts()), Path.cwd()]
        hidden += [config.secrets_dir] if config.secrets_dir else []
        hidden += mounts.activation_files(read) if self._job.stranger else []
        # The user may be in one project, with its root on PATH, and start a run on another.
        hidden += [top for top in read & {shell.checkout} if top and os.path.exists(top / ".git")]
        work = [self.work, self.below] if self.below else [self.work]
        alias = mounts.Alias(checkout, work, INSIDE / "work") if (checkout := self.checkout) else None
        return mounts.arguments(read, hidden, own, alias)


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


@lru_cache(maxsize=256)
def _toolchain(
    _run_id: int, variables: tuple[tuple[str, str], ...], programs: tuple[Path, ...], home: Path
) -> set[Path]:
    """Looked for once per run, since what is installed can change between runs."""
    return toolchain.needed(dict(variables), programs, home)
