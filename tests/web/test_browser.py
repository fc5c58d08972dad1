"""The dashboard in Chromium."""

import hashlib
import io

from playwright.sync_api import expect

from rsi_core.harness.surface import File, Surface
from rsi_core.repositories import snapshot
from rsi_hosts.pi.layout import LAYOUT as PI
from tests.support.users import eventually
from tests.web.scenes import CHECKOUT

HOSTILE = "<script>alert(1)<"
# The rules file is a link, so the diff shows the name that it leads to.
SURFACE = Surface(
    layout=PI,
    files={"AGENTS.md": File(data=b"</td><img src=x onerror=alert(2)>\n")},
    links={"AGENTS.md": "<script>.md"},
)


def upload(client, data):
    client.put(f"/blobs/{(sha := hashlib.sha256(data).hexdigest())}", io.BytesIO(data))
    return sha


def test_a_maintainer_follows_a_run_live_and_approves_it_and_a_viewer_cannot(ledger, team, tab):
    ledger.admin.post("/admin/queues/pause", {"team": team.name})
    team.submit("loop", source=team.person().source | {"location": CHECKOUT})
    page = tab(team.client())
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.get_by_role("main")).to_be_focused()
    page.get_by_role("link", name="tidy up").click()
    expect(page.locator("#waiting")).to_contain_text("the probe queue is paused")
    page.get_by_role("link", name="Evidence").focus()
    ledger.admin.post("/admin/queues/resume", {"team": team.name})

    expect(page.locator("#standing")).to_contain_text("pending")
    expect(page.locator(".timeline li")).to_have_count(8)
    expect(page.locator("#digest-ref0")).to_contain_text("No such file: NOTES.txt")
    expect(page.locator("#digest-final0")).to_contain_text("0 errors")
    # The page was never loaded again, or the focus would be gone.
    expect(page.get_by_role("link", name="Evidence")).to_be_focused()
    page.get_by_role("link", name="Review the change").click()
    expect(page.locator("tr.added", has_text="Fake rule 1")).to_be_visible()

    viewer = tab(team.client("viewer"), java_script_enabled=False)
    viewer.get_by_role("link", name="Review run 1").click()
    expect(viewer.locator("tr.added", has_text="Fake rule 1")).to_be_visible()
    expect(viewer.locator("#decision")).to_contain_text("need the role maintainer")
    expect(viewer.get_by_role("main").get_by_role("button")).to_have_count(0)

    ledger.admin.post("/admin/queues/pause", {"team": team.name})
    page.get_by_role("button", name="Approve 2 files").press("Enter")
    expect(page.get_by_text("the adopt queue is paused")).to_be_visible()
    expect(page.get_by_role("link", name="Cancel")).to_be_focused()
    ledger.admin.post("/admin/queues/resume", {"team": team.name})
    expect(page.locator("#deliver code")).to_have_text("cd '/home/my shop' && rsi adopt final0 --run 1")
    (adoption,) = team.client().get("/adoptions")["adoptions"]
    assert (adoption["state"], adoption["user"], adoption["checkout"]) == ("issued", "maintainer", CHECKOUT)

    team.client().post("/adoptions/1/events", {"event": "delivered"})
    expect(page.locator("#delivered")).to_contain_text("Adopted by maintainer")


def test_a_task_a_file_name_and_a_transcript_stay_text_even_on_a_narrow_screen(team, tab, tmp_path):
    task, client, archive = "<script>alert(3)</script> \u202eevil " + "long" * 30, team.client(), io.BytesIO()
    (tmp_path / HOSTILE).touch()
    snapshot.pack(tmp_path, {HOSTILE}, archive)
    source = team.person().source | {"snapshot": upload(client, archive.getvalue())}
    source["surface"] = upload(client, SURFACE.model_dump_json().encode())
    run = team.ended(team.submit("loop", task=task, source=source, project='"><script>alert(4)<'))
    assert run["outcome"] == "pending", run

    page = tab(client, viewport={"width": 360, "height": 700})
    home = page.url
    for path, shown in [
        ("", "<script>alert(3)</script> \\u202eevil"),
        ("projects", '"><script>alert(4)<'),
        ("runs/1", "<script>alert(3)</script>"),
        ("runs/1/evidence/ref0.transcript", HOSTILE),
        ("runs/1/review", "<script>.md"),
        ("runs/1/review", "</td><img src=x onerror=alert(2)>"),
    ]:
        page.goto(home + path)
        assert shown in page.get_by_role("main").inner_text(), path
        assert page.locator("main script, main img").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path

    # Should escaping ever fail, the policy is the second fence.
    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'alert(5)'}))")
    eventually(lambda: page.wait_for_timeout(50) or page.complaints)
    assert "Content Security Policy" in page.complaints.pop()
