"""GitLab's client against GitLab's API description. `make forge-apis` downloads that, unless GITLAB_API names it."""

import os
import re
from pathlib import Path

import pytest
import yaml

from rsi_cli.tools import cache
from rsi_worker.forges import gitlab
from rsi_worker.forges.protocol import Proposal
from tests.forges.servers import GitLab

COMMIT = "38605be5543221e400c72b4c42471cd55392e394"
SOURCE = f"https://raw.githubusercontent.com/gitlabhq/gitlabhq/{COMMIT}/doc/api/openapi/openapi_v2.yaml"
PULLS = "/api/v4/projects/{id}/merge_requests"
ONE = PULLS + "/{merge_request_iid}"
OPERATIONS = [("GET", PULLS), ("POST", PULLS), ("GET", ONE), ("PUT", ONE)]


class Description:
    def __init__(self, file):
        # This loader reads every value as text.
        self.document = yaml.load(file.read_bytes(), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        assert "swagger" in self.document, f"{file} is not GitLab's doc/api/openapi/openapi_v2.yaml."

    def schema(self, holder):
        node = holder["schema"].get("items", holder["schema"])
        return self.document["definitions"][node["$ref"].removeprefix("#/definitions/")]

    def operation(self, method, route):
        return self.document["paths"][route][method.lower()]

    def parameters(self, method, route, place):
        return {
            each["name"]: each for each in self.operation(method, route)["parameters"] if each["in"] == place
        }

    def body(self, method, route):
        (parameter,) = self.parameters(method, route, "body").values()
        return self.schema(parameter)

    def answer(self, method, route):
        """The fields of the successful one."""
        responses = self.operation(method, route)["responses"]
        return self.schema(responses[min(responses)])["properties"]

    def check(self, request):
        """Returns the request's operation. Fails unless that has each of its parameters, fields and values."""
        (route,) = (
            each for each in (PULLS, ONE) if re.fullmatch(re.sub("{.*?}", "[^/]+", each), request.path)
        )
        parameters = self.parameters(request.method, route, "query")
        assert {
            name for name, each in parameters.items() if each.get("required") == "true"
        } <= request.query.keys()
        for name, value in request.query.items():
            assert value in parameters[name].get("enum", [value])
            assert parameters[name]["type"] == ("integer" if value.isdigit() else "string")
        if request.body is not None:
            assert request.headers["Content-Type"] in self.operation(request.method, route)["consumes"]
            schema = self.body(request.method, route)
            assert set(schema.get("required", [])) <= request.body.keys()
            for name, value in request.body.items():
                assert (schema["properties"][name]["type"], type(value)) == ("string", str)
                assert value in schema["properties"][name].get("enum", [value])
        return request.method, route


@pytest.fixture(scope="module")
def described(services):
    if named := os.environ.get("GITLAB_API"):
        return Description(Path(named).expanduser())
    command = ["curl", "--fail", "--silent", "--show-error", "--output", "api.yaml", SOURCE]
    return Description(
        cache.installed(f"gitlab-api-{COMMIT[:8]}", "GitLab's API description", command) / "api.yaml"
    )


def test_each_request_is_described(machine, described):
    with GitLab() as server:
        server.route = server.route.removeprefix("/code")
        # These fill more than one page.
        for _ in range(3):
            server.add("rsi/1", state="closed")
        forge = machine.client("gitlab", server, server.repository)
        assert (
            forge.close(forge.open(Proposal("rsi/1", "main", "Title", "Body", "key")).number).state
            == "closed"
        )
    assert server.requests[1].query["page"] == "2"
    assert {described.check(request) for request in server.requests} == set(OPERATIONS)


@pytest.mark.parametrize("operation", OPERATIONS, ids=" ".join)
def test_each_field_that_is_read_is_described(described, operation):
    given = described.answer(*operation)
    for name, field in gitlab.GitLab.shape.model_json_schema()["properties"].items():
        # The description calls a field a string if GitLab's source gives it no type, as with the projects' ids.
        assert given[name]["type"] in {"string", *(each["type"] for each in field.get("anyOf", [field]))}


def test_the_client_knows_every_state_and_the_longest_description(described):
    states = gitlab.GitLab.shape.model_json_schema()["properties"]["state"]["enum"]
    assert {*states, "all"} == set(described.parameters("GET", PULLS, "query")["state"]["enum"])
    said = described.body("POST", PULLS)["properties"]["description"]["description"]
    assert f"Limited to {gitlab.GitLab.most_body_bytes:,} characters" in said
