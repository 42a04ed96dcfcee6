"""Encodings against libpfm4, and formulas against raw counts that others published with what their tools made of them."""
import ctypes
import json
import os
import tarfile

import pytest
from pytest import approx

from hardware import CHA, CORE, CYCLES, DF, IMC, INSTRUCTIONS, LINK, REFERENCE, UPI_CLOCK, UPI_IN, UPI_NON_DATA, UPI_OUT, Server, value

ENABLE_BITS = 0x530000


class Encoding(ctypes.Structure):
    _fields_ = [("codes", ctypes.POINTER(ctypes.c_uint64)), ("name", ctypes.c_void_p), ("size", ctypes.c_size_t),
                ("count", ctypes.c_int), ("index", ctypes.c_int)]


@pytest.fixture(scope="module")
def libpfm():
    os.environ["LIBPFM_ENCODE_INACTIVE"] = "1"
    library = ctypes.CDLL("libpfm.so.4")
    assert library.pfm_initialize() == 0

    def encode(event):
        encoding = Encoding()
        assert library.pfm_get_os_event_encoding(event.encode(), 8, 0, ctypes.byref(encoding)) == 0, event
        mask = ~0 if "_unc_" in event else ~ENABLE_BITS
        return encoding.codes[0] & mask, encoding.codes[1] if encoding.count > 1 else 0
    return encode


def flops(event, widths):
    return [f"{event}:{kind}_{precision}" for precision in ("DOUBLE", "SINGLE") for kind in ("SCALAR", *(f"{width}B_PACKED" for width in widths))]


def with_prefix(pmu, *events):
    return [f"{pmu}::{event}" for event in events]


def old_uncore(name):
    return {IMC: with_prefix(f"{name}_unc_imc0", "UNC_M_CAS_COUNT:RD", "UNC_M_CAS_COUNT:WR", "UNC_M_DCLOCKTICKS"),
            CHA: with_prefix(f"{name}_unc_ha0", "UNC_H_REQUESTS:READS_LOCAL", "UNC_H_REQUESTS:READS_REMOTE"),
            LINK: with_prefix(f"{name}_unc_qpi0", "UNC_Q_TXL_FLITS_G0:DATA", "UNC_Q_TXL_FLITS_G0:NON_DATA", "UNC_Q_CLOCKTICKS",
                              "UNC_Q_RXL_FLITS_G1:DRS_DATA", "UNC_Q_RXL_FLITS_G2:NCB_DATA")}


MISSES = ["L2_RQSTS:MISS", "LONGEST_LAT_CACHE:MISS"]
LINES_IN = ["L2_LINES_IN:ALL", "LONGEST_LAT_CACHE:MISS"]
OCR = ["OCR:READS_TO_CORE_LOCAL_SOCKET_DRAM", "OCR:READS_TO_CORE_REMOTE_DRAM"]
KNOWN = {
    "hsx": {CORE: with_prefix("hsw_ep", *MISSES), **old_uncore("hswep")},
    "bdx": {CORE: with_prefix("bdw_ep", *MISSES, *flops("FP_ARITH", (128, 256))), **old_uncore("bdx")},
    "skx": {CORE: with_prefix("skx", *MISSES, *flops("FP_ARITH", (128, 256, 512))),
            IMC: with_prefix("skx_unc_imc0", "UNC_M_CAS_COUNT:RD", "UNC_M_CAS_COUNT:WR", "UNC_M_CLOCKTICKS"),
            CHA: with_prefix("skx_unc_cha0", "UNC_C_REQUESTS:READS_LOCAL", "UNC_C_REQUESTS:READS_REMOTE"),
            LINK: with_prefix("skx_unc_upi0", "UNC_UPI_TXL_FLITS:ALL_DATA", "UNC_UPI_TXL_FLITS:NON_DATA", "UNC_UPI_RXL_FLITS:ALL_DATA", "UNC_UPI_CLOCKTICKS")},
    "icx": {CORE: with_prefix("icx", *LINES_IN, *flops("FP_ARITH", (128, 256, 512)), *OCR)},
    "spr": {CORE: with_prefix("spr", *LINES_IN, *flops("FP_ARITH_INST_RETIRED", (128, 256, 512)), *OCR)},
    "zen2": {CORE: with_prefix("amd64_fam17h_zen2", "RETIRED_SSE_AVX_FLOPS:ANY", "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C:IC_FILL_MISS",
                               *(f"{event}:LS_MABRESP_{where}_DRAM" for where in ("LCL", "RMT") for event in (
                                   "DATA_CACHE_REFILLS_FROM_SYSTEM", "SOFTWARE_PREFETCH_DATA_CACHE_FILLS", "HARDWARE_PREFETCH_DATA_CACHE_FILLS")))},
    "zen3": {CORE: with_prefix("amd64_fam19h_zen3", "RETIRED_SSE_AVX_FLOPS:ANY", *(f"ANY_DATA_CACHE_FILLS_FROM_SYSTEM:{mask}" for mask in (
        "MEM_IO_LCL", "MEM_IO_RMT", "MEM_IO_LCL:MEM_IO_RMT:EXT_CACHE_LCL:EXT_CACHE_RMT")))},
    "zen4": {CORE: with_prefix("amd64_fam19h_zen4", "RETIRED_SSE_AVX_FLOPS:ANY", *(f"ANY_DATA_CACHE_FILLS_FROM_SYSTEM:{mask}" for mask in (
        "DRAM_IO_NEAR", "DRAM_IO_FAR", "DRAM_IO_NEAR:DRAM_IO_FAR:NEAR_CACHE_NEAR_FAR:FAR_CACHE_NEAR_FAR")))},
}


@pytest.mark.parametrize("cpu", KNOWN)
def test_jobvet_opens_what_libpfm_encodes(user, libpfm, cpu):
    server = Server(user, cpu, steps=1)
    server.thread(0)
    # The second of two offcore events uses the other register, and has the other code.
    twins = {0x1bb: 0x1b7, 0x12b: 0x12a}
    opened = {(event["type"], twins.get(event["config"], event["config"]), event["config1"]) for event in server.report().log["opened"]}
    assert [event for unit, events in KNOWN[cpu].items() for event in events if (unit, *libpfm(event)) not in opened] == []


@pytest.fixture
def vector(test_data):
    vectors = {each["id"]: each for each in json.loads((test_data / "counter-vectors.json").read_text())["vectors"]}

    def find(name):
        published = {check["metric"]: approx(check["published"], abs=check["abs_tolerance"]) for check in vectors[name]["checks"]}
        return vectors[name]["raw"], published
    return find


def replaying(user, cpu, raw, counts, **options):
    seconds = raw.get("seconds", 1)
    server = Server(user, cpu, seconds=seconds, tsc_hertz=raw.get("tsc_mhz", 1) * 1e6, **options)
    server.thread(0)
    for unit, config, count in counts:
        server.count(unit, config, count / seconds, socket=None if unit == CORE else 0)
    return server


def intel_cycles(raw):
    return [(CORE, CYCLES, raw["cycles"]), (CORE, INSTRUCTIONS, raw["instructions"]), (CORE, REFERENCE, raw["ref_cycles"])]


def test_likwids_skylake_run(user, vector):
    raw, published = vector("skx-memdp-setup")
    counts = [(CORE, mask << 8 | 0xc7, raw[name]) for name, mask in {"scalar": 1, "p128": 4, "p256": 0x10, "p512": 0x40}.items()]
    counts += [(IMC + box, config, raw[name][box]) for box in range(6) for name, config in (("cas_rd", 0x304), ("cas_wr", 0xc04))]
    server = replaying(user, "skx", raw, counts + intel_cycles(raw), channels=6)
    server.rapl(pkg=(raw["pkg_j"] / raw["seconds"], 0))
    report = server.report()
    assert published == {"DP MFLOP/s": report.metric("flops_double_per_second") / 1e6, "CPI": 1 / report.metric("ipc"),
                         "read MB/s": report.metric("memory_read_bytes_per_second") / 1e6, "write MB/s": report.metric("memory_write_bytes_per_second") / 1e6,
                         "package W": report.metric("package_power_watts"), "clock MHz": report.metric("clock_hertz") / 1e6}


def test_likwids_cascade_lake_run(user, vector):
    raw, published = vector("clx-flops-sp")
    report = replaying(user, "skx", raw, [(CORE, 0x2c7, raw["scalar"]), (CORE, 0x20c7, raw["p256"]), *intel_cycles(raw)]).report()
    assert published == {"SP MFLOP/s": report.metric("flops_single_per_second") / 1e6, "clock MHz": report.metric("clock_hertz") / 1e6,
                         "CPI": 1 / report.metric("ipc")}


def test_likwids_zen_runs(user, vector):
    raw, published = vector("zen3-flops")
    report = replaying(user, "zen3", raw, [(CORE, 0xf03, raw["flops"]), (CORE, 0x76, raw["cycles"]), (CORE, 0xc0, raw["instructions"])]).report()
    assert (published["MFLOP/s (any precision)"], published["CPI"]) == (report.metric("flops_per_second") / 1e6, 1 / report.metric("ipc"))
    raw, published = vector("zen2-df")
    report = replaying(user, "zen2", raw, [(DF, 0x3807, raw["channel"][0]), (DF, 0x3847, raw["channel"][1])]).report()
    assert published["MB/s"] == report.metric("memory_bytes_per_second") / 1e6


@pytest.mark.parametrize("name, cpu, read, write, unit", [("zen4-umc", "zen4", 0x10a, 0x20a, "MB/s"), ("intel-cas", "emr", 0xcf05, 0xf005, "GB/s")])
def test_perfs_memory_bandwidth(user, vector, name, cpu, read, write, unit):
    raw, published = vector(name)
    report = replaying(user, cpu, raw, [(IMC, read, raw["rd"]), (IMC, write, raw["wr"])]).report()
    for kind in "read", "write":
        assert published[f"{kind} {unit}"] == report.metric(f"memory_{kind}_bytes_per_second") / {"MB/s": 1e6, "GB/s": 1e9}[unit]


def test_upi_data_has_the_size_of_a_benchmarks_own_figure(user, vector):
    raw, published = vector("emr-upi-remote")
    server = Server(user, "emr")
    server.thread(0)
    server.box("uncore_upi_2", LINK + 2)
    for link in range(raw["links_both_sockets"] // 2):
        for config, slots in (UPI_CLOCK, 1), (UPI_OUT, raw["data_slots_per_clock"]), (UPI_NON_DATA, raw["nondata_slots_per_clock"]):
            server.count(LINK + link, config, slots * raw["upi_clock_hz"])
    assert [server.report().metric("link_out_data_bytes_per_second") / 1e9] == list(published.values())


def test_upi_has_pcms_capacity(user, vector):
    raw, published = vector("pcm-upi-speed-spr")
    report = replaying(user, "spr", raw, [(LINK, UPI_CLOCK, raw["gt_per_s"] * 1e9 / 8), (LINK, UPI_IN, 1e9)]).report()
    data, share = (value(report, "link", "0:upi0", f"link_data_{name}") for name in ("bytes_per_second", "utilization"))
    assert published["max link GB/s"] == data / share / 1e9


def test_half_a_count_under_multiplexing_is_not_taken_for_all(user, vector):
    """LIKWID showed half of the flops on a Zen 5. If the event had the counters half of the time, jobvet gives all of them."""
    raw, published = vector("zen5-flops-halved")
    server = Server(user, "zen5", seconds=4)
    server.thread(0)
    server.count(CORE, 0x8f03, 0, share=0.5)
    server.count(CORE, 0xaf03, raw["dp_packed"] / 2)
    assert [server.report().metric("flops_double_per_second") * 4] == list(published.values())


@pytest.mark.parametrize("capture, family", [("clx2s0", "Skylake or Cascade Lake"), ("icx2s0", "Ice Lake"), ("spr1", "Sapphire or Emerald Rapids"),
                                             ("milan0", "Zen 3"), ("turin0", "Zen 5")])
def test_captured_servers_are_recognised(user, test_data, capture, family):
    server = Server(user, "skx", steps=1, doctor=True)
    with tarfile.open(test_data / f"pepc/{capture}.tar.xz") as archive:
        info = next(member for member in archive if member.name.endswith("proc/cpuinfo"))
        server.write("proc/cpuinfo", archive.extractfile(info).read().decode())
    assert server.report().log["abilities"]["Counters: IPC and clock"] == [True, family]
