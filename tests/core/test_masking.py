import base64
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsi_core.text.masking import mask

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=200)
NOISE = "a1B2c3D4e5" * 4
KEY_LABEL = "RSA PRIVATE " + "KEY-----"
PRIVATE_KEY = f"-----BEGIN {KEY_LABEL}\n{NOISE}\n{NOISE}==\n-----END {KEY_LABEL}"
TOKENS = [
    *(prefix + NOISE for prefix in ("sk-", "sk-ant-api03-", "sk-proj-", "AIza", "hf_", "sk_live_", "npm_")),
    *(prefix + NOISE for prefix in ("ghp_", "github_pat_", "glpat-", "xoxb-")),
    "AKIA" + NOISE[:16].upper(),
    f"eyJ{NOISE}.eyJ{NOISE}.{NOISE}",
    PRIVATE_KEY,
    f"-----BEGIN {KEY_LABEL}\n{NOISE}",
]
SETTINGS = [
    "postgres://app:{}@db.example.invalid/app",
    "redis://:{}@db.example.invalid",
    "curl -H 'Authorization: Bearer {}'",
    '{{"authorization": "Basic {}"}}',
    "export OPENAI_API_KEY={}\n",
    'DB_PASSWORD="{}"',
    "aws_secret_access_key = {}",
    '{{"apiKey": "{}"}}',
    "x-api-key: {}",
    "https://example.invalid/?access_token={}&page=2",
]


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:10])
@pytest.mark.parametrize("before", ["", "saw ", "a\n", "\x1b[32m"])
def test_a_well_known_token_is_masked_in_text_and_in_json(before, token):
    assert mask(f"{before}{token}, and on") == f"{before}[masked], and on"
    assert json.loads(mask(json.dumps(before + token))) == f"{before}[masked]"


@pytest.mark.parametrize("template", SETTINGS)
def test_a_value_that_its_place_makes_a_secret_is_masked_in_text_and_in_json(template):
    assert mask(template.format(NOISE)) == template.format("[masked]")
    assert json.loads(mask(json.dumps(template.format(NOISE)))) == template.format("[masked]")


@pytest.mark.parametrize(
    "code",
    [
        'API_KEY = os.environ["API_KEY"]',
        "connect(PASSWORD=settings.db_password, token=refresh_token)",
        "const token = base64UrlEncode2Bytes(payload);",
        "password: SecretStr | None = None",
        "TOKEN=$(cat token.txt) SECRET=${APP_SECRET} API_KEY=<your-key>",
        "MAX_TOKENS=100000000 CACHE_KEY=profile2024 TOKEN_URL=oauth2/token",
        "PRIVATE_KEY=./certs/server.pem",
        'EOS_TOKEN = "<|endoftext|>"',
        'if token == "identifier1": pass',
        '{"token": 1234567890123456, "key": "a1b2c3d4e5"}',
        "Authorization: Bearer $TOKEN, or Authorization: Bearer YOUR_TOKEN",
        "postgres://app:${PASSWORD}@db http://localhost:3000/@vite ssh://git@example.invalid:22/a",
        f"task-{NOISE} sk-learn-compatible-estimator-interface {NOISE}",
        f"pem.replace('-----BEGIN {KEY_LABEL}', '').replace('-----END {KEY_LABEL}', '')",
    ],
    ids=lambda code: code[:30],
)
def test_ordinary_code_is_left_alone(code):
    assert mask(code) == code


def test_a_value_with_many_underscores_is_judged_at_once():
    name = "a_" * 100 + "a"
    assert mask(f"TOKEN={name} TOKEN={name}-1") == f"TOKEN={name} TOKEN=[masked]"


def test_a_known_value_is_masked_as_it_is_and_escaped():
    value = 'pä"ss\\wo/rd\n2'
    assert mask(f"a {value} b", [value]) == "a [masked] b"
    for ascii_only in (True, False):
        assert mask(json.dumps([value], ensure_ascii=ascii_only), [value]) == '["[masked]"]'


@pytest.mark.parametrize("prefix", ["", "a:", "ab:", "abc:"])
def test_a_known_value_is_masked_at_any_offset_in_base64(prefix):
    masked = mask(base64.b64encode(f"{prefix}{NOISE}!".encode()).decode(), [NOISE])
    assert "[masked]" in masked
    assert len(masked) < 24


def test_a_known_value_is_masked_whole_where_another_is_its_start():
    assert mask("abcdefgh-ijkl", ["abcdefgh", "abcdefgh-ijkl"]) == "[masked]"


def test_a_short_known_value_is_too_common_to_mask():
    assert mask("true or ollama", ["true", "ollama", ""]) == "true or ollama"


def test_a_known_number_stays_json():
    assert json.loads(mask('{"pin": 12345678, "n": 1}', ["12345678"])) == {"pin": "[masked]", "n": 1}


pieces = [
    *TOKENS,
    *SETTINGS,
    NOISE,
    "TOKEN=",
    "token",
    "://a:",
    "@",
    '"',
    "\\",
    "\n",
    "\x01",
    "é",
    "pm_" + NOISE,
]
strings = st.lists(st.sampled_from(pieces), max_size=5).map("".join)
values = strings | st.integers() | st.floats(allow_nan=False, allow_infinity=False)


@SEEDED
@given(st.dictionaries(strings, values | st.lists(values, max_size=3), max_size=3), st.booleans(), st.data())
def test_a_line_of_json_stays_json_whatever_is_known(value, compact, data):
    line = json.dumps(value, separators=(",", ":") if compact else None)
    start = data.draw(st.integers(0, len(line)))
    json.loads(mask(line, [line[start : start + 9]]))
