/* Frequency, idle states, power limits and model-specific registers. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sources/settings/reading.h"

enum { MOST_IDLE_STATES = 32, LONGEST_MSR_LIST = 64 << 20, MOST_CPUS = 1 << 16 };

/* Intel's addresses: on other processors they fault or mean something else. */
static const unsigned registers[] = {MSR_SMI_COUNT, 0x3a,  0xe2,  0x1a0, 0x1b0, 0x1fc,
                                     0x606,         0x610, 0x614, 0x620, 0x770, 0xa01};

static const char *const throttle_counts[] = {EACH_CPU "/thermal_throttle/core_throttle_count",
                                              EACH_CPU "/thermal_throttle/package_throttle_count"};

/* Only the first CPU's part is read: the whole takes seconds on some large nodes. Arm boards give
 * a serial number in it. */
static void read_cpuinfo(struct gatherer *gatherer)
{
    static const char *const keys[] = {"vendor_id", "cpu family", "model",          "model name",
                                       "stepping",  "siblings",   "cpu cores",      "flags",
                                       "cpu",       "CPU part",   "CPU implementer"};
    const char *lines = fetch_text(gatherer, "/proc/cpuinfo");
    if (!lines) {
        keep_value(gatherer, "/proc/cpuinfo", NULL, NULL);
        return;
    }
    struct text kept = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *value = setting_field(gatherer->scratch, lines, keys[i]);
        if (value)
            text_printf(&kept, "%s%s\t: %s", kept.length ? "\n" : "", keys[i], value);
    }
    keep_value(gatherer, "/proc/cpuinfo", NULL, pool_take(gatherer->scratch, text_take(&kept)));
    gatherer->is_intel = same(setting_field(gatherer->scratch, lines, "vendor_id"), "GenuineIntel");
}

static void find_online(struct gatherer *gatherer)
{
    gatherer->online = cpus_parse(gatherer->pool, keep_file(gatherer, CPU_ROOT "/online"));
    if (cpus_count(gatherer->online) && hwloc_bitmap_last(gatherer->online) < MOST_CPUS)
        return;
    hwloc_bitmap_zero(gatherer->online);
    const struct words *names = fetch_names(gatherer, CPU_ROOT);
    words_each (name, names)
        if (starts_with(*name, "cpu") &&
            !same(fetch_text(gatherer, path_of(gatherer, CPU_ROOT "/%s/online", *name)), "0"))
            cpus_set(gatherer->online, parse_int(*name + strlen("cpu"), -1));
    if (cpus_count(gatherer->online))
        keep_value(gatherer, CPU_ROOT "/online", NULL,
                   cpus_list(gatherer->scratch, gatherer->online));
}

static void keep_register(struct gatherer *gatherer, int cpu, unsigned address, uint64_t value)
{
    keep_value(gatherer, path_of(gatherer, EACH_MSR "/0x%x", address),
               cpus_only(gatherer->scratch, cpu),
               path_of(gatherer, "0x%llx", (unsigned long long)value));
}

static void read_captured_registers(struct gatherer *gatherer)
{
    size_t length;
    char *rest = fetch_bytes(gatherer, MSR_LIST, LONGEST_MSR_LIST, &length);
    for (char *line, *end; (line = strsep(&rest, "\n"));) {
        long cpu = strtol(line, &line, 10);
        unsigned long address = strtoul(line, &line, 16);
        uint64_t value = strtoull(line, &end, 16);
        for (size_t i = 0; end > line && i < COUNT_OF(registers); i++)
            if (address == registers[i] && cpus_have(gatherer->online, cpu))
                keep_register(gatherer, (int)cpu, registers[i], value);
    }
}

static void read_registers(struct gatherer *gatherer, int cpu)
{
    int fd = sysroot_open(&gatherer->root, "/dev/cpu/%d/msr", cpu);
    if (fd < 0)
        return;
    uint64_t value;
    for (size_t i = 0; i < COUNT_OF(registers); i++)
        if (pread(fd, &value, sizeof(value), registers[i]) == sizeof(value))
            keep_register(gatherer, cpu, registers[i], value);
    close(fd);
}

/* The limit that all holders of the device have asked for. Opening it asks for none. */
static void read_latency_limit(struct gatherer *gatherer)
{
    const char *path = "/jobvet/cpu_dma_latency";
    int32_t microseconds;
    size_t length = 0;
    if (keep_captured(gatherer, path) || !gatherer->live)
        return;
    const char *bytes =
        fetch_bytes(gatherer, "/dev/cpu_dma_latency", sizeof(microseconds), &length);
    if (!bytes || length != sizeof(microseconds))
        return;
    memcpy(&microseconds, bytes, sizeof(microseconds));
    keep_value(gatherer, path, NULL, path_of(gatherer, "%d", microseconds));
}

static void read_below(struct gatherer *gatherer, const char *directory, const char *entries,
                       const char *files)
{
    const struct words *names = fetch_names(gatherer, directory);
    words_each (name, names)
        if (listed(*name, entries))
            keep_files(gatherer, path_of(gatherer, "%s/%s", directory, *name), files);
}

void read_processor(struct gatherer *gatherer)
{
    keep_directory(gatherer, CPU_ROOT);
    read_cpuinfo(gatherer);
    find_online(gatherer);
    keep_files(gatherer, CPU_ROOT,
               "isolated nohz_full smt/active smt/control cpuidle/current_driver cpufreq/boost "
               "amd_pstate/status intel_pstate/status intel_pstate/no_turbo "
               "intel_pstate/min_perf_pct intel_pstate/max_perf_pct");
    if (cpus_count(gatherer->online))
        keep_member(gatherer, EACH_CPU "/topology/thread_siblings_list",
                    hwloc_bitmap_first(gatherer->online));
    const struct words *flaws = fetch_names(gatherer, CPU_ROOT "/vulnerabilities");
    words_each (flaw, flaws)
        keep_file(gatherer, path_of(gatherer, CPU_ROOT "/vulnerabilities/%s", *flaw));
    read_below(gatherer, CPU_ROOT "/intel_uncore_frequency", "package_* uncore*",
               "min_freq_khz max_freq_khz initial_max_freq_khz");
    read_below(gatherer, "/sys/class/powercap", "intel-rapl:*",
               "name constraint_0_power_limit_uw constraint_0_max_power_uw");
    read_latency_limit(gatherer);
    if (gatherer->is_intel && !gatherer->live)
        read_captured_registers(gatherer);
    keep_captured(gatherer, "/jobvet/risen/throttling");
    keep_captured(gatherer, "/jobvet/risen/smi");
}

static void read_frequency(struct gatherer *gatherer, const char *directory,
                           hwloc_const_bitmap_t cpus)
{
    static const char *const names[] = {"scaling_driver",
                                        "scaling_governor",
                                        "scaling_min_freq",
                                        "scaling_max_freq",
                                        "scaling_available_frequencies",
                                        "cpuinfo_max_freq",
                                        "base_frequency",
                                        "bios_limit",
                                        "boost",
                                        "energy_performance_preference"};
    if (access(path_of(gatherer, "%s%s", gatherer->root.prefix, directory), F_OK) != 0 &&
        errno == ENOENT)
        return;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *path = path_of(gatherer, EACH_CPU "/cpufreq/%s", names[i]);
        keep_value(gatherer, path, cpus,
                   fetch_text(gatherer, path_of(gatherer, "%s/%s", directory, names[i])));
    }
}

struct words *list_policies(struct gatherer *gatherer)
{
    return fetch_names(gatherer, CPU_ROOT "/cpufreq");
}

void read_policy(struct gatherer *gatherer, const char *name)
{
    if (!starts_with(name, "policy"))
        return;
    const char *directory = path_of(gatherer, CPU_ROOT "/cpufreq/%s", name);
    char *list = fetch_text(gatherer, path_of(gatherer, "%s/affected_cpus", directory));
    for (char *blank = list; blank && (blank = strchr(blank, ' '));)
        *blank = ',';
    hwloc_bitmap_t cpus = cpus_parse(gatherer->scratch, list ? list : name + strlen("policy"));
    hwloc_bitmap_and(cpus, cpus, gatherer->online);
    hwloc_bitmap_andnot(cpus, cpus, gatherer->in_a_policy);
    if (cpus_count(cpus))
        read_frequency(gatherer, directory, cpus);
    cpus_add(gatherer->in_a_policy, cpus);
}

struct words *list_cpus(struct gatherer *gatherer)
{
    struct words *numbers = pool_words(gatherer->pool);
    cpus_each (cpu, gatherer->online)
        words_add(numbers, path_of(gatherer, "%d", cpu));
    return numbers;
}

/* One driver serves all CPUs, so each state's name and latency are read only once. */
static void read_idle_states(struct gatherer *gatherer, int cpu)
{
    for (int state = 0; state < MOST_IDLE_STATES; state++) {
        const char *directory = path_of(gatherer, EACH_CPU "/cpuidle/state%d", state);
        const char *disable = path_of(gatherer, "%s/disable", directory);
        bool is_there =
            keep_member(gatherer, disable, cpu) || settings_get(gatherer->settings, disable, cpu);
        if (state < gatherer->idle_states)
            continue;
        is_there |= keep_member(gatherer, path_of(gatherer, "%s/name", directory), cpu) != NULL;
        if (!is_there)
            return;
        keep_member(gatherer, path_of(gatherer, "%s/latency", directory), cpu);
        gatherer->idle_states++;
    }
}

void read_cpu(struct gatherer *gatherer, const char *number)
{
    int cpu = (int)parse_int(number, 0);
    if (!cpus_have(gatherer->in_a_policy, cpu))
        read_frequency(gatherer, path_of(gatherer, CPU_ROOT "/cpu%d/cpufreq", cpu),
                       cpus_only(gatherer->scratch, cpu));
    keep_member(gatherer, EACH_CPU "/power/energy_perf_bias", cpu);
    keep_member(gatherer, EACH_CPU "/power/pm_qos_resume_latency_us", cpu);
    read_idle_states(gatherer, cpu);
    for (size_t i = 0; i < COUNT_OF(throttle_counts); i++)
        keep_member(gatherer, throttle_counts[i], cpu);
    if (gatherer->is_intel && gatherer->live)
        read_registers(gatherer, cpu);
}

static void recount_smis(struct gatherer *gatherer)
{
    int cpu = hwloc_bitmap_first(gatherer->online);
    const char *before =
        settings_value(gatherer->settings, path_of(gatherer, EACH_MSR "/0x%x", MSR_SMI_COUNT), cpu);
    int fd = before ? sysroot_open(&gatherer->root, "/dev/cpu/%d/msr", cpu) : -1;
    uint64_t count;
    if (fd < 0)
        return;
    if (pread(fd, &count, sizeof(count), MSR_SMI_COUNT) == sizeof(count))
        keep_value(gatherer, "/jobvet/risen/smi", NULL,
                   path_of(gatherer, "%u", (uint32_t)(count - strtoull(before, NULL, 16))));
    close(fd);
}

void recount_processor(struct gatherer *gatherer)
{
    struct pool *pool = gatherer->scratch;
    hwloc_bitmap_t throttled = cpus_empty(pool);
    for (size_t i = 0; i < COUNT_OF(throttle_counts); i++) {
        cpus_each (cpu, gatherer->online) {
            const char *before = settings_value(gatherer->settings, throttle_counts[i], cpu);
            if (before &&
                parse_int(fetch_text(gatherer, setting_path_of(pool, throttle_counts[i], cpu)),
                          -1) > parse_int(before, INT64_MAX))
                cpus_set(throttled, cpu);
        }
    }
    if (cpus_count(throttled))
        keep_value(gatherer, "/jobvet/risen/throttling", NULL, cpus_list(pool, throttled));
    recount_smis(gatherer);
}
