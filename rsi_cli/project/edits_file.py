"""Reading a file of edits that a person wrote."""

import re
from pathlib import Path

from rsi_core.errors import Invalid, TooLarge, UsageError
from rsi_core.harness.guards import secrets
from rsi_core.limits import MAX_EDITS_BYTES, MIB
from rsi_core.missions.replies import parse_proposal

_SAID_TO_A_MODEL = re.compile(r" (?:The reply was cut off\. Send it again|If the reply was cut off), [^.]*\.")


def read(path: Path) -> str:
    """The text, if it is well formed."""
    if not path.is_file():
        raise UsageError(f"{path} is not a file.")
    if path.stat().st_size > MAX_EDITS_BYTES:
        raise TooLarge(f"{path} is larger than the limit of {MAX_EDITS_BYTES // MIB} MiB for edits.")
    try:
        parse_proposal(text := path.read_text("utf-8-sig"), len(text))
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except Invalid as error:
        problem = _SAID_TO_A_MODEL.sub("", str(error)).replace("The reply", "It")
        raise UsageError(f"{path}: {problem.replace('Answer in', 'Write it in')}") from None
    return text


def read_without_secrets(path: Path) -> str:
    """For edits to files that are elsewhere, which the guards see only after the upload."""
    for found in secrets.scan(text := read(path)):
        raise Invalid(f"{path} line {found.line} {found.problem}")
    return text
