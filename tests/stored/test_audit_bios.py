"""Redfish exports, as people save them. The exports are synthetic."""
import json

import pytest

from sysroots import Machine

DELL = {"ProcCStates": "Enabled", "ProcC1E": "Disabled", "EnergyEfficientTurbo": "Enabled", "SysProfile": "PerfPerWattOptimizedDapc",
        "MemPatrolScrub": "Standard", "LogicalProc": "Enabled", "PcieAspmL1": "Enabled", "ProcTurboMode": "Enabled", "AssetTag": "Büro SECRET",
        "SystemServiceTag": "SECRET1\0\0", "SHA256SystemPassword": "SECRET2", "SetupPassword": None, "ProcCores": 32}
WRAPPED = json.dumps({"@odata.id": "/redfish/v1/Systems/1/Bios", "Attributes": DELL, "Name": "BIOS",
                      "@Redfish.Settings": {"SettingsObject": {"@odata.id": "/redfish/v1/Systems/1/Bios/Settings"}}}, indent=1, ensure_ascii=False)
FORMS = {
    "wrapped": WRAPPED.encode(), "flat": json.dumps(DELL).encode(), "bom": WRAPPED.encode("utf-8-sig"), "latin-1": WRAPPED.encode("latin-1"),
    "powershell": WRAPPED.replace("\n", "\r\n").encode("utf-16"), "utf-16-be": ("\ufeff" + WRAPPED).encode("utf-16-be"),
    "lower": WRAPPED.lower().encode(), "upper": WRAPPED.upper().replace("NULL", "null").replace("\\U", "\\u").encode(),
    "list": json.dumps([{"Name": name, "Value": value} for name, value in DELL.items()]).encode(),
}


def bios(found):
    return {check["subject"].removeprefix("BIOS "): (check["id"], check["result"]) for check in found["checks"] if check["subject"].startswith("BIOS")}


def with_exports(machine, profile, *exports):
    options = []
    for number, export in enumerate(exports):
        (machine.user.directory / f"{number}.json").write_bytes(export if isinstance(export, bytes) else json.dumps(export).encode())
        options += ["--bios", f"{number}.json"]
    return machine.audit(profile, *options)


def test_every_form_of_an_export_gives_the_same_verdicts_and_no_secret(user):
    machine = Machine(user)
    for form, export in FORMS.items():
        found = with_exports(machine, "latency", export)
        assert bios(found) == {
            "ProcCStates": ("cpu.cstates", "warn"), "ProcC1E": ("cpu.c1e", "ok"), "EnergyEfficientTurbo": ("cpu.ee_turbo", "warn"),
            "SysProfile": ("fw.profile", "warn"), "MemPatrolScrub": ("fw.mem_power", "info"), "LogicalProc": ("cpu.smt", "info"),
            "PcieAspmL1": ("pci.aspm", "warn"), "ProcTurboMode": ("cpu.turbo", "info")}, form
        assert "secret" not in json.dumps(found).lower()
    assert found.one("fw.profile", "BIOS")["fix"] == "In the BIOS, set SysProfile to PerfOptimized."


def test_an_export_answers_what_linux_cannot_see(user):
    machine = Machine(user)
    (machine.root / "dev/cpu/msr.txt").unlink()
    hidden = {"fw.fan", "fw.mem_power", "cpu.pkg_cstate", "cpu.ee_turbo"}
    assert machine.audit("latency").having("unknown") >= hidden
    found = with_exports(machine, "latency", {"ThermalConfig": "OptimalCooling", "OpportunisticSelfRefresh": "Enabled", "WorkloadProfile": "Custom"},
                         {"MinProcIdlePkgState": "C6Retention", "Processors_EnergyEfficientTurbo": "Enable"})
    assert found.having("warn") == hidden and not found.having("unknown") & hidden
    assert found.says("fw.profile", "BIOS") == ("info", "Custom"), "a value that is not known is not called good"


def test_the_kernels_firmware_attributes_count_as_an_export(user):
    machine = Machine(user).write({"ProcC1E/current_value": "Enabled", "Asset/current_value": "SECRET"}, "sys/class/firmware-attributes/dell/attributes")
    assert bios(machine.audit("latency")) == {"ProcC1E": ("cpu.c1e", "warn")}


@pytest.mark.parametrize("model, result, wanted", [(85, "warn", "18000 mW"), (106, "ok", "15000 mW")])
def test_persistent_memory_by_generation(user, model, result, wanted):
    modules = [{"SerialNumber": "SECRET", "PowerManagementPolicy": {"AveragePowerBudgetMilliWatts": budget}} for budget in [0, 18000, 15000]]
    one_after_another = "\n".join(map(json.dumps, modules)).encode()
    machine = Machine(user, model=model)
    for memory in [[{"Members": modules}], [one_after_another], [{"MemoryType": "DRAM"}, *modules]]:
        found = with_exports(machine, "latency", *memory, {"Attributes": {"PMemPerformanceSetting_1": "BW Optimized"}})
        assert found.says("pmem.power") == (result, "15000 mW") and found.one("pmem.power")["wanted"] == wanted
        assert found.says("pmem.mode") == ("info", "BW Optimized")


@pytest.mark.parametrize("content, cause", [
    (None, "No such file"), (b"", "is empty"), (b'{\n"Password": SECRET}', "not valid JSON in line 2: invalid token."),
    (b"<html>SECRET", "not valid JSON in line 1"),
    (b'{"error": {"message": "SECRET"}}', "no setting that jobvet knows"), (b"\xff\xfe{\0\x00\xd8", "as UTF-16"),
    (b'{"ProcC1E": "Enabled"}\0{"ProcCStates": "Enabled"}', "not valid JSON"),
    (b'{"@odata.id": "/redfish/v1/Systems/1/Bios/Settings/", "Attributes": {"ProcC1E": "Disabled"}}', "pending for the next boot"),
    (b'{"ProcC1E": "Enabled"} {"procc1e": "Disabled"}', "already given as 'Enabled'"), (b'{"AveragePowerBudgetMilliWatts": "15 W"}', "milliwatts")])
def test_a_bad_export_is_refused_without_quoting_it(user, content, cause):
    if content is not None:
        (user.directory / "bios.json").write_bytes(content)
    result = user.run("jobvet", "audit", "--bios", "bios.json")
    assert (result.returncode, result.stdout) == (2, "") and cause in result.stderr and "bios.json" in result.stderr and "SECRET" not in result.stderr
