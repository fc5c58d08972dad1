"""Recognising text that only stands for what a model should have written."""

import re

_NOUN = (
    r"(?:text|rules?|contents?|instructions?|words|description|notes?|changes?|file|replacement|skill|code)"
)
_ELLIPSIS = r"(?:…|\.\.\.)"
_OPEN, _CLOSE = r"(?:<!--|[<\[({]+)[\s….]*", r"[\s….]*(?:-->|[>\])}]+)"
# Placeholders that fill a line, after any list mark or frontmatter key.
_WHOLE_LINE = re.compile(
    rf"""[\s>*+#-]*(?:\d+[.)]\s*)?(?:(?:name|description):\s*)?["'`*]*(?:
        {_ELLIPSIS}|(?-i:NAME)|placeholder|lorem\ ipsum.*
        |{_ELLIPSIS}?\ ?{_OPEN}(?:the\ )?(?:rest\ of|existing|previous|remaining)\ (?:\w+\ )?{_NOUN}(?:\ \w+)?{_CLOSE}
        |{_OPEN}[\w\s…-]*\b{_NOUN}\b[\w\s…-]*\b(?:here|unchanged){_CLOSE}
        |[<\[{{]+(?:insert|add|write|describe|your|the|a|new)[\s_-]+[\w\s-]*[>\]}}]+
        |\[{_NOUN}\]|\{{+\ ?{_NOUN}\ ?\}}+
        |(?:(?:your|insert|add|write|put|the|new)\ )*{_NOUN}\ (?:goes\ |go\ )?here
        |(?:the\ )?(?:new\ )?{_NOUN}\ to\ (?:add|append|insert)\ at\ the\ end(?:\ of\ the\ file)?
        |the\ whole\ file|its\ replacement|the\ new\ rule|your\ own\ words
    )["'`*.!]*\s*""",
    re.IGNORECASE | re.VERBOSE,
)
# Placeholders that fill a line, but that could be real text in a heading.
_UNLESS_A_HEADING = re.compile(
    rf"""[\s>*+-]*(?:\d+[.)]\s*)?(?:description:\s*)?["'`*]*(?:
        (?-i:TODO|TBD)(?::?\ (?:add|write|fill)\b.*)?|(?-i:text)|rule\ \d
        |(?:the\ )?(?:new\ )?{_NOUN}\ to\ (?:add|append|insert)
    )["'`*.]*\s*""",
    re.IGNORECASE | re.VERBOSE,
)
# A placeholder within a sentence, such as those in the missions' own example.
_GAP = re.compile(
    rf"""\b(?:when\ you|always|never)\ {_ELLIPSIS}(?:[,.]|\s*$)
    |[<\[](?:insert|describe|your)\ [\w\s]+\ here[>\]](?![(\[])
    |[*+-]\ <{_NOUN}>\s*$""",
    re.IGNORECASE | re.VERBOSE,
)
_PATH = re.compile(r"…|\.\.\.|[<>*]|(?:^|/)(?:NAME|FOLDER|(?i:(?:your|my)?[-_]?skill[-_]name))(?:[./]|$)")
_LONGEST_LINE = 200


def is_in_line(line: str) -> bool:
    whole = len(line) < _LONGEST_LINE and (_WHOLE_LINE.fullmatch(line) or _UNLESS_A_HEADING.fullmatch(line))
    return bool(whole or _GAP.search(without_code(line)))


def is_in_path(path: str) -> bool:
    return bool(_PATH.search(path))


def without_code(line: str) -> str:
    """Within backticks, an ellipsis or a tag may be intended."""
    return re.sub("(?<!`)(`+)[^`]+?\\1(?!`)", "CODE", line)
