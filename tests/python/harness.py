"""What the suites share: the program under test, the corpus, and XLA as an oracle.

CANTER names the program, by default .venv/bin/canter. CANTER_CORPUS names the public
test files; a test that needs them is skipped if they are missing, or fails if
CANTER_REQUIRE_CORPUS is set.
"""

import importlib.metadata
import itertools
import json
import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from canter import plugin_path

ROOT = Path(__file__).resolve().parents[2]
CANTER = Path(os.environ.get("CANTER", ROOT / ".venv/bin/canter")).absolute()
CORPUS = Path(os.environ.get("CANTER_CORPUS", ROOT.parent / "shared/corpus")).absolute()
TIMEOUT_SECONDS = 1200

ISA_FLAGS = {
    "portable": set(),
    "avx2": {"avx2", "fma", "f16c", "bmi2"},
    "avx512": {"avx2", "avx512f", "avx512vl", "avx512dq", "avx512bw"},
    "neon": {"asimd"},
}
CPU_FLAGS = set(Path("/proc/cpuinfo").read_text().split())
# The instruction sets that this CPU runs, and those with the reference engine.
ISAS = [isa for isa, flags in ISA_FLAGS.items() if flags <= CPU_FLAGS]
ENGINES = ["reference", *ISAS]
XLA_PLUGIN = "xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"
PLUGINS = {
    "xla": Path(
        importlib.metadata.distribution("xla-cpu-pjrt").locate_file(XLA_PLUGIN)
    ),
    "canter": Path(plugin_path()),
}


def corpus(name: str) -> Path:
    """A folder or file of the corpus."""
    if not CORPUS.is_dir():
        give_up = (
            pytest.fail if os.environ.get("CANTER_REQUIRE_CORPUS") else pytest.skip
        )
        give_up(f"needs {name} of the corpus, which is not at {CORPUS}")
    return CORPUS / name


def canter(
    *args: object, engine: str | None = None, status: int | None = 0, **options: Any
) -> subprocess.CompletedProcess[Any]:
    """Run the program on one of ENGINES and check how it ends.

    With a `status` of None it may succeed or fail, but not crash.
    """
    command = [str(CANTER), *map(str, args)]
    env = os.environ | options.pop("env", {})
    if engine == "reference":
        command += ["--engine", engine]
    elif engine:
        env["CANTER_ISA"] = engine
    defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    done = subprocess.run(
        command, env=env, timeout=TIMEOUT_SECONDS, check=False, **defaults | options
    )
    assert done.returncode in ((0, 1) if status is None else (status,)), done.stderr
    assert bool(done.stderr) == bool(done.returncode), done.stderr
    return done


def run(*command: object, **options: Any) -> str:
    """The output of any other program, which must succeed."""
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pkg_config(prefix: Path, *query: str) -> list[str]:
    """The flags for a Canter that is installed under `prefix`."""
    (folder,) = prefix.glob("lib*/**/pkgconfig")
    env = os.environ | {"PKG_CONFIG_PATH": str(folder)}
    return run("pkg-config", *query, env=env).split()


def has_gloo() -> bool:
    """Whether the optional adapter for Gloo was built."""
    return any(ROOT.glob("build/release/lib/*gloo*.so"))


def assert_has_notices(folder: Path) -> None:
    """The folder has a notice that names each holder of copyright in THIRD_PARTY.md."""
    notices = "".join(path.read_text() for path in folder.glob("*.txt"))
    rows = re.findall(r"^\| \[.*", (ROOT / "THIRD_PARTY.md").read_text(), re.M)
    assert len(rows) > 10
    if not has_gloo():
        rows = [row for row in rows if "Gloo" not in row]
    missing = [row for row in rows if row.split(" | ")[2].strip(".") not in notices]
    assert not missing, missing
    assert "Apache License" in (folder / "LICENSE").read_text()


def save_inputs(folder: Path, arrays: Sequence[np.ndarray]) -> None:
    """Write input_0.npy, input_1.npy and so on."""
    for i, array in enumerate(arrays):
        np.save(folder / f"input_{i}.npy", array)


def load_outputs(folder: Path) -> list[np.ndarray]:
    """Read output_0.npy, output_1.npy and so on, and remove them."""
    arrays = []
    paths = (folder / f"output_{i}.npy" for i in itertools.count())
    for path in itertools.takewhile(Path.exists, paths):
        arrays.append(np.load(path))
        path.unlink()
    return arrays


def run_canter(
    folder: Path,
    program: str,
    inputs: Sequence[np.ndarray] = (),
    *flags: object,
    engine: str | None = None,
) -> list[np.ndarray]:
    """The results of a program's text, by way of files in `folder`."""
    save_inputs(folder, inputs)
    places = ["--input", folder, "--output", folder]
    canter("run", "-", *places, *flags, engine=engine, input=program)
    return load_outputs(folder)


def run_xla(program: str, inputs: Sequence[np.ndarray] = ()) -> list[np.ndarray]:
    """The results of a program's text on XLA's CPU backend."""
    import jax  # Slow to import, and most suites do without it.

    from peer import xla_device

    device = xla_device()
    with jax.enable_x64():
        executable = device.client.compile_and_load(program, [device])
        results = executable.execute([jax.device_put(x, device) for x in inputs])
        return [np.asarray(x) for x in results]


def open_in_chromium(page: Path) -> str:
    """The document after its scripts have run, which must log nothing."""
    # Qt's bindings are those of the system's Python.
    command = ["/usr/bin/python3", Path(__file__).with_name("open_page.py"), page]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def temporary_bytes(program: str, *flags: object) -> int:
    """What a run on one thread takes beside its inputs and results."""
    how = ["--json", "--seconds", 0, "--threads", 1]
    return json.loads(canter("bench", "-", *how, *flags, input=program).stdout)[
        "temp_bytes"
    ]
