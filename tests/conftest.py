"""What the tests share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# The wheel installs the command beside the interpreter.
COMMAND = os.environ.get("MARKOVFIT", Path(sys.executable).with_name("markovfit"))


@pytest.fixture
def data():
    """The folder of public data."""
    if not os.environ.get("MARKOVFIT_DATA"):
        pytest.skip("MARKOVFIT_DATA is not set")
    return Path(os.environ["MARKOVFIT_DATA"])


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(*arguments):
    """What the command prints with --json."""
    call = [COMMAND, *map(str, arguments), "--json"]
    done = subprocess.run(call, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
