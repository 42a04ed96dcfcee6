/* The kernel's settings, the firmware's, interrupts, and the limits of the process. */
#include <string.h>

#include "base/bios_keys.h"
#include "sources/cgroup.h"
#include "sources/settings/reading.h"

/* A command line may also hold addresses, disk ids and passwords. */
#define BOOT_PARAMETERS                                                                            \
    "idle=* intel_idle.* processor.max_cstate=* cpuidle.* intel_pstate=* amd_pstate=* isolcpus=* " \
    "nohz=* nohz_full=* rcu_nocbs rcu_nocbs=* irqaffinity=* skew_tick=* mitigations=* nosmt "      \
    "nosmt=* pci=* pcie_aspm=* iommu=* intel_iommu=* amd_iommu=* iommu.passthrough=* tsc=* "       \
    "clocksource=* nosoftlockup nowatchdog transparent_hugepage=*"

/* The part of an SMBIOS memory device that ends with its configured speed. Its strings, with the
 * serial number, come later. */
enum { DIMM_BYTES = 0x22, DIMM_SIZE = 0x0c, DIMM_RATED = 0x15, DIMM_EXTENDED_SIZE = 0x1c };
enum { DIMM_CONFIGURED = 0x20, SIZE_IS_EXTENDED = 0x7fff, SIZE_IN_KIB = 0x8000, NO_VALUE = 0xffff };

/* Keep the wanted pieces of a text that fetch_text() has just returned. */
static void keep_pieces(struct gatherer *gatherer, const char *path, const char *text,
                        const char *separators, bool (*is_wanted)(const char *piece))
{
    if (!text) {
        keep_value(gatherer, path, NULL, NULL);
        return;
    }
    struct words *pieces = pool_words(gatherer->scratch);
    struct text kept = {0};
    words_add_split(pieces, text, separators);
    words_each (piece, pieces)
        if (is_wanted(*piece))
            text_printf(&kept, "%.*s%s", kept.length > 0, separators, *piece);
    keep_value(gatherer, path, NULL, pool_take(gatherer->scratch, text_take(&kept)));
}

static bool is_boot_parameter(const char *word)
{
    return listed(word, BOOT_PARAMETERS);
}

static bool is_wanted_line(const char *line)
{
    return starts_with(line, "Max locked memory") || starts_with(line, "Cpus_allowed_list:") ||
           strstr(line, " MemTotal:");
}

/* Only how many areas there are, since their names are paths. */
static void read_swap(struct gatherer *gatherer)
{
    if (keep_captured(gatherer, "/jobvet/swap_areas"))
        return;
    const char *text = fetch_text(gatherer, "/proc/swaps");
    int areas = 0;
    for (const char *line = text; line && (line = strchr(line, '\n')); line++)
        areas++;
    keep_value(gatherer, "/jobvet/swap_areas", NULL,
               !text                           ? NULL
               : starts_with(text, "Filename") ? path_of(gatherer, "%d", areas)
                                               : "");
}

void read_kernel(struct gatherer *gatherer)
{
    keep_directory(gatherer, "/proc/sys");
    keep_directory(gatherer, "/sys/kernel");
    keep_directory(gatherer, "/sys/class");
    keep_directory(gatherer, "/sys/bus");
    keep_pieces(gatherer, "/proc/cmdline", fetch_text(gatherer, "/proc/cmdline"), " \t\n",
                is_boot_parameter);
    keep_files(gatherer, "/proc/sys/kernel",
               "hostname osrelease numa_balancing nmi_watchdog watchdog_cpumask timer_migration "
               "sched_rt_runtime_us sched_rt_period_us");
    keep_files(gatherer, "/proc/sys/vm",
               "zone_reclaim_mode swappiness dirty_ratio dirty_bytes dirty_background_ratio "
               "dirty_background_bytes min_free_kbytes stat_interval");
    keep_files(gatherer, "/proc/sys/net/core", "busy_read busy_poll");
    keep_files(gatherer, "/sys/kernel/mm",
               "transparent_hugepage/enabled transparent_hugepage/defrag ksm/run");
    keep_files(gatherer, "/sys/devices/system/clocksource/clocksource0",
               "current_clocksource available_clocksource");
    keep_files(gatherer, "/sys",
               "devices/virtual/workqueue/cpumask bus/workqueue/devices/writeback/cpumask "
               "fs/cgroup/cpuset.cpus.isolated module/pcie_aspm/parameters/policy "
               "devices/system/node/online");
    read_swap(gatherer);
    const struct words *nodes = fetch_names(gatherer, "/sys/devices/system/node");
    words_each (node, nodes) {
        const char *directory = path_of(gatherer, "/sys/devices/system/node/%s", *node);
        const char *memory = path_of(gatherer, "%s/meminfo", directory);
        if (!starts_with(*node, "node"))
            continue;
        keep_files(gatherer, directory, "cpulist");
        keep_pieces(gatherer, memory, fetch_text(gatherer, memory), "\n", is_wanted_line);
    }
}

static void read_quota(struct gatherer *gatherer, const char *process)
{
    const char *path = "/jobvet/cpu_quota";
    if (keep_captured(gatherer, path))
        return;
    const char *membership = fetch_text(gatherer, path_of(gatherer, "/proc/%s/cgroup", process));
    if (!membership || !follow_links(gatherer, "/proc/self/mountinfo") ||
        !fetch_names(gatherer, "/sys/fs/cgroup")->count)
        return;
    struct cgroup cgroup;
    struct throttling throttling;
    cgroup_find(&gatherer->root, membership, &cgroup);
    cgroup_throttling(&gatherer->root, &cgroup, &throttling);
    if (cgroup.quota_us > 0)
        keep_value(gatherer, path, NULL,
                   path_of(gatherer, "quota %lld\nperiod %lld\nthrottled %lld",
                           (long long)cgroup.quota_us, (long long)cgroup.period_us,
                           (long long)throttling.throttled_periods));
    else if (cgroup.path)
        keep_value(gatherer, path, NULL, "none");
    cgroup_clear(&cgroup);
}

bool read_process(struct gatherer *gatherer, const char *process)
{
    const char *limits = fetch_text(gatherer, path_of(gatherer, "/proc/%s/limits", process));
    /* One that is just ending has an empty file. */
    if (!same(process, "self") && !starts_with(limits, "Limit"))
        return false;
    keep_pieces(gatherer, "/proc/self/limits", limits, "\n", is_wanted_line);
    keep_pieces(gatherer, "/proc/self/status",
                fetch_text(gatherer, path_of(gatherer, "/proc/%s/status", process)), "\n",
                is_wanted_line);
    read_quota(gatherer, process);
    return true;
}

static unsigned word_at(const unsigned char *bytes, size_t offset)
{
    return bytes[offset] | (unsigned)bytes[offset + 1] << 8;
}

/* A line for each slot: MiB, rated MT/s and configured MT/s, each 0 if empty or unknown. */
static void read_dimms(struct gatherer *gatherer)
{
    if (keep_captured(gatherer, "/jobvet/dimms"))
        return;
    struct text lines = {0};
    const struct words *entries = fetch_names(gatherer, "/sys/firmware/dmi/entries");
    words_each (entry, entries) {
        unsigned char record[DIMM_BYTES] = {0};
        size_t length;
        if (!starts_with(*entry, "17-"))
            continue;
        const char *bytes =
            fetch_bytes(gatherer, path_of(gatherer, "/sys/firmware/dmi/entries/%s/raw", *entry),
                        DIMM_BYTES, &length);
        if (!bytes || length < 2)
            continue;
        memcpy(record, bytes, MIN(length, (unsigned char)bytes[1]));
        unsigned size = word_at(record, DIMM_SIZE);
        if (size == SIZE_IS_EXTENDED)
            size = word_at(record, DIMM_EXTENDED_SIZE) | word_at(record, DIMM_EXTENDED_SIZE + 2)
                                                             << 16;
        else if (size & SIZE_IN_KIB)
            continue; /* a flash chip, or unknown */
        text_separate(&lines, "\n");
        text_printf(&lines, "%u %u %u", size, word_at(record, DIMM_RATED) % NO_VALUE,
                    word_at(record, DIMM_CONFIGURED) % NO_VALUE);
    }
    if (lines.length)
        keep_value(gatherer, "/jobvet/dimms", NULL, pool_take(gatherer->scratch, lines.at));
}

static void read_bios_attributes(struct gatherer *gatherer)
{
    const char *class = "/sys/class/firmware-attributes";
    const struct words *drivers = fetch_names(gatherer, class);
    words_each (driver, drivers) {
        const char *directory = path_of(gatherer, "%s/%s/attributes", class, *driver);
        const struct words *names = fetch_names(gatherer, directory);
        words_each (name, names) {
            const struct bios_key *key = bios_key_named(*name);
            const char *value = key ? fetch_text(gatherer, path_of(gatherer, "%s/%s/current_value",
                                                                   directory, *name))
                                    : NULL;
            if (value)
                keep_value(gatherer, path_of(gatherer, BIOS_ROOT "/%s", key->name), NULL, value);
        }
    }
    for (const struct bios_key *key = bios_keys; key->name; key++)
        keep_captured(gatherer, path_of(gatherer, BIOS_ROOT "/%s", key->name));
}

void read_firmware(struct gatherer *gatherer)
{
    keep_files(gatherer, "/sys/firmware/acpi", "platform_profile platform_profile_choices");
    read_dimms(gatherer);
    read_bios_attributes(gatherer);
    const struct words *devices = fetch_names(gatherer, "/sys/bus/nd/devices");
    words_each (device, devices)
        if (starts_with(*device, "nmem"))
            keep_directory(gatherer, path_of(gatherer, "/sys/bus/nd/devices/%s", *device));
}

struct words *list_interrupts(struct gatherer *gatherer)
{
    keep_file(gatherer, "/proc/irq/default_smp_affinity");
    if (!keep_captured(gatherer, "/jobvet/irqbalance") &&
        (fetch_names(gatherer, "/run/irqbalance")->count ||
         follow_links(gatherer, "/run/irqbalance.pid")))
        keep_value(gatherer, "/jobvet/irqbalance", NULL, "running");
    return fetch_names(gatherer, "/proc/irq");
}

/* /proc/interrupts is not read: it has a column for each CPU, and takes long on a large node. */
void read_interrupt(struct gatherer *gatherer, const char *number)
{
    int64_t irq = parse_int(number, -1);
    if (irq < 0 || irq >= CPUS_LIMIT ||
        same(fetch_text(gatherer, path_of(gatherer, "/sys/kernel/irq/%s/actions", number)), ""))
        return;
    keep_member(gatherer, "/proc/irq/#/smp_affinity_list", (int)irq);
    keep_member(gatherer, "/proc/irq/#/effective_affinity_list", (int)irq);
}
