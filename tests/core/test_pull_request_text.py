"""What users and models wrote stays text on a forge."""

import pytest
from markdown_it import MarkdownIt

from rsi_api.ledger.adoption.pull_requests import Account
from rsi_core.text.markdown import defused
from rsi_worker.forges import description


@pytest.mark.parametrize(
    ("text", "acting"),
    [
        ("cc @octocat", "@octocat"),
        ("_@acme/security_", "@acme"),
        ("Fixes #12", "#12"),
        ("closes acme/shop#12", "#12"),
        ("closes !12", "!12"),
        ("fixes gh-12", "gh-12"),
        ("Resolves SHOP-12", "SHOP-12"),
        ("Closes https://example.com/acme/shop/-/issues/12", "/issues/12"),
        ("Closes [issue:12]", "[issue:"),
        ("Done.\n  /merge", "/merge"),
        ("[Skip CI]", "[Skip CI]"),
    ],
)
def test_what_a_forge_would_act_on_is_broken_and_reads_the_same(text, acting):
    assert acting not in defused(text)
    assert defused(text).replace("\u200b", "") == text


def test_other_text_is_left_alone():
    text = "# Rules\nMail a@example.com, run `make -j2` in src/app, and read rows[0]. Stop!"
    assert defused(text) == text


def test_a_body_has_the_evidence_and_no_image_link_or_html_of_anyone_else():
    hostile = "![a](http://127.0.0.1/a.png) <img src=x> @all\r\n```\n/merge\n````\n<!-- fixes #1 [b](c)"
    review = {
        "benefit": {"shown": True, "text": "A trial found it better."},
        "evidence": ["better on held-out tasks in run 4", hostile],
        "verifier_before": ["failed"],
        "verifier_after": "passed",
        "always_on": (1200, 1300),
        "warnings": [hostile],
        "notes": hostile,
    }
    account = Account(hostile, review, hostile, None, None)
    body = description.body(account, "rsi run 4, adoption 2")

    blocks = MarkdownIt().parse(body)
    kinds = {token.type for block in blocks for token in [block, *(block.children or ())]}
    assert not kinds & {"image", "link_open", "html_inline", "html_block"}
    assert [block.type for block in blocks].count("fence") == 2
    assert not any(acting in body + description.title(account) for acting in ("@all", "\n/merge", "#1"))
    for fact in ("A trial found it better.", "in run 4", "failed before, passed after", "1,200 characters"):
        assert fact in body
