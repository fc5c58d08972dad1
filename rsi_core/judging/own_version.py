"""The one change to what `setup` reads that is known not to matter: a project's own version, under `npm ci`."""

import json
import re
from collections.abc import Collection

MANIFEST, LOCK = "package.json", "package-lock.json"
# The one file into which npm copies the version.
INSTALLED_LOCK = "node_modules/.package-lock.json"
_NPM_CI = re.compile(r"npm (ci|clean-install)( --[\w-]+(=[\w-]+)?)*")
# npm runs these as it installs, and gives them the version.
_HOOK = re.compile(r"(pre|post)?(install|prepare|prepublish|dependencies)")
_VERSION = re.compile(r'("version":\s*)"[^"]*"')


def left_out(setup: str, names: Collection[str], manifest: bytes, lock: bytes) -> dict[str, str]:
    """Both files without the version. Empty if `setup` may use it. `names` are those in the project's folder."""
    if not _NPM_CI.fullmatch(setup.strip()) or any(name.endswith(".gyp") for name in names):
        return {}
    try:
        declared, locked = json.loads(manifest), json.loads(lock)
        has_hooks = any(map(_HOOK.fullmatch, declared.get("scripts", ())))
        # A link is a workspace or a `file:` dependency, whose hooks run too.
        has_links = "workspaces" in declared or any(each.get("link") for each in locked["packages"].values())
        if has_hooks or has_links or not isinstance(declared["version"], str):
            return {}
        for table in (declared, locked, locked["packages"][""]):
            table["version"] = ""
        return {MANIFEST: json.dumps(declared), LOCK: json.dumps(locked)}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return {}


def put_back(installed_lock: bytes, manifest: bytes) -> bytes:
    """`INSTALLED_LOCK` as npm would have written it for this manifest."""
    head, packages, rest = installed_lock.decode(errors="surrogateescape").partition('"packages"')
    version = json.dumps(json.loads(manifest)["version"])
    head = _VERSION.sub(lambda found: found[1] + version, head, count=1)
    return f"{head}{packages}{rest}".encode(errors="surrogateescape")
