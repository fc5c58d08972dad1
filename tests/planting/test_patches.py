"""A planted fault in a suite's file, and in a project's."""

import hashlib
from pathlib import Path
from types import SimpleNamespace

import pytest

from rsi_core.errors import UsageError
from rsi_core.faults import finding
from rsi_core.planting import copies
from rsi_core.planting.patch import Planted
from rsi_core.trials import suite
from rsi_core.trials.suite import Packed, Task
from tests.planting.scenes import CODE

MORE = '\n\ndef note(got, size):\n    if size < 1:\n        got.append("""é\\\\""")\n    got.sort()\n    return got[0]'
FAULT = Planted(
    file="shop.py", line=2, old="    return gross_cents - tax_cents\n", new="    return gross_cents\n"
)
TASK = Task(id="a", prompt="p", check="c", group="shop.py:net", fault=FAULT)


def read(text):
    return suite.parse(text.encode(), Path("suite.toml"))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_stored_fault_gives_the_same_bytes_however_the_code_and_the_suite_were_saved(ending):
    data = f"\ufeff{CODE}{MORE}".replace("\n", ending).encode()
    faults = finding.find("shop.py", data)
    assert len({fault.kind for fault in faults}) == 5
    for fault in faults:
        text = suite.render([TASK.model_copy(update={"fault": Planted.of(fault, data)})])
        (task,) = read("\ufeff" + text.replace("\n", "\r\n").replace("\r\nfile =", "\r\nFile ="))
        assert task.fault.apply(data) == fault.plant(data)
        assert task.fault.fix.apply(fault.plant(data)) == data


def test_a_fault_is_not_planted_in_other_lines():
    with pytest.raises(UsageError, match=r"Line 2 of shop\.py"):
        FAULT.apply(f"\n{CODE}".encode())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"shop.py"', '"../shop.py"', 'task 1, fault: "file" should be a path inside the project'),
        ("line =", "lines =", 'unknown key "lines". The nearest valid one is "line"'),
        ("group =", "check_ref =", 'remove "check_ref"'),
    ],
)
def test_a_mistake_in_a_fault_is_named(old, new, message):
    with pytest.raises(UsageError, match=message):
        read(suite.render([TASK]).replace(old, new))


def test_a_suite_without_faults_keeps_the_identity_of_the_first_release():
    def identity(task):
        return suite.identity([Packed(task=task, snapshot="0" * 64)])

    released = b'{"id":"a","prompt":"p","check":"c","ref":null,"check_ref":null,"check_files":[]}'
    assert identity(Task(id="a", prompt="p", check="c")) == hashlib.sha256(released).hexdigest()
    assert identity(TASK) != identity(TASK.model_copy(update={"fault": FAULT.fix}))


@pytest.mark.parametrize(
    ("path", "text", "is_copy"),
    [
        ("dist/all.py", CODE.replace("    ", "\t"), True),
        ("dist/all.js.map", CODE.replace("\n", "\\n").replace('"', '\\"'), True),
        (".venv/lib/site-packages/old/shop.py", "def net(*, gross_cents, tax_cents):\n" + FAULT.old, True),
        ("tasks/earlier.toml", suite.render([TASK]), True),
        ("build/shop.py", FAULT.apply(CODE.encode()).decode(), False),
        ("invoice.py", "def total(gross_cents, tax_cents):\n" + FAULT.old, False),
    ],
    ids=range(6),
)
def test_a_copy_of_the_replaced_code_is_found_and_a_likeness_is_not(path, text, is_copy):
    files = {"shop.py": FAULT.apply(CODE.encode()), path: text.encode()}
    found = copies.find(
        FAULT, "", {name: SimpleNamespace(data=data, link=None) for name, data in files.items()}
    )
    assert found == (path if is_copy else None)
