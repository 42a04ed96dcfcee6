#include "base/bios_keys.h"

#include <ctype.h>
#include <stddef.h>

#define ON "enabled enable on true"
#define OFF "disabled disable off false"
#define WANT_ON "Enabled", ON, OFF
#define WANT_OFF "Disabled", OFF, ON

/* Dell's names, HPE's, and with a dot Lenovo's. */
const struct bios_key bios_keys[] = {
    {"ProcTurboMode", "cpu.turbo", WANT_ON, false},
    {"ProcTurbo", "cpu.turbo", WANT_ON, false},
    {"Processors.TurboMode", "cpu.turbo", WANT_ON, false},
    {"EnergyEfficientTurbo", "cpu.ee_turbo", WANT_OFF, false},
    {"Processors.EnergyEfficientTurbo", "cpu.ee_turbo", WANT_OFF, false},
    {"EnergyPerformanceBias", "cpu.epb", "MaxPower", "maxpower performance", "balanced* lowpower",
     false},
    {"EnergyPerfBias", "cpu.epb", "MaxPerf", "maxperf*", "balanced* powersaving*", false},
    {"ProcCStates", "cpu.cstates", "Disabled", OFF, ON " autonomous", false},
    {"Processors.CStates", "cpu.cstates", "Disabled", OFF, ON " autonomous legacy", false},
    {"MinProcIdlePower", "cpu.cstates", "NoCStates", "nocstates", "c1e c3 c6", false},
    {"ProcC1E", "cpu.c1e", WANT_OFF, false},
    {"Processors.C1EnhancedMode", "cpu.c1e", WANT_OFF, false},
    {"MinProcIdlePkgState", "cpu.pkg_cstate", "NoState", "nostate", "c6*", false},
    {"LogicalProc", "cpu.smt", WANT_OFF, true},
    {"ProcHyperthreading", "cpu.smt", WANT_OFF, true},
    {"ProcVirtualization", "fw.virt", NULL, "", ON " " OFF, true},
    {"IntelProcVtd", "fw.virt", NULL, "", ON " " OFF, true},
    {"SysProfile", "fw.profile", "PerfOptimized", "perfoptimized perfworkstationoptimized",
     "perfperwatt* densecfgoptimized", false},
    {"ProcPwrPerf", "fw.profile", "MaxPerf", "maxperf osdbpm", "sysdbpm* minpwr", false},
    {"WorkloadProfile", "fw.profile", "HighPerformanceCompute(HPC)",
     "highperformancecompute* hpcprofile lowlatency* generalpeakfrequencycompute "
     "generalthroughputcompute virtualizationmaxperformance",
     "generalpowerefficientcompute virtualizationpowerefficient", false},
    {"PowerRegulator", "fw.profile", "StaticHighPerf", "statichighperf oscontrol",
     "dynamicpowersavings staticlowpower", false},
    {"ThermalConfig", "fw.fan", "IncreasedCooling",
     "increasedcooling maxcooling enhancedcpucooling", "optimalcooling", false},
    {"ThermalSettings.1.ThermalProfile", "fw.fan", "Maximum Performance", "maximumperformance*",
     "minimumpower* soundcap", false},
    {"OpportunisticSelfRefresh", "fw.mem_power", WANT_OFF, false},
    {"MemFrequency", "fw.mem_power", "MaxPerf", "maxperf", "maxreliability", false},
    /* Scrubbing finds memory errors before they become fatal. */
    {"MemPatrolScrub", "fw.mem_power", NULL, OFF, "standard extended", true},
    {"MemPatrolScrubbing", "fw.mem_power", NULL, OFF, ON, true},
    {"PcieAspmL1", "pci.aspm", WANT_OFF, false},
    {"PciSlot1Aspm", "pci.aspm", "Disabled", OFF, "aspml*", false},
    {"PciSlot2Aspm", "pci.aspm", "Disabled", OFF, "aspml*", false},
    {"PciSlot3Aspm", "pci.aspm", "Disabled", OFF, "aspml*", false},
    {"PciSlot4Aspm", "pci.aspm", "Disabled", OFF, "aspml*", false},
    {"PciSlot5Aspm", "pci.aspm", "Disabled", OFF, "aspml*", false},
    {"PciSlot6Aspm", "pci.aspm", "Disabled", OFF, "aspml*", false},
    {"PciSlot7Aspm", "pci.aspm", "Disabled", OFF, "aspml*", false},
    {"PciSlot8Aspm", "pci.aspm", "Disabled", OFF, "aspml*", false},
    {.name = BIOS_PMEM_POWER},
    {.name = BIOS_PMEM_MODE},
    {0},
};

const char *bios_plain(struct pool *pool, const char *text)
{
    char *plain = pool_copy(pool, text ? text : "");
    size_t length = 0;
    for (const char *letter = plain; *letter; letter++)
        if (isalnum((unsigned char)*letter))
            plain[length++] = (char)tolower((unsigned char)*letter);
    plain[length] = '\0';
    return plain;
}

static bool spelt_alike(const char *a, const char *b)
{
    for (;; a++, b++) {
        while (*a && !isalnum((unsigned char)*a))
            a++;
        while (*b && !isalnum((unsigned char)*b))
            b++;
        if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return !*a && !*b;
    }
}

const struct bios_key *bios_key_named(const char *name)
{
    for (const struct bios_key *key = bios_keys; name && key->name; key++)
        if (spelt_alike(key->name, name))
            return key;
    return NULL;
}
