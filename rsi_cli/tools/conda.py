"""Installing conda-forge's packages."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

import rattler
from rattler.install import InstallerReporter

from rsi_cli.tools import cache, display


def install(specs: Sequence[str], title: str, prefix: Path) -> None:
    with display.fetching(f"{title} from conda-forge") as report:
        try:
            asyncio.run(_install(specs, prefix, report))
        except Exception as error:  # Rattler's errors share no narrower base.
            raise cache.InstallFailed(str(error).strip()) from error


async def _install(specs: Sequence[str], prefix: Path, report: Callable[[int, int], None]) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=cache.folder() / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    reporter = _Reporter(records, report)  # type: ignore[abstract]  # The other hooks default to nothing.
    await rattler.install(records, prefix, cache_dir=cache.folder() / "packages", reporter=reporter)


class _Reporter(InstallerReporter):
    """Counts the bytes of all packages together. One that is already cached counts at once."""

    def __init__(self, records: Sequence[rattler.RepoDataRecord], report: Callable[[int, int], None]) -> None:
        self._names = [record.name.normalized for record in records]
        self._sizes = [record.size or 0 for record in records]
        self._done = [0] * len(records)
        self._report = report

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return self._names.index(package_name)

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self._done[download_idx] = progress
        self._report(sum(self._done), sum(self._sizes))

    def on_populate_cache_complete(self, cache_entry: int) -> None:
        self.on_download_progress(cache_entry, self._sizes[cache_entry], None)
