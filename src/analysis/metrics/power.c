/* Power, energy and temperature. No sensor can tell one job from another. */
#include "analysis/metrics/catalogue.h"

/* The cores are part of the package, and both are part of the node, so neither is ever added. */
static struct metric widest(const struct tally *tally, enum reduction how)
{
    struct metric whole = tally_get(tally, "node_energy_uj", how);
    if (whole.unavailable) {
        struct metric dram = tally_get(tally, "dram_energy_uj", how);
        whole = tally_get(tally, "package_energy_uj", how);
        whole = dram.unavailable ? whole : metric_sum(whole, dram);
    }
    return metric_scaled(whole, 1e-6);
}

static struct metric power(const struct tally *tally)
{
    return widest(tally, REDUCE_MEAN);
}

static struct metric energy(const struct tally *tally)
{
    return widest(tally, REDUCE_TOTAL);
}

static struct metric job_energy(const struct tally *tally)
{
    struct metric all = energy(tally);
    struct metric busy_ms = metric_sum(tally_get(tally, "cpu_user_ms", REDUCE_TOTAL),
                                       tally_get(tally, "cpu_system_ms", REDUCE_TOTAL));
    struct metric share =
        metric_ratio(tally_get(tally, "run_ns", REDUCE_TOTAL), metric_scaled(busy_ms, 1e6));
    if (all.unavailable || share.unavailable)
        return all.unavailable ? all : share;
    all.estimated = true;
    return metric_scaled(all, MIN(1, share.value));
}

enum { CHARTED = CHART_NODE | CHART_PART };

static const struct definition definitions[] = {
    {"power_watts", "Power", "W",
     "The whole node's where it has a meter; otherwise, and for a socket, that of packages and "
     "DRAM.",
     .gauge = "package_energy_uj", .or_gauge = "node_energy_uj", .how = REDUCE_MEAN,
     .derive = power, .charts = CHARTED},
    {"node_power_watts", "Node power", "W",
     "From Cray's pm_counters, RAPL's psys or the firmware's meter.", .gauge = "node_energy_uj",
     .how = REDUCE_MEAN, .factor = 1e-6},
    {"package_power_watts", "Package power", "W", "Cores, caches and uncore.",
     .gauge = "package_energy_uj", .how = REDUCE_MEAN, .factor = 1e-6, .charts = CHART_NODE},
    {"core_power_watts", "Core power", "W", "The part of that which the cores draw.",
     .gauge = "core_energy_uj", .how = REDUCE_MEAN, .factor = 1e-6, .charts = CHART_NODE},
    {"dram_power_watts", "DRAM power", "W", "The memory modules.", .gauge = "dram_energy_uj",
     .how = REDUCE_MEAN, .factor = 1e-6, .charts = CHARTED},
    {"energy_joules", "Energy", "J", "What `power_watts` adds up to while the job runs.",
     .gauge = "package_energy_uj", .or_gauge = "node_energy_uj", .how = REDUCE_TOTAL,
     .derive = energy},
    {"job_energy_joules", "The job's energy", "J",
     "That energy, times the job's share of all CPU time. A job that is alone gets all of it, idle "
     "power included.",
     .gauge = "package_energy_uj", .how = REDUCE_TOTAL, .derive = job_energy,
     .is_apportioned = true},
    {"temperature_celsius", "Temperature", "°C", "The highest that a socket reached.",
     .gauge = "millicelsius", .how = REDUCE_HIGHEST, .factor = 1e-3, .charts = CHARTED},
    {0},
};

const struct metric_group metrics_power = {"Power", definitions};
