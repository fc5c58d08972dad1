"""What a program in the sandbox can see, write and connect to."""

import os
import shlex

import pytest

from rsi_cli.demo import TASK
from rsi_cli.demo.messages import Call, Reply
from tests.sandbox.scenes import fetch, put, script, serving, solving
from tests.support.scripts import mission, requests
from tests.support.users import statuses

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


def test_the_agent_setup_and_the_verifier_reach_nothing_of_the_user_or_the_cluster(user, model, cluster):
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
        workspaces="find / -name shipping.py -type f -not -path '/usr/*' -not -path '*/lib/*' 2>/dev/null; :",
        doors=connect,
        writable=WRITABLE,
        kernel="find /proc/sys/kernel /proc/sys/vm -type f -writable",
        places="pwd; echo $HOME $TMPDIR; getent hosts $(uname -n) >/dev/null && echo named",
        setup="cat ~/setup.log",
    )
    with serving(put(user.folder / "site/page", "a-package").parent) as site:
        page = fetch(f"{site}/page")
        user.settings(
            setup=f"({existing(private)}; {page}) > ~/setup.log",
            verifier=f"{existing(private)}; {connect}; {page}; exit 1",
        )

        run = user.json("probe", "--k", 2, TASK, DEPLOY_TOKEN="hunter2-hunter2")

    seen = outputs()
    assert "HOME=/rsi/home" in seen["environment"]
    for secret in (model.key, "hunter2", cluster.setting("RSI_LOCAL_TOKEN"), "RSI_DATABASE_URL"):
        assert secret not in seen["environment"]
    assert seen["files"] == "looked"
    assert seen["workspaces"] == "/rsi/work/shipping.py"
    assert seen["doors"].split() == ["closed"] * 4
    own = {"/rsi/work", "/rsi/home", "/rsi/tmp", "/rsi/agent", "/tmp", "/dev/shm"}
    assert set(seen["writable"].split()) - {"/dev/pts"} == own
    assert seen["kernel"] == ""
    assert seen["places"].split() == ["/rsi/work", "/rsi/home", "/rsi/tmp", "named"]
    assert len({request.system for request in requests(model)}) == 1
    assert seen["setup"].split() == ["looked", "a-package"]
    assert user.show(run, "ref0.verifier").split() == ["looked", *["closed"] * 4, "unreachable"]


def test_an_editor_cannot_read_the_users_files(user, model):
    private = put(user.home / "diary", "the-users-own")

    def nosy(request):
        if not mission(request):
            return Reply("Done.")
        if not request.turns:
            return Reply(calls=[Call("read", {"path": str(private)})])
        return Reply("<edits></edits><notes>Nothing to change.</notes>")

    model.script = nosy

    user.run("start", TASK)

    results = [turn.result for call in model.calls for turn in call.request.turns]
    assert results
    assert all("ENOENT" in result for result in results)


def test_a_project_that_sets_network_has_it_where_the_worker_allows_that(user, model):
    with serving(put(user.folder / "site/page", "a-package").parent) as site:
        user.settings(network=True, verifier=f"{fetch(f'{site}/page')} | grep a-package")
        outputs = solving(model, page=fetch(f"{site}/page"), files=existing([user.agent]))

        run = user.json("probe", TASK)

    assert outputs() == {"page": "a-package", "files": "looked"}
    assert statuses(run) == {"ref0": "passed"}


def test_a_project_that_sets_network_is_refused_where_the_worker_does_not_allow_it(confined, model):
    confined.settings(network=True)

    done = confined.run("probe", TASK)

    assert done.code != 0
    assert "RSI_ALLOW_NETWORK=1" in done.out + done.err
    assert not model.calls


def test_a_relative_folder_on_path_does_not_let_the_project_supply_the_workers_git(user):
    ran = user.folder / "ran"
    script(user.project / "sub/tools/git", f"touch {ran}; exit 1")
    user.commit()
    user.cwd = user.project / "scripts"
    # From where the user stands it names nothing. From the top of a workspace it does.
    path = os.pathsep.join(["sub/tools", user.env["PATH"]])

    done = user.run("probe", "--fake", TASK, PATH=path)

    assert not ran.exists()
    assert done.code == 0, done
