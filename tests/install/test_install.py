"""Each way to get jobvet gives one that diagnoses an MPI job, with its source and its build gone."""
import json
import os
import pathlib
import re
import shutil
import subprocess
import tempfile

import pytest

from support import ROOT, User

# The optimiser is not what is tested, and takes most of a build's time.
QUICK = ["-DCMAKE_BUILD_TYPE=None", "-DJOBVET_WERROR=ON"]
CACHE = pathlib.Path(os.environ.get("XDG_CACHE_HOME", pathlib.Path.home() / ".cache")) / "jobvet"


def sh(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def build(source, directory, prefix, *options):
    sh("cmake", "-S", source, "-B", directory, *QUICK, *options)
    sh("cmake", "--build", directory, "-j", str(len(os.sched_getaffinity(0))))
    sh("cmake", "--install", directory, "--prefix", prefix)


@pytest.fixture(scope="module")
def products(area):
    """What a clone builds: an installed tree, since moved, and the packages. The clone is removed."""
    origin, clone, products = area / "origin.git", area / "clone", area / "products"
    # The files as they are now, whether committed or not, less those that git ignores.
    git = ["git", f"--git-dir={origin}", f"--work-tree={ROOT}", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    sh("git", "init", "-q", "--bare", origin)
    sh(*git, "add", "--all", cwd=ROOT)
    sh(*git, "commit", "-qm", "All", cwd=ROOT)
    sh("git", "clone", "-q", f"file://{origin}", clone)
    build(clone, clone / "build", area / "first", "-DCMAKE_C_COMPILER=gcc")
    sh("cpack", "-B", products, cwd=clone / "build")
    (area / "first").rename(products / "moved")
    (products / "built/bin").mkdir(parents=True)
    for name in ("jobvet", "libjobvet-probe.so"):
        shutil.copy(clone / "build" / name, products / "built/bin")
    shutil.rmtree(clone)
    shutil.rmtree(products / "_CPack_Packages")
    return products


@pytest.fixture(scope="module")
def burn(area):
    sh("mpicc.openmpi", "-D_GNU_SOURCE", "-DWITH_MPI", "-fopenmp", ROOT / "tests/programs/burn.c", "-o", area / "burn")
    return area / "burn"


@pytest.fixture
def user(area):
    """Somebody who has no jobvet yet."""
    directory = pathlib.Path(tempfile.mkdtemp(dir=area))
    directory.chmod(0o777)
    user = User(directory, directory)
    user.env["PATH"] = "/usr/bin:/bin"
    return user


def diagnose(user, prefix, burn):
    user.prefix = prefix
    user.env["PATH"] = f"{prefix}/bin:/usr/bin:/bin"
    report = user.record("mpirun.openmpi", "-n", "1", "--bind-to", "hwthread", burn, "seconds=1.5", env={"OMP_NUM_THREADS": "4"})
    assert report.result.stdout == "burnt\n" and "threads-share-cpus" in report.result.stderr
    assert report.counts(0)["MPI_Barrier"] == 1 and report.rank(0)["watched"] == "probe"


def test_a_build_from_a_clone(user, products, burn):
    diagnose(user, products / "built", burn)


def test_cmake_install_after_a_move(user, products, burn):
    diagnose(user, products / "moved", burn)


def test_the_tarball_brings_all_but_the_c_library(user, products, burn):
    tarball, = products.glob("*.tar.gz")
    assert user.run("tar", "xf", tarball).returncode == 0
    prefix, = user.directory.glob("jobvet-*")
    libraries = dict(re.findall(r"(\S+) => (\S+)", sh("ldd", prefix / "bin/jobvet")))
    assert {name for name, path in libraries.items() if not path.startswith(str(prefix))} <= {"libc.so.6", "libm.so.6"}
    assert any("hwloc" in name for name in libraries) and list(prefix.glob("share/doc/jobvet/licences/libhwloc*"))
    diagnose(user, prefix, burn)


def test_the_deb_installs_names_its_libraries_and_is_removed(user, products, burn):
    deb, = products.glob("*.deb")
    assert re.search("libhwloc.*libjansson.*libsqlite3", sh("dpkg-deb", "--field", deb, "Depends"))
    assert "Inst jobvet" in sh("apt-get", "install", "--simulate", deb)
    root = user.directory / "root"
    for name in ("info", "updates"):
        (root / "var/lib/dpkg" / name).mkdir(parents=True)
    # CPack's scripts call ldconfig, which must not be this machine's.
    (user.directory / "ldconfig").symlink_to("/bin/true")
    dpkg = ["env", f"PATH={user.directory}:/usr/bin:/bin", "dpkg", f"--root={root}", "--log=/dev/null",
            "--force-depends,not-root,bad-path,script-chrootless"]
    sh(*dpkg, "--install", deb)
    assert [path.name for path in root.rglob("*.so*")] == ["libjobvet-probe.so"]
    assert (root / "usr/share/man/man1/jobvet.1").exists() and (root / "usr/share/bash-completion/completions/jobvet").exists()
    diagnose(user, root / "usr", burn)
    sh(*dpkg, "--purge", "jobvet")
    assert not (root / "usr").exists()


def test_the_module_file_finds_the_tree_that_it_is_in(user, products):
    prefix = products / "moved"
    script = f"source /usr/share/modules/init/bash; module use {prefix}/share/jobvet/modulefiles; module load jobvet; " \
             "command -v jobvet; echo '#include <jobvet.h>' | gcc -fsyntax-only -xc - && module unload jobvet; " \
             "command -v jobvet || echo gone"
    lines = user.run("bash", "-c", script).stdout.splitlines()
    assert lines == [f"{prefix}/bin/jobvet", "gone"]


def test_a_build_with_clang(user, area, burn):
    build(ROOT, area / "clang", area / "by-clang", "-DCMAKE_C_COMPILER=clang")
    diagnose(user, area / "by-clang", burn)


def test_a_cross_build_for_aarch64_reports_alike_and_its_probe_works(user, area, products):
    libraries, prefix = CACHE / "aarch64", area / "for-aarch64"
    sh(ROOT / "scripts/aarch64-root", libraries)
    build(ROOT, area / "aarch64", prefix, f"-DCMAKE_TOOLCHAIN_FILE={ROOT}/cmake/aarch64.cmake", f"-DAARCH64_ROOT={libraries}")
    qemu, native = ["qemu-aarch64", "-L", libraries], products / "moved/bin/jobvet"
    recording = ROOT / "tests/recordings/solver-on-two-nodes"
    assert sh(*qemu, prefix / "bin/jobvet", "report", recording) == sh(native, "report", recording)
    assert (prefix / "share/man/man1/jobvet.1").exists()

    # The emulated probe reports to a native recorder.
    marks, probe = user.directory / "marks", prefix / "lib/jobvet/libjobvet-probe.so"
    sh("aarch64-linux-gnu-gcc", "-O2", f"-I{ROOT}/include", ROOT / "tests/programs/marks.c", "-o", marks, "-ldl")
    assert sh(native, "run", "-q", "-o", user.directory / "r", "--", *qemu, "-E", f"LD_PRELOAD={probe}", marks) == "99990000000\n"
    assert json.loads(sh(native, "report", user.directory / "r", "--json"))["calls"]
