"""Harness files are committed and sent to a model with every request, so they may hold no secret."""

import re
from collections.abc import Iterator

from rsi_core.harness.guards.dangers import Finding
from rsi_core.text.masking import find_secrets

# Values that look like examples. They are masked in transcripts, but are no reason to refuse a change.
_EXAMPLE = re.compile(
    r"(?:postgres|mysql|redis|guest|root|admin|user|pass|passwd|pwd?|secret|password|token)\d{,3}\Z"
    r"|(?:test|dev|local|my)(?:ing|elopment)?(?:[_-]|\Z|pass|secret|token)"
    r"|.*(?:example|your|optional|change.?me|placeholder|dummy|fake|redacted|xxxx|\.\.\.)",
    re.IGNORECASE,
)


def scan(text: str) -> Iterator[Finding]:
    line, position = 1, 0
    for secret in find_secrets(text):
        line += text.count("\n", position, secret.start)
        position = secret.start
        value = text[secret.start : secret.end]
        if secret.certain or not _EXAMPLE.match(value):
            yield Finding(line, f"holds {secret.kind}. Remove it, and name an environment variable.", value)
