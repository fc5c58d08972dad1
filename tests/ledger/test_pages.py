"""Signing in, roles, teams and forged requests, over plain HTTP."""

import re
from urllib.parse import urlsplit

import pytest

from rsi_api.web.app import PAGES
from tests.support.teams import Team, ask
from tests.support.worker import Worker
from tests.web import fleet
from tests.web.scenes import Reader, link, pending

PROJECT = "example.test/shop"
PUBLIC = {"/enter", "/sign-in", "/sign-out"}


def addresses(method):
    """One address for each of the dashboard's routes."""
    query = {"/project": f"?key={PROJECT}&mode=review", "/cluster/workers": "?name=worker"}
    return [
        route.path[1:].format(number=1, name="ref0.transcript", action="drain")
        + next((asked for start, asked in query.items() if route.path.startswith(start)), "")
        for module in PAGES
        for route in module.router.routes
        if method in route.methods and route.path not in PUBLIC
    ]


def state(ledger):
    tables = ("runs", "steps", "approvals", "adoptions", "audit", "holds", "drains", "projects", "artifacts")
    return [ledger.sql(f"SELECT t::text FROM {table} t ORDER BY 1") for table in tables]


@pytest.fixture(scope="module")
def ledger(standing_ledger):
    """All tests here share one busy team."""
    return standing_ledger.reset()


@pytest.fixture(scope="module")
def busy(ledger):
    """A team with a pending run, and a batch that has ended."""
    team = Team(ledger, Worker(ledger, "worker").work, monthly_usd=5)
    pending(team, project=PROJECT, task="the secret plan")
    members = [{"repo": name, "project": name, "source": team.person().source} for name in ("cart", "mail")]
    left_out = [{"repo": "attic", "outcome": "skipped", "reason": "It is empty."}]
    team.client().post(
        "/batches", {"task": "look", "fake": "valid", "members": members, "left_out": left_out}
    )
    for number in (2, 3):
        team.ended({"run": number})
    return team


def test_a_link_signs_in_once_and_only_its_hash_is_stored(ledger, team):
    url = link(team.client())
    key = url.partition("key=")[2]
    assert ask(ledger.url, "GET", "/web/", Cookie=f"rsi_session={key}").status == 401
    stored = str(ledger.sql("SELECT * FROM web_sessions"))
    reader = Reader(url)
    assert (reader.first.status, reader.first.url) == (200, f"{ledger.url}/web/")
    assert "Your team has no runs yet" in reader.first.text
    (cookie,) = reader.cookies
    assert (cookie.path, cookie.secure, cookie.get_nonstandard_attr("SameSite")) == ("/web", False, "lax")
    assert cookie.has_nonstandard_attr("HttpOnly")
    stored += str(ledger.sql("SELECT * FROM web_sessions"))
    assert (key in stored, cookie.value in stored) == (False, False)

    for again in (url, url.replace(key, cookie.value)):
        second = Reader(again)
        assert (second.first.status, list(second.cookies)) == (401, [])
        assert "has been used, or has expired" in second.first.text
    assert ask(ledger.url, "GET", "/v1/me", cookie.value, Cookie=f"rsi_session={cookie.value}").status == 401


def test_a_link_expires_within_minutes(ledger, team):
    url = link(team.client())
    ledger.sql("UPDATE web_sessions SET expires_at = expires_at - interval '5 minutes' WHERE is_link")
    assert Reader(url).first.status == 401


def test_a_link_for_tls_sets_a_cookie_that_plain_http_never_gets(ledger, team):
    reader = Reader(ledger.url + team.client().post("/web/links", {"secure": True})["path"])
    assert ([cookie.secure for cookie in reader.cookies], reader.first.status) == ([True], 401)


@pytest.mark.parametrize("ending", ["revoked", "expired", "too old", "signed out"])
def test_a_session_ends_with_its_token_with_time_and_by_signing_out(ledger, team, ending):
    reader, token = Reader(link(team.client())), int(team.client().get("/me")["id"])
    cookie = f"rsi_session={next(iter(reader.cookies)).value}"
    assert ask(ledger.url, "GET", "/web/", Cookie=cookie).status == 200
    match ending:
        case "revoked":
            ledger.admin.post(f"/admin/tokens/{token}/revoke")
        case "expired":
            ledger.sql("UPDATE tokens SET expires_at = now() WHERE id = %s", token)
        case "too old":
            ledger.sql(
                "UPDATE web_sessions SET expires_at = expires_at - interval '7 days' WHERE token_id = %s",
                token,
            )
        case "signed out":
            reader.submit(reader.first, "sign-out")
            assert list(reader.cookies) == []
    assert ask(ledger.url, "GET", "/web/", Cookie=cookie).status == 401


def test_a_pasted_token_signs_in_and_leads_to_the_page_that_was_asked_for(ledger, team):
    reader = Reader(f"{ledger.url}/")
    door = reader.get("web/runs?show=pending")
    assert "does not know this token" in (again := reader.submit(door, "sign-in", token="rsi_wrong")).text
    action, fields = door.form("sign-in")
    assert reader.post(action, fields | {"token": team.token()}, Origin="http://other.test").status == 403
    assert reader.submit(again, "sign-in", token=f" {team.token()}\r\n").url == door.url
    for elsewhere in ("//other.test", "https://other.test", "../v1/me", "runs/../../v1/me"):
        assert (
            reader.post(f"web/sign-in?onward={elsewhere}", {"token": team.token()}).url
            == f"{ledger.url}/web/"
        )


def test_nothing_answers_without_a_session(ledger, busy):
    stranger = Reader(f"{ledger.url}/web/")
    assert {stranger.get(path).status for path in addresses("GET")} == {401}
    assert {stranger.post(path, {}).status for path in addresses("POST")} == {401}


def test_no_form_is_taken_from_another_site_or_session_or_from_a_viewer(ledger, busy):
    admin, other, viewer = (Reader(link(busy.client(role))) for role in ("admin", "admin", "viewer"))
    approval = admin.get("runs/1/review").form("approve")[1]
    own, others, viewers = (approval | each.first.form("sign-out")[1] for each in (admin, other, viewer))
    before, neighbour = state(ledger), f"http://127.0.0.1:{urlsplit(ledger.url).port + 1}"
    for path in addresses("POST"):
        tries = [
            admin.post(path, own | {"csrf": ""}),
            admin.post(path, others),
            admin.post(path, own, Origin=neighbour),
            admin.post(path, own, **{"Sec-Fetch-Site": "same-site"}),
            viewer.post(path, viewers),
        ]
        assert {page.status for page in tries} == {403}, path
    assert (admin.post("sign-out", own, Origin=neighbour).status, admin.get("").status) == (403, 200)
    assert state(ledger) == before


def test_a_member_is_not_asked_to_confirm_what_only_its_owner_or_a_maintainer_may_do(team):
    fleet.submit(team, ["cart"])
    batch = {"kind": "lint", "members": fleet.members(["cart"])}
    team.client().post("/schedules", {"cron": "@daily", "batch": batch})
    lead, member = Reader(link(team.client())), Reader(link(team.client("member")))
    for path in ("batches/b1/stop", "runs/1/decline", "fleet/schedules/s1/resume"):
        assert ('id="confirm"' in lead.get(path).source, member.get(path).status) == (True, 403)
    lead.post("batches/b1/stop")


def test_only_an_admin_steers_the_cluster_or_sees_other_teams(ledger, busy, team):
    maintainer = Reader(link(team.client()))
    busy.token("member", "outsider")
    ledger.admin.post("/admin/queues/pause", {"team": busy.name})
    ledger.admin.post("/admin/queues/pause", {"user": "outsider"})
    try:
        own, whole = maintainer.get("cluster").text, Reader(link(team.client("admin"))).get("cluster").text
    finally:
        ledger.admin.post("/admin/queues/resume")
    assert [name in own for name in (team.name, busy.name, "outsider", "Workers")] == [
        True,
        False,
        False,
        False,
    ]
    assert all(name in whole for name in (busy.name, "outsider", "Workers", "$0.00 of $5.00"))
    assert {maintainer.get(path).status for path in addresses("GET") if "cluster/" in path} == {403}
    assert {maintainer.post(path).status for path in addresses("POST") if "cluster/" in path} == {403}


def test_another_team_finds_nothing(busy, team):
    owner, rival = Reader(link(busy.client())), Reader(link(team.client()))
    approval = owner.get("runs/1/review").form("approve")[1] | rival.first.form("sign-out")[1]
    for path in addresses("GET"):
        page = rival.get(path)
        assert "secret plan" not in page.text
        if re.match(r"\w+/1|project\b", path):
            assert (owner.get(path).status, page.status) == (200, 404), path
    assert {
        rival.post(path, approval).status for path in addresses("POST") if re.match(r"\w+/1|project", path)
    } == {404}


def test_every_link_leads_to_a_page_of_our_own_and_following_them_changes_nothing(ledger, busy):
    reader, before = Reader(link(busy.client("admin"))), state(ledger)
    seen, ahead = set(), {reader.home}
    while ahead:
        url = ahead.pop()
        # One page of each kind is enough.
        if (kind := re.sub(r"\d+|=[^&]*|&.*|(ref|inv|dom|final)\d", "", url)) not in seen:
            seen.add(kind)
            assert url.startswith(reader.home)
            page = reader.get(url)
            assert page.status == 200, (url, page.text)
            assert re.match("default-src 'none'(?!.*unsafe)", page.headers["Content-Security-Policy"])
            assert not re.search(r"<style|<[^>]* (style|on\w+)=|<script(?![^>]* src=)", page.source), url
            ahead |= page.links
    assert len(seen) > 30
    assert state(ledger) == before


def test_a_bad_address_gets_a_page_that_says_so_and_the_api_keeps_its_own_errors(ledger, busy):
    reader = Reader(link(busy.client()))
    for path, status, said in [
        ("nowhere/at/all", 404, "leads nowhere"),
        ("runs/99", 404, "There is no run 99"),
        ("runs/1/review?label=%00", 404, "no such candidate"),
        ("runs/1/review?revert=7", 404, "has no adoption 7"),
        ("runs/2/review", 404, "has no candidate"),
        ("runs/1/evidence/surface", 404, "has nothing named"),
        (f"runs?before={10**30}", 400, "before"),
        ("batches/b1?sort=colour", 400, "sort"),
        ("projects?search=%00%25&path=1&request=2", 200, "No project matches"),
    ]:
        page = reader.get(path)
        assert (page.status, said in page.text) == (status, True), (path, page.text)
    assert ask(ledger.url, "GET", "/v1/runs/99", busy.token()).json["error"]["code"] == "not_found"


def test_a_batch_shows_its_friction_and_its_table_sorts_and_filters(busy):
    reader = Reader(link(busy.client("viewer")))

    def listed(query):
        return re.findall(r'class="long">(?:<a [^>]*>)?(\w+)', reader.get(f"batches/b1?{query}").source)

    assert re.search("read: No such file: <path> ?as in cart.* in 2 of 2", reader.get("batches/b1").text)
    assert listed("") == ["attic", "cart", "mail"]
    assert listed("order=descending") == ["mail", "cart", "attic"]
    assert listed("sort=turns") == listed("sort=turns&order=descending") == ["cart", "mail", "attic"]
    assert (listed("search=MA"), listed("result=skipped")) == (["mail"], ["attic"])


def test_a_long_list_is_paged_with_no_run_lost_or_repeated(ledger, team):
    members = [{"repo": "one", "project": "one", "source": team.person().source}] * 41
    team.client().post("/batches", {"task": "look", "fake": "valid", "members": members})
    reader = Reader(link(team.client()))
    asked = reader.get("batches/b1/stop")
    assert "This stops 41 of your 41 runs" in asked.text
    stopped = reader.submit(asked, "dialog").text
    assert ("Stopped after 0 of 41" in stopped, "rsi bulk retry b1 --stopped" in stopped) == (True, True)
    for start in ("runs", "runs?show=aborted", "project/runs?key=one"):
        pages = [reader.get(start)]
        while older := [url for url in pages[-1].links if "before=" in url]:
            pages.append(reader.get(*older))
        numbers = [int(number) for page in pages for number in re.findall(r'id="run-(\d+)', page.source)]
        assert (len(pages), numbers) == (3, list(range(41, 0, -1)))
