"""Running a project's `setup`, with the credentials and the network that its repository is trusted with."""

import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from rsi_core import networks
from rsi_core.errors import SetupFailed
from rsi_core.text import advice, one_line, window
from rsi_core.wire.requests import Remote
from rsi_worker.egress import Proxy
from rsi_worker.egress.routes import Routes
from rsi_worker.gateway.upstream import authorities
from rsi_worker.process import processes
from rsi_worker.process.processes import Capture
from rsi_worker.runtime import cache, scratch
from rsi_worker.runtime.job import Job
from rsi_worker.sandbox.box import Box
from rsi_worker.workspaces import setup_secrets
from rsi_worker.workspaces.registries import Registries

SETUP_SECONDS = 1800
_DOWNLOAD_CACHES = {"PIP_CACHE_DIR": "pip", "UV_CACHE_DIR": "uv", "npm_config_cache": "npm"}


def owner(job: Job) -> tuple[int, str | None]:
    """The cache key of what a `setup` leaves. A stranger's URL shares nothing with its project's other sources."""
    source = job.submission.source
    return job.run.project_id, source.url if isinstance(source, Remote) and job.stranger else None


def run(
    job: Job,
    box: Box,
    command: str,
    secrets: Mapping[str, str],
    wrapper: Sequence[str] = (),
    writes: Sequence[Path] = (),
) -> None:
    """Downloads are cached for the next run. `secrets` are the team's, which a stranger never has.

    A `wrapper` is a program that starts the command, and `writes` are its folders.
    """
    registries = Registries(job.shell)
    job.secrets += registries.credentials
    downloads = cache.entry(job, "downloads", owner(job))
    (files := downloads / "files").mkdir(exist_ok=True)
    if job.stranger:
        env, reads = registries.without_credentials(
            box.root / "registries", box.inside(box.root / "registries")
        )
    else:
        env, reads = job.shell.registries, registries.files
    env |= {name: box.inside(files / folder) for name, folder in _DOWNLOAD_CACHES.items()}

    output, proxy, began = Capture(), _proxy(job, registries), time.time()
    if proxy:
        replaced = {"ALL_PROXY", *map(str.upper, proxy.variables)}
        env = {name: value for name, value in env.items() if name.upper() not in replaced} | proxy.variables
    program = box.program(
        [*wrapper, "sh", "-c", command],
        env | dict(secrets),
        online=not proxy,
        reads=reads,
        writes=[files, *writes],
    )
    if proxy:
        assert box.isolated
        program = replace(program, listen_on=proxy.listen_on, more_ports=list(proxy.bridged))
    try:
        with proxy or nullcontext():
            ended = processes.run(program, job.lease, SETUP_SECONDS, output)
    finally:
        cache.mark_changed(job, downloads)
    if ended.exit_code != 0:
        job.save_text(f"{job.step.label or 'setup'}.setup-log", output.text)
        scratch.require_space(output.text)
        said = job.masked(output.text.strip())
        raise SetupFailed(
            f"The setup command `{command}` failed: {ended.killed or f'exit {ended.exit_code}'}. It runs in "
            f'a fresh copy of the project, without ignored files. Fix "setup" in the settings.\n'
            + (f"{_limits(job, proxy, registries)}\n" if proxy else "")
            + window(said, 1500),
            f"{said}\n[{ended.killed}]" if ended.killed else said,
        )
    if proxy and (proxy.refused or (job.stranger and registries.withheld)):
        job.notes.append(f"setup succeeded without all of the network. {_limits(job, proxy, registries)}")
    if not job.stranger:
        setup_secrets.remove_copies(box, job.lease, secrets.values(), registries.credentials, began)


def _proxy(job: Job, registries: Registries) -> Proxy | None:
    """None if `setup` has the worker's own network."""
    more = "" if job.stranger else job.config.setup_allows
    if more == networks.ALL or not job.config.sandbox:
        return None
    allowed = networks.Allowed.parse(more).with_hosts(registries.hosts)
    return Proxy(Routes(allowed, job.shell.proxies, registries.proxy), authorities(job.shell))


def _limits(job: Job, proxy: Proxy, registries: Registries) -> str:
    refused = f" It was refused {one_line(', '.join(proxy.refused), 300)}." if proxy.refused else ""
    rule = f"reaches only public hosts and the configured registries, through an HTTP proxy.{refused}"
    if not job.stranger:
        return f"On this worker, setup {rule} {advice.ALLOW_SETUP}"
    if hosts := registries.withheld:
        rule += (
            f" It was not told of your registry at {', '.join(hosts)}, whose address seems to hold a token."
        )
    also = "" if job.config.setup_allows == networks.ALL else f" {advice.ALLOW_OTHER_HOSTS}"
    return f"The repository is a stranger's, so its setup gets no credential, and {rule} {advice.TRUST}{also}"
