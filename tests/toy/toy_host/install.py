import json

from rsi_hosts.protocol import Install


def _configure(folder, model, endpoint):
    stated = {"id": model.id, "prices": model.prices.model_dump(), "url": endpoint.url, "key": endpoint.token}
    (folder / "model.json").write_text(json.dumps(stated))
    return {"TOY_HOME": str(folder)}


# The agent is a script in this folder, so there is nothing to fetch.
INSTALL = Install(
    "toy", oldest=(1,), command="true", runtime="Python", fetch=lambda npm: [], configure=_configure
)
