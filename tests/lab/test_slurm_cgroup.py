"""Slurm with proctrack/cgroup, which kills all that is left of a step as soon as its tasks are gone."""
from support import LAB

SETTINGS = {"SLURM_LAB_CGROUP": "CgroupPlugin=cgroup/v2\nIgnoreSystemd=yes\nConstrainCores=yes",
            "SLURM_LAB_CONF": "ProctrackType=proctrack/cgroup\nTaskPlugin=task/cgroup,task/affinity\nKillWait=600"}

PREPARE = """
mkdir /sys/fs/cgroup/system.slice
for group in /sys/fs/cgroup /sys/fs/cgroup/system.slice; do echo '+cpuset +cpu +memory +pids' >$group/cgroup.subtree_control; done
exec "$@"
"""

# An emulator may take any time to commit, so the task sits out SIGTERM until the report has the ending.
CANCEL = """
until_() { until eval "$1"; do sleep 1; done; }
echo 'trap "" TERM; cat /proc/self/cgroup >cgroup; exec sleep 9999' >job
srun jobvet run -q -o r -- sh job &
until_ '[ -s cgroup ] && jobvet report r >/dev/null 2>&1'
scancel 1
until_ 'jobvet report r --json | grep -q "ending.: .cancelled"'
"""


def test_a_cancelled_job_says_so_although_its_recorder_is_killed(guest):
    result = guest.run("sh", "-c", PREPARE, "-", LAB / "slurm-lab", "sh", "-c", CANCEL, env=SETTINGS, timeout=500)
    assert result.returncode == 0 and "/job_1/step_0/" in (guest.directory / "cgroup").read_text(), result.stderr
    report = guest.report("r")
    assert (report["job"]["slurm"]["ending"], report["job"]["complete"]) == ("cancelled", False)
