"""Made-up secrets reach neither the recording's bytes nor any view of it."""
import os
import re
import shlex
import signal

from support import ROOT, wait_until

LINES = [line for line in (ROOT / "tests/secrets.txt").read_text().splitlines() if line and not line.startswith("#")]
PLACE = re.compile("SECRET(?!_)")
MADE_UP = "Zq7made4up"


def commands(masked=False):
    """Those of secrets.txt, each with a secret of its own, since one that has been seen is masked in any form."""
    return [shlex.split(PLACE.sub("***" if masked else f"{MADE_UP}{number:03}", line)) for number, line in enumerate(LINES)]


def files_with_secret(user, directory="r"):
    return [path.name for path in (user.directory / directory).iterdir() if MADE_UP.encode() in path.read_bytes()]


def assert_no_secret(user, directory="r"):
    assert not files_with_secret(user, directory)
    assert not [view for view, text in user.views(directory).items() if MADE_UP in text]


def recorded(user):
    return [process["command"] for process in user.report("r").processes()]


def test_every_form_of_a_secret_is_masked_and_ordinary_words_are_kept(user):
    """No listed program is run: `true` is given its name and words."""
    (user.directory / "job").write_text("".join(f"(exec -a {shlex.quote(name)} true {shlex.join(words)})\n" for name, *words in commands()))
    result = user.run("jobvet", "run", "-o", "r", "--html", "page.html", "--", "bash", "job", "--password", f"{MADE_UP}root")
    assert result.returncode == 0 and MADE_UP not in result.stderr + (user.directory / "page.html").read_text()
    assert_no_secret(user)
    found = recorded(user)
    assert [command for command in commands(masked=True) if command not in found] == []


def test_the_job_gets_its_real_words_and_variables(user):
    result = user.run("jobvet", "run", "-o", "r", "--", "sh", "-c", 'echo "$1 $OMP_API_KEY"', "-", f"--token={MADE_UP}1",
                      env={"OMP_API_KEY": f"{MADE_UP}2"})
    assert result.stdout == f"--token={MADE_UP}1 {MADE_UP}2\n"
    assert_no_secret(user)
    file, = (user.directory / "r").glob("*.db")
    assert user.run("sqlite3", file, "SELECT DISTINCT value FROM variables WHERE name = 'OMP_API_KEY'").stdout == "***\n"


def test_a_variables_value_is_masked_in_words_paths_and_the_names_of_tasks_and_of_the_recording(user):
    value = f"{MADE_UP}longer2than4a6name"
    script = 'mkdir "$MY_TOKEN" && cp /bin/sleep "$MY_TOKEN/$MY_TOKEN" && cp /bin/true "x$MY_TOKEN" && "$MY_TOKEN/$MY_TOKEN" 0.5'
    assert user.run("jobvet", "run", "-o", "r", "--", "sh", "-c", script, env={"MY_TOKEN": value}).returncode == 0
    assert_no_secret(user)
    assert ["***/***", "0.5"] in recorded(user)
    result = user.run("jobvet", "run", "--", f"./x{value}", env={"MY_TOKEN": value})
    assert "More: jobvet report" in result.stderr and MADE_UP not in result.stderr


def test_a_secret_that_a_script_exports_is_masked_in_a_brief_program(user):
    (user.directory / "job").write_text(f"export DB_PASSWORD={MADE_UP}1 DATABASE_URL=db://u:{MADE_UP}2@host.invalid\n"
                                        f"/bin/true $DB_PASSWORD {MADE_UP}2\n")
    assert user.run("jobvet", "run", "-o", "r", "--", "sh", "job").returncode == 0
    assert_no_secret(user)
    assert ["/bin/true", "***", "***"] in recorded(user)


def test_a_word_that_turns_out_to_be_a_secret_is_removed_from_the_file_and_its_log(user):
    (user.directory / "job").write_text('until [ -e go ]; do sleep 0.1; done; export API_TOKEN="$1"; sleep 600\n')
    with user.start("jobvet", "run", "-o", "r", "--", "sh", "job", f"{MADE_UP}late", start_new_session=True) as job:
        try:
            wait_until(lambda: (user.directory / "r").exists() and files_with_secret(user))
            (user.directory / "go").touch()
            wait_until(lambda: not files_with_secret(user), 60)
            assert list((user.directory / "r").glob("*-wal"))
            assert_no_secret(user)
        finally:
            os.killpg(job.pid, signal.SIGTERM)
    assert_no_secret(user)
    assert user.report("r")["job"]["command"] == ["sh", "job", "***"]


def test_attach_masks_what_the_process_has_in_its_environment(user):
    with user.start("sh", "-c", "echo >started; sleep 600; :", f"{MADE_UP}1", f"--password={MADE_UP}2", env={"MY_SECRET": f"{MADE_UP}1"},
                    start_new_session=True) as job:
        try:
            wait_until((user.directory / "started").exists)
            result = user.run("jobvet", "attach", str(job.pid), "-o", "r", "--duration", "0.3")
        finally:
            os.killpg(job.pid, signal.SIGKILL)
    assert result.returncode == 0 and MADE_UP not in result.stdout + result.stderr
    assert_no_secret(user)
    assert user.report("r")["job"]["command"][-2:] == ["***", "--password=***"]


def test_a_fix_that_a_secret_keeps_from_giving_a_command_names_the_wrapper_to_remove(user, two_cores):
    program = ["burn-libgomp", "seconds=1", f"--password={MADE_UP}"]
    fix = user.record("taskset", "-c", "0", *program, env={"OMP_NUM_THREADS": "2"}).finding("threads-share-cpus")["fix"]
    assert "command" not in fix and "Remove `taskset -c 0`." in fix["text"]
    assert not user.record(*program, env={"OMP_NUM_THREADS": "2", **fix["env"]}).findings("threads-share-cpus")
