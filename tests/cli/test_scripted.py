"""The scripted model server, the demo's script and its example project, driven by real pi."""

import json
import re
import subprocess
import sys
import urllib.error
import urllib.request
from dataclasses import dataclass

import pytest

from rsi_cli.demo import TASK, create_example
from rsi_cli.demo.dialects import DIALECTS
from rsi_cli.demo.script import respond
from rsi_cli.demo.server import Call, ModelServer, Reply, Request, Turn
from rsi_core.evidence.digest import Digest
from rsi_core.harness.surface import File, Surface
from rsi_core.missions import assembly
from rsi_core.missions.evidence import Evidence
from rsi_core.settings.schema import Settings
from rsi_core.text import fenced
from rsi_hosts.pi.layout import LAYOUT as PI
from tests.support.users import PI_SETTINGS

every_dialect = pytest.mark.parametrize("api", DIALECTS)


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def example(tmp_path):
    create_example(tmp_path / "example", PI_SETTINGS)
    return tmp_path / "example"


@dataclass
class Session:
    events: list[dict]

    @property
    def answers(self):
        messages = [event["message"] for event in self.events if event["type"] == "message_end"]
        return [message for message in messages if message["role"] == "assistant"]

    @property
    def usd(self):
        return sum(answer["usage"]["cost"]["total"] for answer in self.answers)

    @property
    def tools(self):
        ends = [event for event in self.events if event["type"] == "tool_execution_end"]
        return [end["toolName"] + "!" * end["isError"] for end in ends]


@pytest.fixture
def pi(agent_path, server, example, tmp_path, tmp_path_factory):
    def run(prompt=f"Task:\n{TASK}", provider=None):
        agent = tmp_path / "home/.pi/agent"
        agent.mkdir(parents=True, exist_ok=True)
        (agent / "models.json").write_text(
            json.dumps({"providers": {"local": provider or server.provider()}})
        )
        done = subprocess.run(
            ["pi", "--mode", "json", "--model", "local/model", "--offline", "--approve", "--no-session"],
            input=prompt.encode(),
            cwd=example,
            env={
                "PATH": agent_path,
                "HOME": str(tmp_path / "home"),
                "NODE_COMPILE_CACHE": str(tmp_path_factory.getbasetemp() / "node-cache"),
            },
            capture_output=True,
            check=True,
        )
        return Session([json.loads(line) for line in done.stdout.split(b"\n") if line])

    return run


def post(server, path="/v1/chat/completions", **fields):
    body = {"model": "model", "messages": [{"role": "user", "content": "hi"}], **fields}
    request = urllib.request.Request(
        server.url + path, json.dumps(body).encode(), {"Authorization": f"Bearer {server.key}"}
    )
    return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)


@every_dialect
def test_pi_calls_tools_and_reports_the_cost_that_the_server_billed(pi, server, api):
    calls = [Call("bash", {"command": "echo 一"}), Call("bash", {"command": "echo two"})]
    server.script = lambda request: (
        Reply("Done ✓", cached_tokens=300) if request.turns else Reply("Looking.", calls)
    )
    cost = {"input": 5, "output": 25, "cacheRead": 0.5, "cacheWrite": 6.25}

    session = pi("Say something.", server.provider(api, cost, maxTokens=999))

    assert [answer["stopReason"] for answer in session.answers] == ["toolUse", "stop"]
    assert session.answers[-1]["content"][0]["text"] == "Done ✓"
    assert session.answers[-1]["usage"]["cacheRead"] == 300
    assert session.usd == pytest.approx(server.usd)
    assert server.usd > 0
    request = server.calls[-1].request
    assert (request.prompt, request.model, request.max_tokens) == ("Say something.", "model", 999)
    assert request.turns == [Turn("bash", calls[0].args, "一\n"), Turn("bash", calls[1].args, "two\n")]
    assert "Weights are whole grams" in request.system
    assert {"read", "bash"} <= set(request.tools)


@every_dialect
def test_a_reply_over_the_token_limit_is_cut_and_billed_at_the_limit(pi, server, api):
    server.script = lambda _: Reply("long " * 100, [Call("bash", {"command": "true"})])

    session = pi(provider=server.provider(api, maxTokens=20))

    assert session.answers[0]["stopReason"] == "length"
    assert len(session.answers[0]["content"][0]["text"]) <= 80
    assert session.tools == []
    assert server.calls[0].usage.output == 20


@every_dialect
def test_a_call_without_usage_looks_free_to_pi_but_is_billed(pi, server, api):
    server.script = lambda _: Reply("Done.", usage=False)

    session = pi(provider=server.provider(api))

    assert session.answers[-1]["stopReason"] == "stop"
    assert session.usd == 0 < server.usd


def test_a_wrong_key_is_refused_and_costs_nothing(pi, server):
    session = pi(provider=server.provider() | {"apiKey": "wrong"})

    assert "401" in session.answers[-1]["errorMessage"]
    assert server.usd == 0


def test_a_scripted_error_carries_its_status_message_and_headers(server):
    server.script = lambda _: Reply(status=429, error="Slow down.", headers={"Retry-After": "7"})

    with pytest.raises(urllib.error.HTTPError) as refusal:
        post(server)

    assert (refusal.value.code, refusal.value.headers["Retry-After"]) == (429, "7")
    assert json.load(refusal.value)["error"]["message"] == "Slow down."


@pytest.mark.parametrize(("fields", "status"), [({"path": "/v1/images"}, 404), ({"messages": 3}, 400)])
def test_a_request_in_no_dialect_is_refused(server, fields, status):
    with pytest.raises(urllib.error.HTTPError) as refusal:
        post(server, **fields)

    assert refusal.value.code == status
    assert server.calls == []


def test_a_call_whose_client_hangs_up_is_billed_but_never_above_its_limit(server):
    server.script = lambda _: Reply("Thinking.", delay=3600, output_tokens=10**6)

    post(server, max_tokens=1000).close()

    [call] = server.calls
    assert (call.usage.output, call.reply.cut) == (1000, True)
    assert server.usd > 0.015


def evidence(label, failure=None):
    verdict = f"failed (exit 1): `check`\n{fenced(failure)}" if failure else "passed: `check`"
    sections = {"verifier": f"Verifier: {verdict}", "tools": "Tools: 3 calls"}
    return Evidence(label, Digest(facts="local/model", sections=sections, answer=""))


def verify(example):
    """The verifier's complaint, if it has one."""
    check = subprocess.run([sys.executable, "check.py"], cwd=example, capture_output=True, check=False)
    return (check.stdout + check.stderr).decode() if check.returncode else None


def ask(brief):
    return respond(Request(prompt=brief.mission().text)).text


def editing(surface, probe):
    return assembly.Editing(TASK, surface, surface, [probe], Settings())


def propose(lever, probe, **surface):
    return ask(assembly.propose(editing(Surface(layout=PI, **surface), probe), lever, []))


def files_in(reply):
    return dict(re.findall(r'<(?:write|append) path="(.+?)">\n(.*?)</', reply, re.DOTALL))


@pytest.mark.parametrize(("lever", "extra_tools"), [("INV", ["read", "bash"]), ("DOM", ["bash"])])
def test_the_solver_passes_only_after_an_editor_passed_on_what_the_verifier_said(
    pi, example, lever, extra_tools
):
    (example / "scripts/build_prices.py").rename(example / "scripts/renamed.py")
    (example / "check.py").write_text((example / "check.py").read_text().replace("build_prices", "renamed"))
    untouched = (example / "shipping.py").read_text()

    assert pi().tools == ["read", "edit!", "edit"]
    failure = verify(example)
    assert "out of date" in failure

    (example / "shipping.py").write_text(untouched)
    for path, text in files_in(propose(lever, evidence("ref0", failure))).items():
        (example / path).parent.mkdir(parents=True, exist_ok=True)
        with (example / path).open("a") as file:
            file.write(text)

    assert pi().tools == ["read", "edit!", "edit", *extra_tools]
    assert verify(example) is None


STALE = evidence("ref0", "Stale. Run `make docs` first.")


@pytest.mark.parametrize("lever", ["INV", "DOM"])
def test_without_a_failure_an_editor_proposes_nothing(lever):
    assert propose(lever, evidence("ref0")).startswith("<edits></edits>")


def test_a_convention_goes_to_the_rules_file_that_the_mission_names():
    assert list(files_in(propose("DOM", STALE, rules="CLAUDE.md"))) == ["CLAUDE.md"]


def test_the_composer_writes_both_proposals_unless_the_surface_has_them():
    both = files_in(propose("INV", STALE)) | files_in(propose("DOM", STALE))
    improved = Surface(layout=PI, files={path: File(data=text.encode()) for path, text in both.items()})
    candidates = [assembly.Candidate(evidence("inv0"), improved, "")]

    def compose(base):
        return files_in(ask(assembly.compose(editing(base, STALE), candidates)))

    assert len(both) == 2
    assert compose(Surface(layout=PI)) == both
    assert compose(improved) == {}


def test_the_judge_picks_a_candidate_that_passed():
    attempts = [evidence("c0", "No."), evidence("c1"), evidence("c2", "No.")]

    assert ask(assembly.select(TASK, attempts, Settings())) == "<choice>c1</choice>"


def test_the_reflector_names_the_command_from_the_evidence():
    adopted = assembly.Candidate(evidence("final0"), Surface(layout=PI), "")

    assert "`make docs`" in ask(assembly.reflect(TASK, Surface(layout=PI), STALE, adopted, Settings()))


def test_the_example_is_committed_whatever_the_users_git_configuration(tmp_path, monkeypatch):
    (tmp_path / "gitconfig").write_text("[commit]\ngpgsign = true\n[gpg]\nprogram = false\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))

    create_example(tmp_path / "new", PI_SETTINGS)

    files = subprocess.check_output(["git", "ls-tree", "-r", "--name-only", "HEAD"], cwd=tmp_path / "new")
    assert {b"AGENTS.md", b".pi/settings.json", b".gitignore"} <= set(files.split())
