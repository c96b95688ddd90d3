import os
from pathlib import Path
from textwrap import dedent

import pytest


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file in the working folder. Every version has the same time, as a quick edit may."""
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(dedent(text))
        os.utime(name, (1e9, 1e9))

    return write
