"""What an agent can do with its token, and what it sees of the provider."""

import json

import pytest

from rsi_cli.demo.messages import Call, Reply
from tests.gateway.scenes import booked

# The agent's own client. It makes each call at its gateway, with its own token unless the call names another.
CLIENT = """
import json, os, sys, urllib.request
folder = os.environ["PI_CODING_AGENT_DIR"]
files = {name: open(f"{folder}/{name}.json").read() for name in ("models", "auth")}
url, own = json.loads(files["models"])["providers"]["local"]["baseUrl"], json.loads(files["auth"])["local"]["key"]
answers = []
for token, body in json.loads(sys.argv[1]):
    headers = {"Authorization": f"Bearer {token or own}"}
    try:
        answer = urllib.request.urlopen(urllib.request.Request(f"{url}/chat/completions", body.encode(), headers))
    except urllib.error.HTTPError as error:
        answer = error
    answers.append([answer.status, answer.read().decode(), dict(answer.headers)])
print(json.dumps({"token": own, "answers": answers, "files": files, "env": dict(os.environ)}))
"""
STREAM = (
    ': a comment\r\n\r\ndata:{"choices":[{"delta":{"content":"é\u2028"},"finish_reason":"stop"}],\t"novel":1}\n\n'
    'data: {"choices":[],"usage":{"prompt_tokens":11,"completion_tokens":7}}\n\ndata: [DONE]'
)


def body(prompt, model="model"):
    message = f'{{"role":"user", "content":"{prompt}"}}'
    return f'{{ "stream":true,\n"model":"{model}", "x":[1.0, "\\u00e9"], "max_tokens":500, "messages":[{message}] }}'


def test_a_token_serves_one_model_in_one_attempt_and_shows_the_agent_no_secret(user, model):
    secrets = {"X-Route": "literal-route-secret", "X-Org": "Scheme org-secret-value"}
    user.models(local=model.provider() | {"headers": secrets | {"X-Org": "Scheme $ORG"}})
    user.settings(maxParallel=1)
    user.write("client.py", CLIENT)
    user.commit()
    quoted = f"Rejected {model.key}, literal-route-secret and org-secret-value."
    replies = {
        "plain": Reply(stream=STREAM, headers={"X-Echo": model.key}),
        "refuse": Reply(status=403, error=quoted),
        "fail": Reply(stream=f"data: {json.dumps({'error': {'message': quoted}})}\n\n"),
        "silent": Reply("No usage.", usage=False, output_tokens=400),
    }
    seen = []

    def script(request):
        if request.prompt in replies:
            return replies[request.prompt]
        if request.turns:
            seen.append(request.turns[0].result)
            return Reply("Done.")
        if seen:
            calls = [(json.loads(seen[0])["token"], body("plain")), (None, body("refuse"))]
        else:
            calls = [(None, body("plain", "dearer")), *((None, body(prompt)) for prompt in replies)]
        return Reply(calls=[Call("bash", {"command": f"python3 client.py '{json.dumps(calls)}'"})])

    model.script = script

    run = user.json("probe", "--k", 2, "Call the gateway.", ORG="org-secret-value")

    first, second = (json.loads(text)["answers"] for text in seen)
    assert [status for status, _, _ in first + second] == [400, 200, 403, 200, 200, 401, 403]
    assert "for the model model alone" in first[0][1]
    (passed,) = (call.request for call in model.calls if call.request.prompt == "plain")
    assert (passed.raw.decode(), first[1][1]) == (body("plain"), STREAM)
    assert [passed.headers[name.lower()] for name in secrets] == list(secrets.values())
    assert all("Rejected" in text for _, text, _ in (first[2], first[3], second[1]))
    for secret in (model.key, "literal-route-secret", "org-secret-value"):
        assert secret not in "".join(seen)

    _, plain, refused, failed, silent, *_ = booked(user.cluster, run)
    assert (plain.input, plain.output, plain.estimated, refused.usd) == (11, 7, False, 0)
    assert (failed.estimated, silent.estimated, silent.output) == (True, True, 500)
    assert silent.usd > model.calls[4].usd > 0
    assert run["estimated_usd"] == pytest.approx(failed.usd + silent.usd)
