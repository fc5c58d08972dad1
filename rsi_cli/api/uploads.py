"""Uploading a checkout's files. The cluster is sent only the pieces that the team has not uploaded before."""

import base64
import hashlib
import io
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

import rsi_hosts
from rsi_cli.api.client import Client
from rsi_cli.project import git, host_files, model_choice
from rsi_cli.project.checkout import files_of, from_root, real_suites
from rsi_cli.project.location import Project
from rsi_core.harness import host_settings
from rsi_core.harness.folder import real_paths
from rsi_core.harness.layout import HostName, is_suite
from rsi_core.harness.loading.host_files import HostFiles
from rsi_core.harness.sharing import archives
from rsi_core.harness.surface import Surface
from rsi_core.repositories import snapshot
from rsi_core.repositories.pieces import Tree
from rsi_core.settings.schema import Settings
from rsi_core.trials.suite import PACKED, Packed
from rsi_core.trials.withheld import checks_of_default_suites, default_suites
from rsi_core.wire.requests import Checkout
from rsi_git.tree import is_within
from rsi_hosts.own_files import suite_names


def send_checkout(
    client: Client, project: Project, surface: Surface, settings: Settings, without: Collection[str] = ()
) -> Checkout:
    """The harness is uploaded apart from the other files, so that an adoption changes no snapshot."""
    files = files_of(project, settings)
    files.require_harness_on_disk(surface)
    paths = files.working_tree.files().keys() - real_suites(project)
    own = {from_root(project, path) for path in (surface.layout.settings, *surface.links)}
    paths |= own
    libraries = [from_root(project, path) for path in settings.libraries]
    suites = default_suites(project.root, {*paths, *(from_root(project, name) for name in suite_names())})
    paths -= {*real_paths(surface, project.subdir), *without, *suites.values()}
    paths = {
        path for path in paths if not is_suite(path) and not any(is_within(path, top) for top in libraries)
    }
    with files.written(files.working_tree, paths) as (folder, warnings):
        files.add_from_disk(folder, paths & own)
        archive_sha, link_warnings = send_project_files(client, folder, paths)
    return Checkout(
        subdir=project.subdir,
        snapshot=archive_sha,
        surface=send_surface(client, surface),
        commit=git.commit(project.root, "HEAD") if project.in_git else None,
        warnings=files.working_tree.left_out() + warnings + link_warnings,
        location=project.location,
        hidden_checks=checks_of_default_suites(project.root, suites),
        choice=model_choice.of(project),
    )


def send_bare_checkout(client: Client, project: Project, surface: Surface) -> Checkout:
    """For a run that needs the harness and none of the project's other files."""
    return Checkout(
        subdir=project.subdir,
        snapshot=None,
        surface=send_surface(client, surface),
        commit=None,
        warnings=[],
        location=project.location,
        choice=model_choice.of(project),
    )


def send_empty_checkout(client: Client, host: HostName | None) -> Checkout:
    """For a run that needs none of a project's files."""
    empty = send_surface(client, Surface.empty(rsi_hosts.layout_of(host)))
    return Checkout(subdir="", snapshot=None, surface=empty, commit=None, warnings=[])


def with_host_files(
    source: Checkout,
    client: Client,
    project: Project,
    surface: Surface,
    others: Sequence[Surface] = (),
    *,
    notes: bool,
) -> Checkout:
    found = host_files.find(project, surface)
    sha, warnings = send_host_files(client, project, found), found.notes if notes else []
    sent = {"host_files": sha, "other_hosts": send_other_hosts(client, project, others)}
    return source.model_copy(update={**sent, "warnings": source.warnings + warnings})


def send_other_hosts(client: Client, project: Project, others: Sequence[Surface]) -> dict[HostName, str]:
    sent = {}
    for surface in others:
        with tempfile.TemporaryDirectory(prefix="rsi-") as name:
            folder = Path(name).resolve()
            paths = host_files.write(project, host_files.find(project, surface), folder)
            sent[surface.host], _ = send_files(
                client, folder, {*paths, archives.add_surface(folder, surface)}
            )
    return sent


def send_host_files(client: Client, project: Project, found: HostFiles) -> str:
    with tempfile.TemporaryDirectory(prefix="rsi-") as name:
        folder = Path(name).resolve()
        return send_files(client, folder, host_files.write(project, found, folder))[0]


def send_surface(client: Client, surface: Surface) -> str:
    return _send_tree(client, Tree.of_bytes(surface.model_dump_json().encode()), harness=True)


def send_suite(client: Client, tasks: list[Packed]) -> str:
    return _send_tree(client, Tree.of_bytes(PACKED.dump_json(tasks)), harness=False)


def send_project_files(client: Client, folder: Path, paths: Collection[str]) -> tuple[str, list[str]]:
    """Like `send_files`, for a temporary copy of a project. The secrets in any host's settings stay behind."""
    return send_files(client, folder, host_settings.scrub(folder, paths, rsi_hosts.layouts()), harness=False)


def send_files(
    client: Client, folder: Path, paths: Collection[str], *, harness: bool = True
) -> tuple[str, list[str]]:
    """Returns the archive's name, and warnings. A harness's files may pass the team's storage quota a little."""
    with tempfile.TemporaryFile() as archive:
        warnings = snapshot.pack(folder, paths, archive)
        return _send_tree(client, snapshot.tree_of(archive), harness=harness), warnings


def _send_tree(client: Client, tree: Tree, *, harness: bool) -> str:
    path, query = f"/trees/{tree.root.hex()}", "?harness=true" if harness else ""

    def ask(prefixes: bytes) -> list[int] | None:
        question = {"prefixes": base64.b64encode(prefixes).decode()}
        lacking: list[int] | None = client.post(f"{path}/lacking{query}", question, repeatable=True)[
            "lacking"
        ]
        return lacking

    return tree.send(ask, lambda bundle: client.put(path + query, bundle))


def send(client: Client, content: bytes) -> str:
    """For content that has no earlier version to share pieces with."""
    sha = hashlib.sha256(content).hexdigest()
    if not client.get(f"/blobs/{sha}/presence")["present"]:
        client.put(f"/blobs/{sha}", io.BytesIO(content))
    return sha
