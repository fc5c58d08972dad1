import pytest
from sqlalchemy import make_url

from rsi_api.ledger.database import Database


@pytest.fixture
def empty(cluster):
    cluster.sql("CREATE DATABASE empty")
    url = make_url(cluster.setting("RSI_DATABASE_URL")).set(database="empty")
    database = Database(url.render_as_string(hide_password=False), print)
    yield database
    database.engine.dispose()
    cluster.sql("DROP DATABASE empty WITH (FORCE)")
