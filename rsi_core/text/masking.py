"""Finding secrets in text, and hiding them.

Transcripts reach tens of megabytes. So every pattern starts with a literal, which `re` skips to quickly, and
none can fail after an unbounded scan. No secret's span holds a quote or half an escape, so JSON stays JSON.
"""

import base64
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

MASK = "[masked]"
MIN_KNOWN_CHARS = 8


class Secret(NamedTuple):
    start: int
    end: int
    kind: str
    # False if only its context marks it as a secret, in which case it may be an example.
    certain: bool


class _Rule(NamedTuple):
    kind: str
    pattern: re.Pattern[str]
    credible: Callable[[re.Match[str]], object] = bool

    def find(self, text: str) -> Iterator[Secret]:
        certain = "value" not in self.pattern.groupindex
        for found in filter(self.credible, self.pattern.finditer(text)):
            yield Secret(*found.span(0 if certain else "value"), self.kind, certain)


def _token(kind: str, prefix: str, rest: str) -> _Rule:
    # In a transcript, a word also starts after an escaped line end, a colour code or a percent escape.
    starts = [rf"(?<![A-Za-z0-9\\]{prefix})"]
    starts += [f"(?<={before}{prefix})" for before in (r"\\[nrt]", r"[\[\d]\dm", "%[23][0-9A-F]")]
    return _Rule(kind, re.compile(f"{prefix}(?:{'|'.join(starts)}){rest}", re.ASCII))


def _is_literal(found: re.Match[str]) -> bool:
    return not _REFERENCE.match(found["value"])


def _assigns_secret(found: re.Match[str]) -> bool:
    """The more an assignment looks like ordinary code, the more its value has to look like a secret."""
    value = found["value"]
    if not _is_literal(found) or _CODE.fullmatch(value):
        return False
    if found["name"].isupper() and found["sign"] == "=":
        return True
    if found["quote"]:
        return bool(re.search(r"\d", value) and re.search("[A-Za-z]", value))
    bare_in_json = found["sign"].rstrip(": \t").endswith('"')
    return not bare_in_json and len(value) >= 16 and len(re.findall(r"\d[A-Za-z]", value)) >= 2


def _assignment(name: str, qualifiers: Iterable[str] = ("",)) -> Iterator[_Rule]:
    for spelling in (name.upper(), name.title(), name):
        after = "|".join(f"(?<=(?i:{qualifier}){spelling})" for qualifier in qualifiers)
        sign = rf"(?P<sign>{_QUOTE}?[ \t]{{0,8}}[=:][ \t]{{0,8}})(?P<quote>{_QUOTE})?"
        value = r"""(?P<value>[^\s"'`\\,;:=&)\]}][^\s"'`\\,;&]{7,})"""
        pattern = re.compile(f"(?P<name>{spelling})(?:{after}){sign}{value}")
        yield _Rule("a secret in an assignment", pattern, _assigns_secret)


_QUOTE = r"""(?:\\{0,3}["'])"""
_REFERENCE = re.compile(r"[$<{\[(%*…]|\.\.\.")
_CODE = re.compile(
    r"[A-Za-z_][\w.]*[(\[].*"  # a call or a look-up
    r"|(?:(?:[A-Za-z_]+(?:\d[._]|\.))+|[A-Za-z_][A-Za-z]*_)[A-Za-z_]+\d?[)\]}!:]*"  # a name in several parts
    r"|[A-Za-z_]+[)\]}]+:?"  # a last argument
    r"|(?:~|\.{0,2})(?:/[a-z_.-]+)+|https?://.*"
    r"|[\d_.]+"
)
_KEY_KINDS = ("api", "access", "secret", "private", "auth", "signing", "encryption", "master", "account")
_KEY_LABEL = "[A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_KEY_BODY = (
    rf"""(?:[^"'\\-]++|\\++[nrt/]|-(?!----(?:BEGIN|END))|(?!))*+-----END {_KEY_LABEL}"""
    r"|(?:(?:\s|\\++[nr]|(?!))++[A-Za-z0-9+/=]{16,}+|(?!))++"  # cut off before its end
)
_RULES = [
    _token("an API key", "sk-", r"(?:(?:ant|proj|or|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{20}[\w-]*)"),
    _token("an API key", "AIza", r"[\w-]{35,}"),
    _token("an API key", "gsk_", "[A-Za-z0-9]{40,}"),
    _token("an API key", "xai-", "[A-Za-z0-9]{40,}"),
    _token("an API key", "hf_", "[A-Za-z0-9]{30,}"),
    _token("a Stripe key", "sk_", "(?:live|test)_[A-Za-z0-9]{20,}"),
    _token("a GitHub token", "gh", r"[pousr]_[A-Za-z0-9]{30,}"),
    _token("a GitHub token", "github_pat_", r"\w{30,}"),
    _token("a GitLab token", "glpat-", r"[\w-]{20,}"),
    _token("an npm token", "npm_", "[A-Za-z0-9]{36,}"),
    _token("a PyPI token", "pypi-AgE", r"[\w-]{40,}"),
    _token("an AWS key", "A[KS]IA", r"[A-Z0-9]{16}\b"),
    _token("a Slack token", "xox", "[abeprs]-[A-Za-z0-9-]{10,}"),
    _token("a JWT", "eyJ", r"[\w-]{8,512}+\.eyJ[\w-]{8,}+(?:\.[\w-]*)?"),
    _Rule(
        "a private key",
        re.compile(f"-----BEGIN {_KEY_LABEL}(?:{_KEY_BODY})"),
        lambda found: re.search("[A-Za-z0-9+/]{16}", found[0]),
    ),
    _Rule(
        "a password in a URL",
        re.compile(r"""://[^\s"'\\/:@]{0,128}+:(?P<value>[^\s"'\\/?#]{1,256})@"""),
        _is_literal,
    ),
    *(
        _Rule(
            "an Authorization header",
            re.compile(
                rf"{name}{_QUOTE}?[ \t]?[:=][ \t]?{_QUOTE}?"
                r"(?i:bearer|basic|token) (?P<value>[\w.~+/=-]{8,})"
            ),
            lambda found: not re.fullmatch("[a-z_-]{,19}|[A-Z_]{,19}", found["value"].rstrip(".")),
        )
        for name in ("uthorization", "UTHORIZATION")
    ),
    *_assignment("key", [kind + gap for kind in _KEY_KINDS for gap in ("", "[_-]")]),
    *_assignment("token"),
    *_assignment("secret"),
    *_assignment("password"),
]


def find_secrets(text: str) -> list[Secret]:
    """Everything with the shape of a secret, in order. Where two overlap, they count as one."""
    secrets: list[Secret] = []
    present = [rule for rule in _RULES if rule.pattern.search(text)]
    for secret in sorted(secret for rule in present for secret in rule.find(text)):
        if secrets and secret.start < secrets[-1].end:
            last = secrets.pop()
            named = last if last.certain else secret
            secrets.append(named._replace(start=last.start, end=max(last.end, secret.end)))
        else:
            secrets.append(secret)
    return secrets


def mask(text: str, known: Iterable[str] = ()) -> str:
    """Hide the `known` values, however they are encoded, and whatever has the shape of a secret."""
    text = _mask_known(text, known)
    kept, position = [], 0
    for secret in find_secrets(text):
        kept.append(text[position : secret.start])
        position = secret.end
    return MASK.join([*kept, text[position:]])


def _mask_known(text: str, known: Iterable[str]) -> str:
    forms = {form for value in known if len(value) >= MIN_KNOWN_CHARS for form in encodings(value)}
    present = sorted((form for form in forms if form in text), key=lambda form: (-len(form), form))
    if not present:
        return text
    text = _replace(text, [form for form in present if "\n" in form])
    return "\n".join(_mask_line(line, present) for line in text.split("\n"))


def encodings(value: str) -> Iterator[str]:
    """The value as it is, JSON-escaped, and in base64."""
    yield value
    for ascii_only in (True, False):
        escaped = json.dumps(value, ensure_ascii=ascii_only)[1:-1]
        yield from (escaped, escaped.replace("/", "\\/"), json.dumps(escaped, ensure_ascii=False)[1:-1])
    data = value.encode(errors="replace")
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield from (encode(data).decode(), encode(data).decode().rstrip("="))
        # Inside a longer text it can start at three offsets, and its edges mix with its neighbours.
        for offset in range(3):
            yield encode(bytes(offset) + data).decode()[(offset * 4 + 2) // 3 : (offset + len(data)) * 4 // 3]


def _replace(text: str, forms: list[str]) -> str:
    for form in forms:
        text = text.replace(form, MASK)
    return text


_JSON_SCALAR = re.compile(r'"(?:[^"\\]++|\\.|(?!))*+"|[-\d][\d.eE+-]*')


def _mask_line(line: str, forms: list[str]) -> str:
    """A known value can be anything: a JSON number, or text that starts in the middle of an escape."""

    def mask_scalar(found: re.Match[str]) -> str:
        value = json.loads(found[0]) if found[0].startswith('"') else found[0]
        return found[0] if (hidden := _replace(value, forms)) == value else json.dumps(hidden)

    masked = _replace(line, forms)
    if masked == line or _is_json(masked) or not _is_json(line):
        return masked
    return _JSON_SCALAR.sub(mask_scalar, line)


def _is_json(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True
