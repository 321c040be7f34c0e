from textwrap import dedent

import pytest

from tests.scripting.processes import PRELUDE, display, run_script


@pytest.fixture
def desktop():
    with display() as environment:
        yield environment


@pytest.fixture
def script(bar_file, desktop, monkeypatch):
    """Runs code that has `rec`, the bar. It must end well, and print nothing to standard error."""
    monkeypatch.chdir(bar_file.parent)
    return lambda code, environment=desktop, **options: run_script(PRELUDE + dedent(code), environment, **options)
