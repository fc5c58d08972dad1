"""Editable installs of the user's checkout. Without a sandbox they would test its code in place of the agent's."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

_SITE = "lib/python*/site-packages"
# Setuptools' finder holds a dictionary from each package's name to its folder.
_MAPPING = re.compile(r"^MAPPING\b.*", re.M)
_PACKAGE = re.compile(r"'([\w.]+)': '([^']+)'")


@lru_cache(maxsize=256)
def import_roots(_run_id: int, path: str, home: Path, checkout: Path) -> list[Path]:
    """The folders of the checkout, relative to it, from which the Pythons on `path` import."""
    prefixes = [
        *(Path(folder).parent for folder in path.split(":") if folder.startswith("/")),
        home / ".local",
    ]
    sites = (site for prefix in dict.fromkeys(prefixes) for site in prefix.glob(_SITE))
    roots, top = (root.resolve() for site in sites for root in _named_in(site)), checkout.resolve()
    return list(dict.fromkeys(root.relative_to(top) for root in roots if root.is_relative_to(top)))


def _named_in(site: Path) -> Iterator[Path]:
    for file in sorted(site.glob("*.pth")):
        with suppress(OSError):
            yield from (
                Path(line) for line in file.read_text(errors="replace").splitlines() if line.startswith("/")
            )
    for file in sorted(site.glob("__editable__*_finder.py")):
        with suppress(OSError):
            for name, folder in _PACKAGE.findall("".join(_MAPPING.findall(file.read_text(errors="replace")))):
                if folder.endswith(below := f"/{name.replace('.', '/')}"):
                    yield Path(folder.removesuffix(below))
