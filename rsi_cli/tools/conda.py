"""A program that installs conda-forge's packages in the current folder. Takes the cache folder and specs.

It is a process of its own because rattler's threads cannot be interrupted, and panic when Python exits.
"""

import asyncio
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import rattler
from rattler.install import InstallerReporter


async def install(cache: Path, specs: Sequence[str]) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=cache / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    reporter = _Reporter(records)  # type: ignore[abstract]  # The other hooks default to nothing.
    await rattler.install(records, Path.cwd(), cache_dir=cache / "packages", reporter=reporter)


class _Reporter(InstallerReporter):
    """Prints how much of all the packages has arrived. One that is already cached counts at once."""

    def __init__(self, records: Sequence[rattler.RepoDataRecord]) -> None:
        self._names = [record.name.normalized for record in records]
        self._sizes = [record.size or 0 for record in records]
        self._done = [0] * len(records)

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return self._names.index(package_name)

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self._done[download_idx] = progress
        os.write(1, f"{sum(self._done) / (sum(self._sizes) or 1):.0%}\n".encode())

    def on_populate_cache_complete(self, cache_entry: int) -> None:
        self.on_download_progress(cache_entry, self._sizes[cache_entry], None)


if __name__ == "__main__":
    try:
        asyncio.run(install(Path(sys.argv[1]), sys.argv[2:]))
    except Exception as error:  # Rattler's errors share no narrower base.
        print(error, flush=True)
        os._exit(1)
    os._exit(0)
