"""LAMMPS, GROMACS and hpcc: unchanged results, and the right verdict on a good and a bad launch."""
import pathlib
import re

import pytest

from support import AMBIENT

pytestmark = pytest.mark.usefixtures("two_cores")
MPIRUN = ["mpirun.openmpi", "-n", "2"]
YIELD = ["--mca", "mpi_yield_when_idle", "1"]


def test_lammps(user):
    melt = pathlib.Path("/usr/share/lammps/examples/melt/in.melt").read_text()
    (user.directory / "in.melt").write_text(re.sub(r"(?m)^run.*", "run 800", melt))
    lmp = ["lmp", "-in", "in.melt", "-log", "none"]

    def thermo(result):
        return re.search(r"Step .*?\nLoop time", result.stdout, re.S)[0]

    good = user.record(*MPIRUN, *lmp)
    assert thermo(good.result) == thermo(user.run(*MPIRUN, *lmp))
    assert good.warnings() <= AMBIENT and good.counts(0)["MPI_Send"] == good.counts(1)["MPI_Send"] > 800
    bad = user.record(*MPIRUN, "--bind-to", "none", *YIELD, *lmp, env={"OMP_PROC_BIND": "true"})
    assert "OMP_PROC_BIND=true" in " ".join(bad.finding("ranks-share-cpus")["evidence"])
    assert thermo(user.check_fix(bad, "ranks-share-cpus").result) == thermo(bad.result) == thermo(good.result)


def test_gromacs(user):
    user.env["OMP_NUM_THREADS"] = None
    (user.directory / "topol.top").write_text('#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n[system]\nw\n[molecules]\n')
    (user.directory / "md.mdp").write_text("nsteps=700\ndt=0.002\ncoulombtype=PME\ngen-vel=yes\ngen-seed=1\n")
    prepared = user.run("sh", "-c", "gmx solvate -cs spc216 -box 2.5 -o w.gro -p topol.top && gmx grompp -f md.mdp -c w.gro -o w.tpr")
    assert prepared.returncode == 0, prepared.stderr
    mdrun = ["gmx_mpi", "mdrun", "-s", "w.tpr", "-ntomp", "2", "-reprod", "-deffnm"]
    wide = ["mpirun.openmpi", "-n", "1", "--map-by", "slot:PE=2"]
    user.run(*wide, *mdrun, "alone")
    assert user.record(*wide, *mdrun, "good").warnings() <= AMBIENT
    user.check_fix(user.record("mpirun.openmpi", "-n", "1", *mdrun, "bad"), "threads-share-cpus")
    for suffix in ("gro", "edr"):
        assert len({(user.directory / f"{name}.{suffix}").read_bytes() for name in ("alone", "good", "bad")}) == 1


def test_hpcc(user):
    lines = pathlib.Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text().splitlines()
    lines[5] = lines[5].replace("1000", "400")
    lines[10] = lines[10].replace("2", "1")
    (user.directory / "hpccinf.txt").write_text("\n".join(lines) + "\n")

    def take_results():
        output = user.directory / "hpccoutf.txt"
        found = re.findall(r"(?m)^(?:Success|HPL_RnormI)=.*", output.read_text())
        output.unlink()
        return found

    user.run(*MPIRUN, "hpcc")
    alone = take_results()
    assert "Success=1" in alone
    good = user.record(*MPIRUN, "hpcc")
    # So small an input spends 85 % of its time in MPI, which is said if the run is long enough to be judged.
    assert take_results() == alone and good.warnings() <= AMBIENT | {"communication-bound"}
    own_doing = [finding for finding in good.findings("latency-noise") if finding["cause"] in ("page-fault", "blocked")]
    assert all(finding["severity"] == "info" for finding in own_doing)
    bad = user.record(*MPIRUN, *YIELD, "taskset", "-c", "0", "hpcc")
    assert take_results() == alone and bad.finding("binding-overridden")
    user.check_fix(bad, "ranks-share-cpus", allowed={"communication-bound"})
    assert take_results() == alone
