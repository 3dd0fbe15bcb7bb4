"""The snippets of docs/pytorch.md, and the way in that they rely on."""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import entry_points
from pathlib import Path

ROOT = Path(__file__).parents[2]


def python(script, folder):
    subprocess.run([sys.executable, "-c", script], check=True, cwd=folder)


def test_the_snippets_run(tmp_path):
    page = (ROOT / "docs/pytorch.md").read_text()
    snippets = re.findall(r"^```python\n(.*?)^```$", page, re.M | re.S)
    assert "import canter" not in snippets[0]
    python("\n".join(snippets), tmp_path)


def test_the_wheel_has_the_entry_point_that_make_installs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    ((group, points),) = project["entry-points"].items()
    assert points == {"canter": entry_points(group=group)["canter"].value}


def test_canter_does_not_import_pytorch(tmp_path):
    python("import sys, canter; assert 'torch' not in sys.modules", tmp_path)
