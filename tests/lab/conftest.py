"""The labs: an emulated two-socket machine, several nodes, and Slurm."""
import os
import shlex
import subprocess

import pytest

from support import LAB, User, wait_until

# Runs in the guest, so that one boot serves every test.
SERVER = """
echo '+cpuset +cpu' >/sys/fs/cgroup/cgroup.subtree_control
for ((n = 1; ; n++)); do
    until [[ -e request$n || -e stop ]]; do sleep 0.1; done
    [[ -e stop ]] && exit
    bash request$n >out$n 2>err$n </dev/null
    echo $? >status$n.new && sync && mv status$n.new status$n
done
"""


class Guest(User):
    """Commands run as root on 2 sockets x 2 cores x 2 threads, of which CPUs 6 and 7 are isolated."""

    requests = 0

    def run(self, *command, env=None, timeout=200):
        self.requests += 1
        number = self.requests
        variables = [f"{name}={value}" for name, value in self.environment(env).items()]
        (self.directory / "request.new").write_text(shlex.join(["env", "-i", *variables, *map(str, command)]))
        (self.directory / "request.new").rename(self.directory / f"request{number}")
        wait_until((self.directory / f"status{number}").exists, timeout)
        status, out, err = ((self.directory / f"{name}{number}").read_text() for name in ("status", "out", "err"))
        return subprocess.CompletedProcess(command, int(status), out, err)


@pytest.fixture(scope="module")
def guest(area, prefix, request):
    directory = area / f"guest-{request.module.__name__}"
    directory.mkdir()
    directory.chmod(0o777)
    options = getattr(request.module, "GUEST_OPTIONS", [])
    machine = subprocess.Popen([LAB / "guest", "--append", "isolcpus=6,7", *options, "--timeout", "1200", "--", "bash", "-c", SERVER], cwd=directory)
    guest = Guest(prefix, directory)
    # Looking for network hardware takes an emulator many seconds.
    guest.env.update(OMPI_MCA_btl="self,vader", OMPI_MCA_pml="ob1", OMPI_MCA_osc="sm", HWLOC_PLUGINS_PATH="/nonexistent", UCX_TLS="self,posix")
    assert guest.run("true", timeout=400).returncode == 0
    yield guest
    (directory / "stop").touch()
    machine.wait(60)


def in_lab(user, script):
    user.around = [LAB / script]
    user.become = []
    return user


@pytest.fixture
def cluster(user, root):
    return in_lab(user, "multinode")


@pytest.fixture
def slurm(user, root):
    return in_lab(user, "slurm-lab")


@pytest.fixture
def open_mpi_5():
    prefix = os.environ.get("JOBVET_TEST_OPENMPI5")
    if not prefix:
        pytest.skip("Open MPI 5 is not installed")
    return prefix
