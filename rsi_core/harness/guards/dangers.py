"""What the scans of content find, and what no script may do in any language."""

import re
from typing import NamedTuple


class Finding(NamedTuple):
    """Something that a scan of one file objects to."""

    line: int
    # What is wrong and how to fix it.
    problem: str
    # The offending text. A finding with the same text as an earlier one is not new, even on another line.
    evidence: str


DOWNLOAD = "downloads or decodes code and runs it. Use tools that the project already has."
SUDO = "raises its privileges (sudo or the like). Work as the ordinary user."
CREDENTIALS = "reads a credential file. Leave credentials to the tools that own them."
REVERSE_SHELL = "connects a shell to the network. Remove that."
ENVIRONMENT = "sends the environment or a secret over the network. Remove that."

CREDENTIAL_FILE = re.compile(
    r"(?<![\w.-])(?:\.ssh(?:/(?![\w.*-]{,60}\.pub\b|known_hosts|config\b)|\Z)|id_(?:rsa|dsa|ecdsa|ed25519)\b(?!\.pub)"
    r"|\.aws(?:/credentials|/?\Z)|\.netrc\b|\.git-credentials|\.pgpass|\.pypirc|\.gnupg|\.kube/config"
    r"|\.docker/config\.json|gh/hosts\.yml|\.config/gcloud|\.\w{1,20}/(?:agent/)?auth\.json"
    r"|\.credentials\.json|\.\w{1,20}/settings\.local\.json)"
    r"|(?:_HOME|_DIR)\}?/auth\.json|(?:~|HOME\}?)/\.\w{1,20}\.json\b"
    r"|(?:~|HOME\}?)/\.npmrc|/etc/g?shadow\b|/proc/[^/\s]{1,20}/environ"
)
