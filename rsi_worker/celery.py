"""The app that `celery -A rsi_worker` loads, so that an operator can inspect the workers at RSI_REDIS_URL."""

import os
import sys

from celery.signals import celeryd_init

from rsi_api.dispatch import celery_app

app = celery_app(os.environ.get("RSI_REDIS_URL") or sys.exit("Set RSI_REDIS_URL to the cluster's Redis."))
# A plain Celery worker would take the wake-ups and claim no step.
celeryd_init.connect(lambda **_: sys.exit("Start a worker with `rsi worker`."), weak=False)
