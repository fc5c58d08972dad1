"""What a file's name says about whether it may be part of a surface, which is uploaded."""

import posixpath
import re

from rsi_core.atomic import STAGED_SUFFIX
from rsi_core.judging.names import declares_dependencies, is_code

# Files and folders that tools generate. They are never the project's own, even where git does not ignore them.
GENERATED = frozenset({".git", ".venv", "node_modules", "__pycache__", ".DS_Store"})
# The files in which package managers, curl and git keep a login.
LOGIN_FILES = (".npmrc", ".netrc", ".pypirc", ".git-credentials")
# A list of MCP servers, which often holds their logins.
SERVERS = ".mcp.json"
# The other credential files that a skill's scripts may keep beside them.
_CREDENTIALS = re.compile(
    r"(?i)(.*[._-])?(credentials?|secrets?|token|cookies|service.account)([._-].*)?\.(json|ya?ml|toml|ini|txt|pickle)"
    r"|.*\.(pem|key|p12|pfx)|id_(rsa|dsa|ecdsa|ed25519)|\.token"
)
_SECRET_WORD = re.compile(r"(?i)\.?(secrets?|credentials?|passwords?|token|cookies|ssh|aws)(\..*)?")
_MARKDOWN = (".md", ".mdc", ".mdx", ".markdown")
_RECORDS = re.compile(r"(?i)\.?(logs?|state|cache|tmp)|.*\.(log|jsonl|db|sqlite3?)|.*\.local\..*")
# Tests keep whole projects in such folders, with rules and settings that are their data.
_SAMPLES = re.compile(r"(?i)_*(fixtures?|test[_-]?data|snapshots?|goldens?)_*")


def is_private(path: str) -> bool:
    """Whether the file is one machine's own, unless git tracks it."""
    name = posixpath.basename(path)
    return name.startswith(".env") or name == SERVERS


def is_generated_or_private(name: str) -> bool:
    """Whether a file or folder of this name is one that tools leave behind, or holds a machine's own settings."""
    return name in GENERATED or is_private(name) or name.endswith(STAGED_SUFFIX)


def is_off_surface(name: str) -> bool:
    """Whether a file or folder of this name is kept out of every surface."""
    return is_generated_or_private(name) or name.lower() in LOGIN_FILES or bool(_CREDENTIALS.fullmatch(name))


def names_secret(path: str) -> bool:
    """A stricter test than `is_off_surface`, for a file outside the folders of the components."""
    return any(is_off_surface(name) or _SECRET_WORD.fullmatch(name) for name in path.split("/"))


def is_record(path: str) -> bool:
    """Whether a path in a folder of hooks is what they write, such as a log of the user's prompts."""
    return any(map(_RECORDS.fullmatch, path.split("/")))


def is_sample(path: str) -> bool:
    return any(map(_SAMPLES.fullmatch, path.split("/")[:-1]))


def is_markdown(path: str) -> bool:
    return path.lower().endswith(_MARKDOWN)


def is_document(path: str) -> bool:
    is_text = is_markdown(path) or path.lower().endswith((".txt", ".rst", ".adoc"))
    return is_text and not declares_dependencies(path)


def is_program(path: str) -> bool:
    """By its ending, or by having none in a folder of scripts."""
    *folders, name = path.split("/")
    return is_code(name) or ("." not in name and "scripts" in folders)
