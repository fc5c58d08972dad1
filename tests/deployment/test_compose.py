"""docker-compose.yml, as far as it can be tried without a Docker engine."""

import json
import os
import re
import signal

import pytest

from rsi_cli.api.client import Client
from rsi_hosts.claude import install as claude
from rsi_hosts.codex import install as codex
from rsi_hosts.omp import install as omp
from rsi_hosts.pi import install as pi
from tests.deployment.stack import REQUIRED, ROOT, Stack, configure, filled
from tests.faults.remotes import Remotes
from tests.faults.scenes import adopt, ended
from tests.support.submitter import Submitter

pytestmark = pytest.mark.linux


@pytest.mark.service
@pytest.mark.parametrize("missing", REQUIRED)
def test_no_password_has_a_default(tmp_path, missing):
    done = configure(tmp_path, filled() | {missing: ""})

    assert done.returncode != 0
    assert missing in done.stderr


@pytest.mark.service
def test_each_secret_port_and_privilege_goes_only_to_the_services_that_need_it(tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/models.env").write_text("MODEL_KEY=a-model-key\n")
    values = filled()
    services = json.loads(configure(tmp_path, values).stdout)["services"]

    def having(text):
        return {name for name, service in services.items() if text in json.dumps(service)}

    assert having("private/push") == {"adopt"}
    assert having("private/read") == {"probe"}
    assert having("a-model-key") == having("private/pi") == having("unconfined") == {"probe", "edit"}
    assert having("private/claude") == having("private/codex") == {"probe", "edit"}
    assert services["probe"]["build"]["args"] == {"WITH_CLAUDE_CODE": "0"}
    assert having(values["RSI_ADMIN_TOKEN"]) == {"migrate"}
    assert having(values["POSTGRES_PASSWORD"]) == {"postgres", "migrate", "api"}
    assert having("published") == {"api"}
    assert services["api"]["ports"][0]["host_ip"] == "127.0.0.1"
    assert having("privileged") == having("cap_add") == having("container_name") == set()
    assert services.keys() - having("healthcheck") == {"migrate"}


def test_the_image_has_the_hosts_that_are_tested_and_an_ordinary_user():
    recipe = (ROOT / "Dockerfile").read_text()

    assert f"pi-coding-agent@{pi.VERSION}\n" in recipe
    assert re.findall(r"(?:oh-my-pi/\S+|bun)@([\d.]+)", recipe) == [omp.VERSION, omp.VERSION, omp.BUN_VERSION]
    assert f"@openai/codex@{codex.VERSION}\n" in recipe
    assert f'"$native@{claude.VERSION}"' in recipe
    assert "ARG WITH_CLAUDE_CODE=0\n" in recipe
    assert re.findall(r"^USER (.*)", recipe, re.MULTILINE) == ["rsi"]


def test_the_files_own_commands_run_a_loop_and_push_its_adoption(tmp_path, agent_path):
    with Remotes(tmp_path / "remotes", agent_path) as remotes, Stack(tmp_path, agent_path) as stack:
        remotes.grant(tmp_path / "private/read", "shop", remotes.read_token)
        remotes.grant(tmp_path / "private/push", "shop", remotes.push_token)
        stack.up()
        admin = Client(stack.url, stack.values["RSI_ADMIN_TOKEN"], local=False)
        admin.post("/admin/teams", {"name": "shop", "git_hosts": [remotes.url]})
        token = admin.post("/admin/tokens", {"team": "shop", "user": "ann", "role": "maintainer"})["token"]
        submitter = Submitter(Client(stack.url, token, local=False))

        run = ended(submitter, submitter.submit("loop", source=remotes.create("shop")))

        assert (run["outcome"], run["retries"]) == ("pending", 0)
        assert adopt(submitter, run)["state"] == "delivered"
        assert remotes.pushed("shop") == {"rsi/1": 1}
        workers = {each["name"]: each["queues"] for each in admin.get("/admin/workers")["workers"]}
        assert workers == {name: [name] for name in ("probe", "edit", "adopt")}

        for name in (*workers, "api"):
            stack.named[name].send(signal.SIGTERM)
        assert [stack.named[name].child.wait() for name in workers] == [0, 0, 0]
        stack.named["api"].child.wait()
        os.utime(tmp_path / "volumes/probe/alive", (0, 0))
        assert not any(map(stack.healthy, ["probe", "api"]))
