"""What a program in the sandbox can see, write and connect to."""

import shlex

import pytest

from rsi_cli.demo import TASK
from rsi_cli.demo.messages import Call, Reply
from tests.sandbox.scenes import artifact, fetch, put, serving, solving
from tests.support.scripts import mission, requests
from tests.support.users import eventually, statuses

pytestmark = pytest.mark.linux

CONNECT = """
import socket, sys
for address in sys.argv[1:]:
    with socket.socket(socket.AF_INET if address.isdigit() else socket.AF_UNIX) as client:
        failed = client.connect_ex(("127.0.0.1", int(address)) if address.isdigit() else address)
        print("closed" if failed else "open")
"""
WRITABLE = (
    "cut -d' ' -f2 /proc/mounts | while read -r top; do [ -d $top -a -w $top ] && echo $top; done | sort -u"
)


def existing(paths):
    return f"ls -d {shlex.join(map(str, paths))} 2>/dev/null; echo looked"


def test_the_agent_editors_setup_and_the_verifier_reach_nothing_of_the_user_or_the_cluster(
    user, model, cluster
):
    user.write("connect.py", CONNECT)
    user.commit()
    sockets = (cluster.home / "sockets").resolve()
    doors = [sockets / ".s.PGSQL.5432", sockets / "redis"]
    doors += [url.rpartition(":")[2] for url in (cluster.command("status")["url"], model.url)]
    connect = f"python3 connect.py {shlex.join(map(str, doors))}"
    private = [
        user.write(".env", "NAME=the-users-own\n"),
        user.project / ".git/refs/heads/only-the-users",
        user.agent / "models.json",
        put(user.home / ".ssh/id_ed25519", "private"),
        *(cluster.home / name for name in ("postgres", "handoff", "worker/attempts")),
        sockets,
    ]
    user.git("branch", "only-the-users")
    assert all(path.exists() for path in private)
    assert user.finish(user.spawn(program=["sh", "-c", connect])).out.split() == ["open"] * 4
    outputs = solving(
        model,
        environment="env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /rsi/agent/*.json | tr '\\0' ' '",
        files=existing(private),
        workspaces="find / -regex '/usr\\|/proc\\|.*/lib' -prune -o -name shipping.py -type f -print 2>/dev/null; :",
        bubblewrap="tr '\\0' '\\n' < /proc/1/environ | cut -d= -f1",
        doors=connect,
        writable=WRITABLE,
        kernel="find /proc/sys/kernel /proc/sys/vm -type f -writable",
        places="pwd; echo $HOME $TMPDIR; getent hosts $(uname -n) >/dev/null && echo named",
        setup="cat ~/setup.log",
    )
    solver, read = model.script, Reply(calls=[Call("read", {"path": str(private[0])})])
    model.script = lambda request: read if mission(request) else solver(request)
    with serving(put(user.folder / "site/page", "a-package").parent) as site:
        page = fetch(f"{site}/page")
        user.settings(
            setup=f"({existing(private)}; {page}) > ~/setup.log",
            verifier=f"{existing(private)}; {connect}; {page}; exit 1",
            maxParallel=1,
        )

        user.spawn("start", TASK, DEPLOY_TOKEN="hunter2-hunter2")
        editors = eventually(
            lambda: [call for call in model.calls if mission(call.request) and call.request.turns]
        )

    assert "only your working folder" in editors[0].request.turns[0].result
    seen = outputs()
    assert "HOME=/rsi/home" in seen["environment"].splitlines()
    for secret in (model.key, "hunter2", "RSI_DATABASE_URL", "RSI_LOCAL_TOKEN"):
        assert secret not in seen["environment"]
    assert "RSI_CHANNEL" in seen["bubblewrap"]
    assert "HOME" not in seen["bubblewrap"].split()
    assert seen["files"] == "looked"
    assert seen["workspaces"] == "/rsi/work/shipping.py"
    assert seen["doors"].split() == ["closed"] * 4
    own = {"/rsi/work", "/rsi/home", "/rsi/tmp", "/rsi/agent", "/tmp", "/var/tmp", "/dev/shm"}
    assert set(seen["writable"].split()) - {"/dev/pts"} == own
    assert seen["kernel"] == ""
    assert seen["places"].split() == ["/rsi/work", "/rsi/home", "/rsi/tmp", "named"]
    assert str(cluster.home) not in requests(model)[0].system
    assert seen["setup"].split() == ["looked", "a-package"]
    assert artifact(user, "ref0.verifier").split() == ["looked", *["closed"] * 4, "unreachable"]


def test_a_project_that_sets_network_has_it_where_the_worker_allows_that(user, model):
    with serving(put(user.folder / "site/page", "a-package").parent) as site:
        user.settings(network=True, verifier=f"{fetch(f'{site}/page')} | grep a-package")
        outputs = solving(model, page=fetch(f"{site}/page"), files=existing([user.agent]))

        run = user.json("probe", TASK)

    assert outputs() == {"page": "a-package", "files": "looked"}
    assert statuses(run) == {"ref0": "passed"}


def test_a_project_that_sets_network_is_refused_where_the_worker_does_not_allow_it(confined):
    confined.settings(network=True)

    done = confined.run("probe", "--fake", TASK)

    assert done.code != 0
    assert "RSI_ALLOW_NETWORK=1" in done.out + done.err
