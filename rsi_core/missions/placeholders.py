"""Recognising text that only stands for what a model should have written."""

import re

_STUFF = (
    r"(?:text|rules?|contents?|instructions?|words|description|notes?|changes?|file|replacement|skill|code)"
)
_ELLIPSIS = r"(?:…|\.\.\.)"
_OPEN, _CLOSE = r"(?:<!--|[<\[({]+)[\s….]*", r"[\s….]*(?:-->|[>\])}]+)"
# List marks and a frontmatter key may precede these, and they fill the rest of their line.
_WHOLE_LINE = re.compile(
    rf"""[\s>*+#-]*(?:\d+[.)]\s*)?(?:(?:name|description):\s*)?["'`*]*(?:
        {_ELLIPSIS}|(?-i:NAME)|placeholder|lorem\ ipsum.*
        |{_ELLIPSIS}?\ ?{_OPEN}(?:the\ )?(?:rest\ of|existing|previous|remaining)\ (?:\w+\ )?{_STUFF}(?:\ \w+)?{_CLOSE}
        |{_OPEN}[\w\s…-]*\b{_STUFF}\b[\w\s…-]*\b(?:here|unchanged){_CLOSE}
        |[<\[{{]+(?:insert|add|write|describe|your|the|a|new)[\s_-]+[\w\s-]*[>\]}}]+
        |\[{_STUFF}\]|\{{+\ ?{_STUFF}\ ?\}}+
        |(?:(?:your|insert|add|write|put|the|new)\ )*{_STUFF}\ (?:goes\ |go\ )?here
        |(?:the\ )?(?:new\ )?{_STUFF}\ to\ (?:add|append|insert)\ at\ the\ end(?:\ of\ the\ file)?
        |the\ whole\ file|its\ replacement|the\ new\ rule|your\ own\ words
    )["'`*.!]*\s*""",
    re.IGNORECASE | re.VERBOSE,
)
# The same, but a heading may read like this.
_UNLESS_A_HEADING = re.compile(
    rf"""[\s>*+-]*(?:\d+[.)]\s*)?(?:description:\s*)?["'`*]*(?:
        (?-i:TODO|TBD)(?::?\ (?:add|write|fill)\b.*)?|(?-i:text)|rule\ \d
        |(?:the\ )?(?:new\ )?{_STUFF}\ to\ (?:add|append|insert)
    )["'`*.]*\s*""",
    re.IGNORECASE | re.VERBOSE,
)
# A gap within a sentence, such as those of the missions' own example.
_GAP = re.compile(
    rf"""\b(?:when\ you|always|never)\ {_ELLIPSIS}(?:[,.]|\s*$)
    |[<\[](?:insert|describe|your)\ [\w\s]+\ here[>\]](?![(\[])
    |[*+-]\ <{_STUFF}>\s*$""",
    re.IGNORECASE | re.VERBOSE,
)
_PATH = re.compile(r"…|\.\.\.|[<>*]|(?:^|/)(?:NAME|(?i:(?:your|my)?[-_]?skill[-_]name))(?:[./]|$)")
_LONGEST_LINE = 200


def is_in_line(line: str) -> bool:
    whole = len(line) < _LONGEST_LINE and (_WHOLE_LINE.fullmatch(line) or _UNLESS_A_HEADING.fullmatch(line))
    return bool(whole or _GAP.search(without_code(line)))


def is_in_path(path: str) -> bool:
    return bool(_PATH.search(path))


def without_code(line: str) -> str:
    """Within backticks, an ellipsis or a tag can be meant."""
    return re.sub("(?<!`)(`+)[^`]+?\\1(?!`)", "CODE", line)
