"""The title and the body of an adoption's pull request. What users and models wrote stays text."""

from rsi_api.ledger.adoption.pull_requests import Account
from rsi_core.text import fenced, inert, one_line, window
from rsi_core.text.markdown import defused, escaped

_QUOTED_CHARS = 4000


def title(account: Account) -> str:
    return headline(account.subject, reverts=bool(account.reverts))


def headline(subject: str, *, reverts: bool = False) -> str:
    """A pull request's title, and the first line of its commit."""
    verb = "Revert a change to" if reverts else "Improve"
    subject = one_line(inert(subject), 80)
    return defused(f"{verb} the agent's harness{f': {subject}' if subject else ''}")


def body(account: Account, origin: str) -> str:
    """The evidence comes first, since a forge cuts a long body at its end."""
    review = account.review
    blocks = [defused(f"From {origin}, approved by {escaped(account.approver)}.")]
    if account.reverts:
        merged = f", which came in through {account.reverts_url}" if account.reverts_url else ""
        blocks.append(f"This takes out adoption {account.reverts}{merged}. Later edits are kept.")
    else:
        before, benefit = ", ".join(review["verifier_before"]), review.get("benefit")
        facts = [*([benefit["text"]] if benefit else []), *review["evidence"]]
        facts += [f"the verifier: {before} before, {review['verifier_after']} after"] if before else []
        facts.append(
            "every request carries {:,} characters of the harness before, and {:,} after".format(
                *review["always_on"]
            )
        )
        blocks += [
            _listed("Evidence", facts),
            "If you close this pull request, rsi does not offer the change again.",
        ]
    blocks.append(_listed("Warnings", review["warnings"]))
    if not account.reverts:
        blocks += [_quoted("Made for", account.subject), _quoted("Notes", review["notes"])]
    return "\n\n".join(filter(None, blocks))


def _listed(heading: str, lines: list[str]) -> str:
    items = "\n".join(f"- {defused(escaped(line))}" for line in lines if line)
    return items and f"### {heading}\n\n{items}"


def _quoted(heading: str, text: str) -> str:
    return text.strip() and f"### {heading}\n\n{fenced(defused(inert(window(text, _QUOTED_CHARS))), 'text')}"
