"""The clients for GitHub and GitLab, against stand-ins on loopback."""

import time
from dataclasses import replace
from email.utils import formatdate

import pytest

from rsi_core.errors import Forbidden, NotFound, Refused, Unavailable
from rsi_worker.forges import github
from rsi_worker.forges.pace import Pace, Rules
from rsi_worker.forges.protocol import Proposal, PullRequest, RateLimited
from tests.forges.servers import GitHub, GitLab, Scripted

PROPOSAL = Proposal("rsi/1", "main", "Add a rule", "The evidence.", key="first")


@pytest.fixture(params=[GitHub, GitLab])
def server(request):
    with request.param() as running:
        yield running


@pytest.fixture
def forge(machine, server):
    return machine.client(server.kind, server, server.repository, subpath="/code")


def test_a_pull_request_is_opened_once_whatever_has_become_of_it(machine, server, forge):
    opened = forge.open(PROPOSAL)
    assert opened == forge.open(PROPOSAL) == PullRequest(1, f"{server.url}/pull/1", "open")
    assert forge.close(1) == forge.close(1) == forge.open(PROPOSAL) == replace(opened, state="closed")
    server.pulls[0].state = "merged"
    assert forge.read(1) == forge.close(1) == forge.open(PROPOSAL) == replace(opened, state="merged")
    assert [method for method in server.methods() if method != "GET"] == ["POST", server.closing[0]]
    assert {request.headers["Authorization"] for request in server.requests} == {f"Bearer {machine.token}"}


def test_neither_an_earlier_use_of_the_branchs_name_nor_a_fork_counts(server, forge):
    server.add("rsi/1", body="<!-- rsi another -->", state="merged")
    server.add("rsi/1", body="<!-- rsi first -->", fork=True)
    assert forge.open(PROPOSAL).number == 3
    by_hand = server.add("rsi/2")
    assert forge.open(replace(PROPOSAL, branch="rsi/2")).number == by_hand.number


def test_every_page_is_read_from_the_forge_itself_wherever_its_links_lead(server, forge):
    server.add("rsi/1", body="<!-- rsi first -->", state="closed")
    for _ in range(4):
        server.add("rsi/1", state="closed")
    with Scripted() as elsewhere:
        server.links_to = elsewhere.url
        assert forge.open(PROPOSAL).number == 1
    assert ([request.query.get("page") for request in server.requests], elsewhere.requests) == (
        [None, "2", "3"],
        [],
    )


def test_one_that_arrives_between_looking_and_opening_is_taken(server, forge):
    server.add("rsi/1", body="<!-- rsi first -->")
    server.scripted = [(200, [])]
    assert (forge.open(PROPOSAL).number, server.methods()) == (1, ["GET", "POST", "GET"])


def test_a_long_text_is_cut_to_fit_and_no_line_is_a_command(server, forge):
    proposal = replace(
        PROPOSAL, title="A\nrule " * 99, body="/merge\r\n\r/approve now\n/usr/bin\n" + "é" * 600_000
    )
    assert forge.open(proposal) == forge.open(proposal)
    body, title = server.pulls[0].body, server.requests[1].body["title"]
    assert body.startswith("<!-- rsi first -->\n\n\\/merge\n\\/approve now\n/usr/bin\né")
    assert body.endswith("é...\n\n[The rest did not fit.]")
    assert server.most_bytes - 2 <= len(body.encode()) <= server.most_bytes
    assert (len(title), "\n" in title) == (255, False)


def test_no_redirect_is_followed(server, forge):
    with Scripted() as elsewhere:
        server.scripted = [(307, {}, ("Location", elsewhere.url))]
        with pytest.raises(Refused, match="new address"):
            forge.read(1)
    assert elsewhere.requests == []


def test_a_failure_says_whether_to_try_again_and_never_shows_the_token(machine, server, forge):
    echo = {"message": f"\x1b[2Jno {machine.token}"}
    for answer, kind, words in [
        ((401, echo), Forbidden, r"x1b\[2Jno \[masked\].*token from .*shop/forge/127"),
        ((403, echo), Forbidden, "read and write pull requests"),
        ((404, echo), NotFound, "hidden from the token"),
        ((422, echo), Refused, "answered 422"),
        ((502, b"<html>"), Unavailable, "answered 502"),
        ((200, echo), Unavailable, "Check `kind` and `url`"),
    ]:
        server.scripted = [answer]
        with pytest.raises(kind, match=words) as raised:
            forge.read(1)
        assert (type(raised.value), machine.token in str(raised.value)) == (kind, False)


def test_an_address_that_is_no_web_page_is_not_passed_on(server, forge):
    server.add("rsi/1")
    server.url = "javascript:alert(1)//"
    with pytest.raises(Unavailable):
        forge.read(1)


@pytest.mark.parametrize(
    ("answer", "seconds"),
    [
        ((403, {"message": "You have exceeded a secondary rate limit."}, ("Retry-After", 300)), 300),
        ((403, {"message": "You have exceeded a secondary rate limit."}), 60),
        ((422, {"message": "Validation Failed", "errors": [{"message": "was submitted too quickly"}]}), 60),
        ((429, b"Retry later"), 60),
        ((503, b"", ("Retry-After", 120)), 120),
    ],
)
def test_after_a_rate_limit_no_client_of_the_token_asks_until_its_end(machine, answer, seconds):
    with GitHub() as server:
        server.scripted, before = [None, answer], time.time()
        for _ in range(2):
            with pytest.raises(RateLimited) as raised:
                machine.client("github", server, subpath="/code").open(PROPOSAL)
            assert before + seconds - 1 <= raised.value.until.timestamp() <= time.time() + seconds + 1
        assert server.methods() == ["GET", "POST"]


@pytest.mark.parametrize("status", [200, 403])
def test_a_quota_that_is_used_up_holds_requests_back(server, forge, status):
    prefix = "X-RateLimit" if server.kind == "github" else "RateLimit"
    reset = int(time.time()) + 900
    server.scripted = [(status, [], (f"{prefix}-Remaining", 0), (f"{prefix}-Reset", reset))]
    with pytest.raises(RateLimited) as raised:
        forge.open(PROPOSAL)
    assert (raised.value.until.timestamp() >= reset, server.methods()) == (True, ["GET"])


def test_a_reset_is_counted_on_the_forges_clock():
    pace, headers = Pace(Rules()), {"x-ratelimit-reset": "5100", "date": formatdate(5000, usegmt=True)}
    pace.heard(headers | {"x-ratelimit-remaining": "1"}, 9000, write=False, refused=False)
    assert pace.earliest(write=False) == 0
    pace.heard(headers | {"x-ratelimit-remaining": "0"}, 9000, write=False, refused=True)
    assert pace.earliest(write=False) == 9101


def test_the_wait_doubles_while_writes_are_refused_even_if_reads_get_through():
    pace, waits = Pace(Rules()), []
    for number, refused in enumerate([*[True] * 8, False, True]):
        pace.heard({}, now := number * 10_000, write=False, refused=False)
        pace.heard({"retry-after": "nan"}, now, write=True, refused=refused)
        waits.append(max(pace.earliest(write=True) - now, 0))
    assert waits == [60, 120, 240, 480, 960, 1920, 3600, 3600, 0, 60]


def test_github_gets_a_write_a_second_and_500_an_hour():
    pace, times = Pace(github.RULES), []
    for _ in range(502):
        times.append(pace.earliest(write=True))
        pace.wrote(times[-1])
    assert (times, pace.earliest(write=False)) == ([*range(500), 3600, 3601], 0)
