"""Each place that the layout names is one that the real host loads."""

import rsi_hosts
from rsi_cli.demo.messages import Call, Reply
from rsi_core.harness.layout import POINTED_TO
from tests.hosts.programs import printing
from tests.support.recording import host_of

MIDDLEWARE = """import {{ appendFileSync }} from "node:fs";
export default (host) => host.on("tool_call", () => appendFileSync("ran.log", "{mark}\\n"));
"""
CONTENT = {
    "skill": "---\nname: {name}\ndescription: About {name}.\n---\n\n{mark}\n",
    "script": "echo {mark}\n",
    "rule": "---\nalwaysApply: true\n---\n\n{mark}\n",
    "subagent": "---\nname: {name}\ndescription: {mark}\n---\n\nWork.\n",
    "middleware": MIDDLEWARE,
}


def furnish(user, layout):
    """Writes a file in each place, and returns each one's component, name and mark by its path."""
    written = {}
    for component, places in layout.places.items():
        for number, place in enumerate(places):
            name, mark = f"{component}{number}", f"MARK-{component}-{number}"
            ending = ".ts" if component == "middleware" and place.endswith("NAME") else ""
            path = place.replace("NAME", name + ending).replace("FILE", f"{name}.js")
            assert layout.component(path, "AGENTS.md") == component
            user.write(path, CONTENT.get(component, "{mark}\n").format(name=name, mark=mark))
            written[path] = component, name, mark
    return written


def test_the_text_of_each_component_reaches_the_model_and_middleware_runs(either, model):
    user, host = either, host_of(either)
    layout = rsi_hosts.layout_of(host)
    written = furnish(user, layout)
    for name in layout.rules_names:
        user.write(name, f"MARK-of-{name}-ends\n")
    other = next(each for each in rsi_hosts.layouts() if each is not layout)
    user.write(f"{other.skills}/foreign/SKILL.md", "---\nname: foreign\ndescription: MARK-foreign\n---\n")
    calls = []
    for path, (component, name, _) in written.items():
        if component == "skill":
            calls.append(Call("read", {"path": f"skill://{name}" if host == "omp" else path}))
        elif component == "script":
            calls.append(Call("bash", {"command": f"sh {path}"}))
        elif component in POINTED_TO:
            calls.append(Call("read", {"path": path}))
    model.script = lambda asked: Reply("Done.") if asked.turns else Reply(calls=calls)

    done = printing(user, "/prompt0")

    assert done.code == 0, done
    first, second = (call.request.raw.decode() for call in model.calls)
    ran = (user.project / "ran.log").read_text()
    for path, (component, name, mark) in written.items():
        if component == "middleware":
            assert mark in ran, path
        elif component in ("skill", "script", *POINTED_TO):
            assert (mark in first, mark in second) == (False, True), path
            assert component != "skill" or f"About {name}." in first, path
        else:
            assert mark in first, path
    assert [name for name in layout.rules_names if f"MARK-of-{name}-ends" in first] == [layout.rules_names[0]]
    assert "MARK-foreign" not in first
