"""GitHub's client against GitHub's OpenAPI descriptions. `make forge-apis` runs this, since they unpack to 420 MB."""

import json
import os
import re
import tarfile

import pytest

from rsi_cli.tools import cache
from rsi_cli.tools.agent import host_bin
from rsi_worker.forges import github, pace
from rsi_worker.forges.logins import Login
from rsi_worker.forges.protocol import Proposal, PullRequest
from rsi_worker.forges.sites import Site
from tests.forges.servers import Scripted

VERSION = "24.0.0"
PULLS = "/repos/{owner}/{repo}/pulls"
ONE = PULLS + "/{pull_number}"
SITES = {
    "api.github.com": "https://github.com",
    "ghes-3.17": "https://HOSTNAME",
    "ghes-3.19": "https://HOSTNAME",
}


class Description:
    def __init__(self, name, document):
        self.name, self.document = name, document

    def resolved(self, node):
        while reference := node.get("$ref"):
            node = self.document
            for part in reference.split("/")[1:]:
                node = node[part]
        return node

    def operation(self, method, route):
        return self.document["paths"][route][method.lower()]

    def success(self, method, route):
        """The status, the schema and the example of the answer."""
        status, answer = min(self.operation(method, route)["responses"].items())
        content = answer["content"]["application/json"]
        return (
            int(status),
            self.resolved(content["schema"]),
            self.resolved(content["examples"]["default"])["value"],
        )

    def check(self, request):
        """Fails unless the description has the request's route, and each of its parameters, fields and values."""
        path = request.path.removeprefix("/api/v3")
        (route,) = (each for each in (PULLS, ONE) if re.fullmatch(re.sub("{.*?}", "[^/]+", each), path))
        operation = self.operation(request.method, route)
        parameters = {each["name"]: each for each in map(self.resolved, operation["parameters"])}
        for name, value in request.query.items():
            assert parameters[name]["in"] == "query"
            assert value in parameters[name]["schema"].get("enum", [value])
        if size := request.query.get("per_page"):
            assert f"(max {size})" in parameters["per_page"]["description"]
        if request.body is not None:
            schema = operation["requestBody"]["content"][request.headers["Content-Type"]]["schema"]
            assert set(schema.get("required", [])) <= request.body.keys()
            for name, value in request.body.items():
                assert (schema["properties"][name]["type"], type(value)) == ("string", str)
                assert value in schema["properties"][name].get("enum", [value])

    def promises(self, schema, model, definitions):
        """Fails unless every field of the model is always in the answer, with a type that the model takes."""
        for name, field in model["properties"].items():
            given = self.resolved(schema["properties"][name])
            options = [
                definitions.get(each.get("$ref", "").rpartition("/")[2], each)
                for each in field.get("anyOf", [field])
            ]
            assert name in schema["required"]
            assert {given["type"], *(["null"] if given.get("nullable") else [])} <= {
                each["type"] for each in options
            }
            assert set(given.get("enum", [])) <= set(options[0].get("enum", []))
            if given["type"] == "object":
                self.promises(given, options[0], definitions)


@pytest.fixture(scope="module")
def documents(services):
    env = os.environ | {"PATH": os.pathsep.join([*map(str, host_bin("pi")), *os.get_exec_path()])}
    package = f"@octokit/openapi@{VERSION}"
    folder = cache.installed(f"github-api-{VERSION}", f"{package} from npm", ["npm", "pack", package], env)
    wanted = {f"package/generated/{name}.json": name for name in SITES}
    with tarfile.open(next(folder.glob("*.tgz")), "r|gz") as archive:
        return {
            wanted[each.name]: json.load(archive.extractfile(each)) for each in archive if each.name in wanted
        }


@pytest.fixture(params=SITES)
def described(request, documents):
    return Description(request.param, documents[request.param])


def test_the_api_is_where_the_description_says(machine, described):
    site, login = Site("github", SITES[described.name], "a/b", ""), Login("", "")
    root = github.GitHub(site, login, machine.job.shell, machine.job.lease).endpoint(login).root
    assert root == described.document["servers"][0]["url"].format(protocol="https", hostname="HOSTNAME")


def test_each_request_is_described_and_the_examples_are_understood(machine, described):
    listed, created, read, updated = (
        described.success(*operation)[::2]
        for operation in [("GET", PULLS), ("POST", PULLS), ("GET", ONE), ("PATCH", ONE)]
    )
    link = described.resolved(described.operation("GET", PULLS)["responses"]["200"]["headers"]["Link"])[
        "example"
    ]
    with Scripted() as server:
        # The description's link names GitHub, where no test may go.
        link = link.replace("https://api.github.com", server.url)
        assert set(re.findall("<(.*?)/resource", link)) == {server.url}
        server.scripted = [
            (*listed, ("Link", link)),
            listed,
            created,
            (200, read[1] | {"merged_at": None}),
            updated,
        ]
        forge = machine.client("github", server)
        example = PullRequest(1347, created[1]["html_url"], "merged")
        assert forge.open(Proposal("rsi/1", "main", "Title", "Body", "key")) == forge.close(1347) == example
    assert server.methods() == ["GET", "GET", "POST", "GET", "PATCH"]
    assert server.requests[1].query["page"] == "2"
    for request in server.requests:
        described.check(request)


def test_each_field_that_is_read_is_promised(described):
    model = github.GitHub.shape.model_json_schema()
    page = described.resolved(described.success("GET", PULLS)[1]["items"])
    others = [described.success(*each)[1] for each in [("POST", PULLS), ("GET", ONE), ("PATCH", ONE)]]
    for schema in (page, *others):
        described.promises(schema, model, model["$defs"])


def test_the_described_headers_of_a_quota_are_read(described):
    answer = described.operation("GET", "/rate_limit")["responses"]["200"]
    headers = {name.lower(): "0" if "Remaining" in name else "500" for name in answer["headers"]}
    waiting = pace.Pace(pace.Rules())
    waiting.heard(headers, 100, write=False, refused=False)
    assert waiting.earliest(write=False) == 501
