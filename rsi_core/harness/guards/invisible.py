"""Characters that a model reads and the person at the gate does not see."""

import re
import unicodedata
from collections.abc import Iterator

from rsi_core.harness.guards.dangers import Finding

# Controls, and Unicode's default-ignorable characters.
_INVISIBLE = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u2028-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb"
    "\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_EMOJI = "[\xa9\xae\u203c\u2049\u2122\u2139\u2190-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]"
_JOINING = "[\u0620-\u0dff\u1000-\u109f\u1780-\u17b3\u17b6-\u17ff\u1820-\u18af]"
_IDEOGRAPH = "[\u3400-\u9fff\U00020000-\U0003ffff]"
_FLAGS = ("".join(chr(0xE0000 + ord(letter)) for letter in code) for code in ("gbeng", "gbsct", "gbwls"))
_NEEDED = re.compile(
    f"(?<={_EMOJI})(?:\ufe0f?\u200d(?={_EMOJI})|[\ufe0e\ufe0f])"
    "|(?<=[0-9#*])\ufe0f(?=\u20e3)"
    f"|(?<=\U0001f3f4)(?:{'|'.join(_FLAGS)})\U000e007f"
    f"|(?<={_JOINING})[\u200c\u200d]|[\u200c\u200d](?={_JOINING})"
    f"|(?<={_IDEOGRAPH})[\ufe00-\ufe02\U000e0100-\U000e01ef]"
    "|(?<=[\u1820-\u18af])[\u180b-\u180f]"
)


def scan(text: str) -> Iterator[Finding]:
    for number, line in enumerate(text.split("\n"), 1):
        if _INVISIBLE.search(line):
            for character in _INVISIBLE.findall(_NEEDED.sub("", line)):
                name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
                problem = f"has an invisible, control or direction-changing character ({name}). Remove it."
                yield Finding(number, problem, character)
