"""What the tests of faults share: a job that waits, and the proof that nothing is left of it."""
import contextlib
import pathlib
import subprocess

from support import wait_until

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def processes_of(user):
    """The names of the living processes that this user's commands led to, by pid."""
    found = {}
    for process in pathlib.Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"HOME={user.directory}".encode() in (process / "environ").read_bytes().split(b"\0"):
                found[int(process.name)] = (process / "comm").read_text().strip()
    return found


class Paused:
    """A job under jobvet, held before `script` until finish()."""

    def __init__(self, user, script, env=None):
        self.user = user
        self.job = user.start("jobvet", "run", "-q", "-o", "r", "--", "sh", "-c", f"echo $JOBVET_JOB; read x; {script}", env=env, **PIPES)
        self.key = self.job.stdout.readline()[32:48]
        assert self.key, self.job.stderr.read()
        self.recorder, = wait_until(lambda: [pid for pid, name in processes_of(user).items() if name == "jobvet-recorder"])

    def shared_memory(self):
        return sorted(pathlib.Path("/dev/shm").glob(f"jobvet-*-{self.key}*"))

    def finish(self):
        try:
            out, err = self.job.communicate("\n", timeout=100)
        finally:
            self.job.kill()
        wait_until(lambda: not processes_of(self.user))
        assert not self.shared_memory() and "Sanitizer" not in err
        return self.job.returncode, out, err
