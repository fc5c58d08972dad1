"""Lint a remote as `rsi lint` would in a plain clone, or record what the command line has found in a folder."""

from functools import partial

from rsi_core.errors import TooLarge
from rsi_core.harness.finding import FindingView
from rsi_core.harness.folder import locate
from rsi_core.limits import MAX_FINDINGS
from rsi_core.runs.kinds.lint import FINDINGS, Linted
from rsi_core.wire.requests import Remote
from rsi_git.entries import GITLINK
from rsi_git.tree import Tree
from rsi_worker.process import bounded
from rsi_worker.repositories import git_login, mirror
from rsi_worker.repositories.linting import Clone
from rsi_worker.runtime.job import Job

_CPU_SECONDS = 120


def run(job: Job) -> Linted:
    source = job.submission.source
    found, checked = (
        _of_remote(job, source)
        if isinstance(source, Remote)
        else (FINDINGS.validate_json(job.read("findings")), {})
    )
    if len(found) > MAX_FINDINGS:
        raise TooLarge(
            f"It has {len(found):,} findings, and a batch keeps at most {MAX_FINDINGS:,} for one repository.",
            terminal="Run `rsi lint` in a checkout.",
        )
    return Linted(
        findings=[
            {**each, "path": job.masked(each["path"]), "message": job.masked(each["message"])}
            for each in found
        ],
        files={job.masked(path): sha for path, sha in checked.items()},
    )


def _of_remote(job: Job, source: Remote) -> tuple[list[FindingView], dict[str, str]]:
    """No program of the repository's runs, and neither a submodule nor an LFS object is fetched."""
    (root := job.folder.resolve() / "files").mkdir()
    with job.lease.off_the_clock(), mirror.fetched(job) as remote:
        commit, _ = remote.resolve(source.ref)
        tree = Tree.of_commit(remote.repository, commit)
        modules = {path for path, entry in tree.entries.items() if entry.mode == GITLINK}
        tree.write(root, tree.entries.keys() - modules, filtered=False)
        for path in modules:
            locate(root, path).mkdir(parents=True, exist_ok=True)

        variables = git_login.offline(job, {}) | {"GIT_DIR": str(remote.repository.folder.resolve())}
        clone = Clone(source.url, commit, tree.entries, root, variables)
        return bounded.call(partial(clone.findings, job.submission.host), job.lease, _CPU_SECONDS)
