"""Where a run has less protection than usual. It says so before any model is paid."""

from collections.abc import Iterable, Iterator

from rsi_core import isolation
from rsi_core.settings.schema import Resolved
from rsi_core.text import dollars
from rsi_hosts.protocol import Model
from rsi_worker.runtime.job import Job


def of(job: Job, resolved: Resolved, models: Iterable[Model]) -> Iterator[str]:
    if not job.config.sandbox:
        yield isolation.WITHOUT
    for model in () if job.run.fake else (model for model in models if model.route is None):
        yield f"{model.name} cannot pass the gateway, so the agent has the network and can read its access key"
        if model.subscription:
            yield f"{model.name} is a subscription: its dollars are notional, and only a maxUsd that you set caps them"
        # Also for a subscription with no cap yet, since a resumed run can be given one.
        input_usd, usd_per_output = model.prices.worst(model.context_window)
        most = resolved.settings.fixed_width * (input_usd + model.max_tokens * usd_per_output)
        yield f"the cap is soft for {model.name}: the calls in flight can pass it by up to {dollars(most)}"
