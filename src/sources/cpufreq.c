#include "sources/cpufreq.h"

#include <stdlib.h>

#define CPU "/sys/devices/system/cpu/cpu%d/"

static int64_t hertz_in(const struct sysroot *root, int cpu, const char *file, int64_t unit)
{
    int64_t value = sysroot_read_int(root, -1, CPU "%s", cpu, file);
    return value > 0 && value < INT32_MAX ? value * unit : -1;
}

static int64_t nominal_hertz(const struct sysroot *root, int cpu)
{
    int64_t hertz = hertz_in(root, cpu, "cpufreq/base_frequency", 1000);
    if (hertz > 0)
        return hertz;
    /* ACPI's fastest state is the nominal one, or 1 MHz more to stand for boost. */
    char *states = sysroot_read(root, CPU "cpufreq/scaling_available_frequencies", cpu);
    for (char *at = states, *end; at; at = end == at ? NULL : end) {
        long kilohertz = strtol(at, &end, 10);
        if (kilohertz > 0 && kilohertz < INT32_MAX)
            hertz = MAX(hertz, kilohertz * 1000);
    }
    free(states);
    return hertz > 0 ? hertz : hertz_in(root, cpu, "acpi_cppc/nominal_freq", 1000000);
}

struct cpu_clock cpu_clock_read(const struct sysroot *root, int cpu)
{
    int64_t core = sysroot_read_int(root, -1, CPU "thermal_throttle/core_throttle_count", cpu);
    int64_t package = sysroot_read_int(root, 0, CPU "thermal_throttle/package_throttle_count", cpu);
    return (struct cpu_clock){
        .hertz = hertz_in(root, cpu, "cpufreq/scaling_cur_freq", 1000),
        .nominal_hertz = nominal_hertz(root, cpu),
        .limit_hertz = hertz_in(root, cpu, "cpufreq/scaling_max_freq", 1000),
        .throttlings = core < 0 ? -1 : core + package,
    };
}

hwloc_bitmap_t quiet_cpus(struct pool *pool, const struct sysroot *root)
{
    const char *isolated = pool_take(pool, sysroot_read(root, "/sys/devices/system/cpu/isolated"));
    const char *tickless = pool_take(pool, sysroot_read(root, "/sys/devices/system/cpu/nohz_full"));
    hwloc_bitmap_t cpus = cpus_parse(pool, isolated);
    cpus_add(cpus, cpus_parse(pool, tickless));
    return cpus;
}
