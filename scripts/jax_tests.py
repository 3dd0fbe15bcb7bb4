"""Run JAX's own tests on Canter, a file to a process.

FOLDER is tests/ of jax-ml/jax at the tag of the installed version. The tests need
absl-py and hypothesis, and a few need cloudpickle, filelock, matplotlib, mpmath, pillow,
portpicker and rich. The names of a file's tests alone decide which are in the sample.

What does not pass is then tried on `cpu`. If it passes there, it counts against Canter,
even as a skip. Exits with 1 if such a test is not in tests/jax/known_failures.txt, or if
one that is there has passed.

Example: jax_tests.py ../jax/tests lax linalg --every 1 --results results.jsonl
"""

import argparse
import faulthandler
import json
import math
import os
import subprocess
import sys
import tempfile
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

KNOWN_FAILURES = Path(__file__).resolve().parents[1] / "tests/jax/known_failures.txt"
# The other folders need a GPU or a launcher of their own. On a CPU, Pallas interprets.
FILES = ("*_test.py", "pallas/**/*_test.py", "third_party/**/*_test.py")
NEWS = ("failed", "skipped", "crashed", "mended")

Outcomes = dict[str, tuple[str, str]]  # By test: how it ended, and why.


class Log:
    """A line of JSON for each event. A test's latest line on a platform is its outcome."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch()

    def write(self, platform: str, test: str, outcome: str, reason: str = "") -> None:
        with self.path.open("a") as file:
            file.write(json.dumps([platform, test, outcome, reason]) + "\n")

    def read(self, platform: str, file: str = "") -> Outcomes:
        rows = map(json.loads, self.path.read_text().splitlines())
        latest = {
            test: (outcome, reason)
            for where, test, outcome, reason in rows
            if where == platform and test.startswith(file)
        }
        return {test: x for test, x in latest.items() if x[0] != "forgotten"}

    def misses(self, file: str = "") -> Outcomes:
        return {k: x for k, x in self.read("canter", file).items() if x[0] != "passed"}


class Recorder:
    """A pytest plugin that picks the tests, and logs each as it starts and ends."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.log = options, Log(options.results)
        self.platform = options.worker
        self.failed: set[str] = set()

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        done = self.log.read(self.platform)
        names = sorted((x.nodeid for x in items), key=lambda x: zlib.crc32(x.encode()))
        sample = names[: math.ceil(len(names) / self.options.every)]
        wanted = set(self.log.misses() if self.platform == "cpu" else sample)
        items[:] = [x for x in items if x.nodeid in wanted and x.nodeid not in done]

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.log.write(self.platform, nodeid, "crashed", "it died or ran out of time")
        faulthandler.dump_traceback_later(self.options.timeout, exit=True)

    def pytest_runtest_logreport(self, report: Any) -> None:
        is_subtest = hasattr(report, "context")
        if report.nodeid in self.failed or (is_subtest and not report.failed):
            return
        if report.failed:
            self.failed.add(report.nodeid)
        if report.when == "call" or not report.passed:
            crash = getattr(report.longrepr, "reprcrash", None)
            reason = crash.message if crash else str(report.longrepr or "")
            self.log.write(self.platform, report.nodeid, report.outcome, reason[:2000])


def work(options: argparse.Namespace) -> int:
    """Run in this process the tests of one file that the log does not have yet."""
    import pytest

    flags = [
        "-q",
        "-c",
        os.devnull,
        "--rootdir=.",
        "--noconftest",
        "--capture=no",  # Tests of printing capture the file descriptor themselves.
        "--tb=line",
        "-pno:cacheprovider",
        "-pno:faulthandler",
    ]
    status = pytest.main([*flags, options.names[0]], [Recorder(options)])
    return status not in (
        pytest.ExitCode.OK,
        pytest.ExitCode.TESTS_FAILED,
        pytest.ExitCode.NO_TESTS_COLLECTED,
    )


def run_file(file: str, platform: str, log: Log, options: argparse.Namespace) -> None:
    """Start again after each test that ends its process."""
    command = [
        sys.executable,
        os.path.abspath(__file__),
        ".",
        file,
        f"--every={options.every}",
        f"--timeout={options.timeout}",
        f"--results={log.path.absolute()}",
        f"--worker={platform}",
    ]
    env = os.environ | {"JAX_PLATFORMS": platform}
    while True:
        before = log.read(platform, file)
        done = subprocess.run(command, cwd=options.folder, env=env, capture_output=True)
        if done.returncode == 0:
            return
        if log.read(platform, file) == before:
            output = (done.stdout + done.stderr).decode(errors="replace")
            return log.write(platform, file, "crashed", output[-300:])


def judge(file: str, log: Log) -> Counter[str]:
    """Count the outcomes of a file, and print those that are news."""
    lines = KNOWN_FAILURES.read_text().splitlines()
    known = [line.split("#")[0].strip() for line in lines]
    on_cpu = log.read("cpu", file)
    counts: Counter[str] = Counter()
    for test, (outcome, reason) in log.read("canter", file).items():
        is_known = any(fnmatchcase(test, pattern) for pattern in known)
        if outcome == "passed":
            outcome = "mended" if is_known else outcome
            reason = "take it out of tests/jax/known_failures.txt"
        elif on_cpu.get(test, ("passed",))[0] != "passed":
            outcome = "not on cpu either"
        elif is_known and outcome != "crashed":
            outcome = "known"
        if outcome in NEWS:
            print(f"{outcome.upper()} {test}: {' '.join(reason.split())[:300]}")
        counts[outcome] += 1
    print(f"{file}: {dict(counts)}", flush=True)
    return counts


def run(log: Log, options: argparse.Namespace) -> int:
    def try_file(file: str) -> Counter[str]:
        if options.again:
            stale = log.misses(file).keys() - {
                test for test, x in log.read("cpu", file).items() if x[0] != "passed"
            }
            for test in stale:
                log.write("canter", test, "forgotten")
        if not options.report and (not options.again or stale):
            run_file(file, "canter", log, options)
            if log.misses(file).keys() - log.read("cpu", file).keys():
                run_file(file, "cpu", log, options)
        return judge(file, log)

    found = (x for pattern in FILES for x in sorted(options.folder.glob(pattern)))
    files = [f"{name}_test.py" for name in options.names] or [
        str(x.relative_to(options.folder)) for x in found
    ]
    with ThreadPoolExecutor(options.jobs) as pool:
        total = sum(pool.map(try_file, files), Counter[str]())
    counted = total.total() - total["not on cpu either"]
    passed = total["passed"] + total["mended"]
    print(f"total of {len(files)} files: {dict(total)}")
    print(f"{passed} of {counted} pass: {passed / (counted or 1):.2%}")
    return int(any(total[outcome] for outcome in NEWS))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER")
    add("names", nargs="*", help="such as lax or pallas/ops; by default all")
    add("--every", type=int, default=10, help="run one test in so many")
    add("--jobs", type=int, default=1, help="files at a time")
    add("--timeout", type=float, default=600, help="seconds a test")
    add("--results", type=Path, help="a log to keep; tests that it has are not run")
    add("--again", action="store_true", help="run the misses in that log again")
    add("--report", action="store_true", help="run nothing, and total that log")
    add("--worker", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        return work(options)
    if not options.folder.is_dir() or options.every < 1:
        parser.error("need a folder that exists, and --every of at least 1")
    with tempfile.NamedTemporaryFile() as temporary:
        return run(Log(options.results or Path(temporary.name)), options)


if __name__ == "__main__":
    sys.exit(main())
