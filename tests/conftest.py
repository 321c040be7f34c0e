import secrets
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.bar import write_bar

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the programs that tests start and then interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """Other people's recordings and golden values, which lie beside the checkout and are never committed."""
    if not SHARED.is_dir():
        pytest.skip("the reference data in ../shared is not here")
    return SHARED


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TORE_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(autouse=True)
def private_labels(tmp_path_factory, monkeypatch):
    """The folder is made only by a test that saves something there."""
    monkeypatch.setenv("TORE_CONFIG_DIR", str(tmp_path_factory.getbasetemp() / "config" / secrets.token_hex(6)))


@pytest.fixture
def bar_file(tmp_path):
    return write_bar(tmp_path / "bar.npz")
