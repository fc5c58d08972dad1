from rsi_api.config import ApiConfig, MigrationConfig
from rsi_worker.config import WorkerConfig
from tests.deployment.stack import ROOT


def test_every_variable_of_a_service_is_in_the_table():
    table = (
        (ROOT / "docs/reference/services.md").read_text().partition("## Variables")[2].partition("\n## ")[0]
    )
    names = {name for config in (ApiConfig, MigrationConfig, WorkerConfig) for name in config.model_fields}

    assert {name for name in names if f"`RSI_{name.upper()}`" not in table} == set()
