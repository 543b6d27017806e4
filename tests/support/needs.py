"""What some tests need beyond Python. A missing one is a skip, but in CI a failure."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def _missing(what):
    if os.environ.get("CI") == "true":
        pytest.fail(f"{what} is needed in CI")
    pytest.skip(f"needs {what}")


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or _missing(f"the program {names[0]}")


def existing(path, what):
    return path if path.exists() else _missing(what)


def shared(name):
    """Recorded pages and logs from elsewhere, which are not ours to publish."""
    return existing(ROOT.parent / "shared" / name, f"../shared/{name}")
