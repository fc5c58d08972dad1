"""The environment in which git may reach a run's remote, its submodules and its LFS server."""

import base64
import os
import shlex
from collections.abc import Mapping

from rsi_core.errors import SettingsError
from rsi_core.repositories import addresses
from rsi_git.access import Access
from rsi_worker import team_secrets
from rsi_worker.runtime.job import Job

# These would point git at the repository that the user's shell was in.
_LOCATING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


def environment(job: Job, access: Access, values: Mapping[str, str]) -> dict[str, str]:
    """The user's own git login on the local cluster. On a shared one, the team's credential and no other.

    `values` are further settings for git.
    """
    settings = dict(values)
    if job.config.local:
        own = {key: value for key, value in job.shell.variables.items() if key not in _LOCATING}
        if not access.own_host:
            # This drops a header that the user's settings send to every host.
            settings["http.extraHeader"] = ""
        return _with(own | {"GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file"}, settings)

    address = addresses.allowed(access.url, job.claim.team.git_hosts)
    secret = team_secrets.for_git(job, address.host)
    is_key = secret is not None and team_secrets.is_key(secret)
    if secret and is_key != (address.scheme == "ssh"):
        has, form = ("an SSH key", "user@host:path") if is_key else ("a token", "https://host/path")
        raise SettingsError(f"Your team has {has} for {address.host}, so write the address as {form}.")
    # A redirect could lead to a host that was not allowed.
    settings["http.followRedirects"] = "false"
    if secret and not is_key:
        login = base64.b64encode((secret if ":" in secret else f"x-access-token:{secret}").encode()).decode()
        # Git LFS downloads from other hosts too, which must not get the header.
        settings[f"http.{address.scheme}://{address.host}/.extraHeader"] = f"Authorization: Basic {login}"
        job.secrets.append(login)
    env = {
        **_bare(job),
        **job.shell.proxies,
        "GIT_ALLOW_PROTOCOL": address.scheme,
        "GIT_SSH_COMMAND": _ssh(job, address.host, secret if is_key else None),
    }
    return _with(env, settings)


def advice(job: Job, url: str) -> str:
    """What to check when the run's own remote cannot be reached."""
    if job.config.local or (address := addresses.parse(url)) is None:
        return "Check the address and your git login."
    file = team_secrets.place(job, "git", address.host)
    if team_secrets.for_git(job, address.host) is None:
        return f"Check the address. If it is private, your team's credential belongs in {file} on the worker."
    return f"Check the address and your team's credential in {file}; no redirect is followed."


def offline(job: Job, values: Mapping[str, str]) -> dict[str, str]:
    """No login, none of the user's settings, and no remote."""
    return _with(_bare(job) | {"GIT_ALLOW_PROTOCOL": ""}, values)


def anonymous(job: Job, proxy: str) -> dict[str, str]:
    """No login and none of the user's settings. Every request, redirected or not, goes to `proxy`."""
    # On a shared cluster, a redirect could lead to a host that was not allowed.
    settings = {"http.proxy": proxy, "http.followRedirects": "initial" if job.config.local else "false"}
    return offline(job, settings) | {"GIT_ALLOW_PROTOCOL": "https:http"}


def _bare(job: Job) -> dict[str, str]:
    return {**job.shell.toolchain, "HOME": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def _with(env: dict[str, str], settings: Mapping[str, str]) -> dict[str, str]:
    first = int(env.get("GIT_CONFIG_COUNT") or 0)
    for number, (key, value) in enumerate(settings.items(), first):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env | {"GIT_CONFIG_COUNT": str(first + len(settings))}


def _ssh(job: Job, host: str, key: str | None) -> str:
    """ssh finds the worker's own keys and settings whatever HOME is, so each is turned off by name."""
    options = ["BatchMode=yes", "IdentitiesOnly=yes", "IdentityAgent=none", "StrictHostKeyChecking=yes"]
    known = job.config.secrets_dir / "known_hosts" if job.config.secrets_dir else os.devnull
    options += [f'UserKnownHostsFile="{known}"', "UpdateHostKeys=no", "ConnectTimeout=30"]
    if key is None:
        options.append("PubkeyAuthentication=no")
    else:
        options.append(f'IdentityFile="{team_secrets.key_file(job, host, key)}"')
    return shlex.join(["ssh", "-F", os.devnull, *(f"-o{option}" for option in options)])
