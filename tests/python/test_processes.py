"""Jobs of several processes over loopback. job.py has what each process does."""

import contextlib
import os
import re
import socket
import subprocess
import sys

import pytest

from harness import ROOT, TIMEOUT_SECONDS, run

PEER_TIMEOUT = 15


@contextlib.contextmanager
def job(task, devices, **settings):
    """A process for each number in `devices`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    env = os.environ | {"JAX_PLATFORMS": "canter"} | settings
    env |= {"PYTHONPATH": str(ROOT / "bench")}
    env |= {"JAX_COORDINATOR_BIND_ADDRESS": address}
    command = [sys.executable, ROOT / "tests/python/job.py", task, address]
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with contextlib.ExitStack() as stack:
        processes = []
        for i, count in enumerate(devices):
            process = subprocess.Popen(
                [*command, str(len(devices)), str(i)],
                env=env | {"JAX_NUM_CPU_DEVICES": str(count)},
                text=True,
                **pipes,
            )
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        yield processes


def outputs(task, devices, **settings):
    with job(task, devices, **settings) as processes:
        printed = [x.communicate(timeout=TIMEOUT_SECONDS)[0] for x in processes]
        assert [x.returncode for x in processes] == [0] * len(devices)
        return printed


@pytest.mark.parametrize("devices", [[4], [1, 1], [1, 1, 1, 1], [1, 3]], ids=str)
def test_training_and_collectives_agree_with_one_device(devices):
    owners = [i for i, count in enumerate(devices) for _ in range(count)]
    for printed in outputs("train communicate", devices, JAX_PLATFORMS="canter,cpu"):
        assert f"devices {owners}" in printed


def test_device_put_between_processes():
    for printed in outputs("move communicate", [1, 1, 1]):
        assert "moved" in printed


def test_a_process_that_ends_finishes_what_its_peers_wait_for():
    first, _ = outputs("leave", [1, 1], CANTER_PEER_TIMEOUT=str(PEER_TIMEOUT))
    assert "total 2.0" in first


def test_sharded_weights_take_a_share_of_the_memory():
    for printed in outputs("hold", [1, 1, 1, 1]):
        assert 0.25 <= float(printed.split("share")[1]) <= 0.4


@pytest.mark.parametrize(
    ("given", "used"), [("", "127.0.0.1"), ("127.0.0.2", "127.0.0.2")]
)
def test_gloo_connects_at_the_given_address(given, used):
    for printed in outputs("connect", [1, 1], CANTER_ADDRESS=given):
        assert used in printed.split("joins")[1].split()


@pytest.mark.parametrize("how", ["kill", "stall", "raise"])
def test_the_others_name_a_process_that_fails(how):
    with job(how, [1, 1, 1], CANTER_PEER_TIMEOUT=str(PEER_TIMEOUT)) as processes:
        for process in processes[:-1]:
            lines = iter(process.stdout.readline, "")
            first, second, last = (
                next(x for x in lines if x.startswith(("raised", "done")))
                for _ in range(3)
            )
            assert re.search(r"JaxRuntimeError.*process 2( has|:)", first), first
            assert float(first.split()[1]) < PEER_TIMEOUT * (
                1.5 if how == "stall" else 1
            )
            assert "has failed before" in second
            assert last == "done\n"


# Two network namespaces stand for two machines. Each calls itself 127.0.1.1.
TWO_MACHINES = """
set -e
mount -t tmpfs none /run
ip netns add second
ip link add name wire type veth peer name wire netns second
ip address add 192.0.2.1/24 dev wire
ip -n second address add 192.0.2.2/24 dev wire
for link in lo wire; do ip link set $link up; ip -n second link set $link up; done
hostname first-host
echo 127.0.1.1 first-host > /run/first.hosts
echo 192.0.2.1 first-host > /run/second.hosts
echo 127.0.1.1 second-host >> /run/second.hosts
mount --bind /run/first.hosts /etc/hosts
ip netns exec second unshare --uts sh -c '
  hostname second-host && mount --bind /run/second.hosts /etc/hosts && "$@"' - "$@" 3 1 &
second=$!
CANTER_ADDRESS=$FIRST_ADDRESS "$@" 3 2 &
third=$!
CANTER_ADDRESS=$FIRST_ADDRESS "$@" 3 0
wait $second
wait $third
"""


@pytest.mark.parametrize("given", ["", "first-host"])
def test_machines_meet_though_the_first_calls_itself_loopback(given):
    apart = ["unshare", "--map-root-user", "--net", "--mount", "--uts"]
    apart += ["--pid", "--mount-proc", "--kill-child"]
    if subprocess.run([*apart, "ip", "link"], capture_output=True).returncode != 0:
        pytest.skip("needs iproute2, and the right to make namespaces")
    env = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    env |= {"JAX_PLATFORMS": "canter", "PYTHONPATH": str(ROOT / "bench")}
    env |= {"CANTER_PEER_TIMEOUT": "120", "FIRST_ADDRESS": given}
    script = [sys.executable, ROOT / "tests/python/job.py", "add", "first-host:1234"]
    command = [*apart, "sh", "-c", TWO_MACHINES, "-", *script]
    assert run(*command, env=env, timeout=TIMEOUT_SECONDS).count("6") == 3
