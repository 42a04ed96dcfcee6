/* The metrics of the cores' counters, which follow the job's threads. */
#include "analysis/metrics/catalogue.h"

/* The scheduler's clock and perf's are read at different moments, so small shortfalls are noise. */
#define WHOLE 0.999

/* The gauges of the CPU time that some counts stand for, and of the part lost to multiplexing. */
struct timing {
    const char *enabled, *displaced;
};

static const struct timing cycles_time = {"cycles_enabled_ns", "cycles_displaced_ns"};
static const struct timing flops_time = {"flops_enabled_ns", "flops_displaced_ns"};
static const struct timing dram_time = {"dram_enabled_ns", "dram_displaced_ns"};
static const struct timing caches_time = {"caches_enabled_ns", "caches_displaced_ns"};

static struct metric total(const struct tally *tally, const char *gauge)
{
    return tally_get(tally, gauge, REDUCE_TOTAL);
}

/* A count, scaled up to CPU time for which no events were open: a thread's first moments, and brief
 * processes. Its coverage is the share of the CPU time in which it was really counted. */
static struct metric counted(const struct tally *tally, const char *gauge, struct timing timing)
{
    struct metric count = total(tally, gauge);
    struct metric run = total(tally, "run_ns");
    struct metric enabled = total(tally, timing.enabled);
    if (count.unavailable || run.unavailable || enabled.unavailable || run.value <= 0)
        return count;
    if (enabled.value <= 0)
        return unavailable("no thread was being counted");
    double all_ns = MAX(run.value, enabled.value + total(tally, "before_counters_ns").value);
    count.value *= all_ns / enabled.value;
    count.coverage = (enabled.value - total(tally, timing.displaced).value) / all_ns;
    count.estimated |= count.coverage < WHOLE;
    return count;
}

static struct metric rate(const struct tally *tally, const char *gauge, struct timing timing)
{
    return metric_ratio(counted(tally, gauge, timing), measured(tally_seconds(tally)));
}

#define RATE(gauge, timing)                                                                        \
    static struct metric gauge##_rate(const struct tally *tally)                                   \
    {                                                                                              \
        return rate(tally, #gauge, timing);                                                        \
    }

RATE(flops, flops_time)
RATE(double_flops, flops_time)
RATE(single_flops, flops_time)
RATE(local_read_bytes, dram_time)
RATE(remote_read_bytes, dram_time)
RATE(l2_misses, caches_time)
RATE(l3_misses, caches_time)

static struct metric instructions(const struct tally *tally)
{
    return counted(tally, "instructions", cycles_time);
}

static struct metric ipc(const struct tally *tally)
{
    return metric_ratio(instructions(tally), counted(tally, "cycles", cycles_time));
}

static struct metric vector_share(const struct tally *tally)
{
    return metric_ratio(counted(tally, "vector_flops", flops_time),
                        counted(tally, "flops", flops_time));
}

static struct metric remote_read_share(const struct tally *tally)
{
    struct metric remote = counted(tally, "remote_read_bytes", dram_time);
    return metric_ratio(remote, metric_sum(remote, counted(tally, "local_read_bytes", dram_time)));
}

/* Only user mode is counted, so cycles must be divided by the time in it. */
static struct metric user_time(const struct tally *tally)
{
    if (tally_has(tally, "reference_ns"))
        return counted(tally, "reference_ns", cycles_time);
    bool of_core = !tally_has(tally, "run_ns");
    struct metric time = counted(tally, cycles_time.enabled, cycles_time);
    struct metric user = total(tally, of_core ? "cpu_user_ms" : "user_ns");
    struct metric share =
        metric_ratio(user, metric_sum(user, total(tally, of_core ? "cpu_system_ms" : "system_ns")));
    time.estimated = true;
    return share.unavailable ? time : metric_scaled(time, share.value);
}

static struct metric effective_clock(const struct tally *tally)
{
    struct metric cycles = counted(tally, "cycles", cycles_time);
    struct metric reported = tally_get(tally, "cpufreq_hertz", REDUCE_AVERAGE);
    if (cycles.unavailable && !reported.unavailable)
        return reported;
    return metric_scaled(metric_ratio(cycles, user_time(tally)), 1e9);
}

enum { TASKS = CHART_NODE | CHART_PROCESS, ALL = TASKS | CHART_THREAD };

static const struct definition definitions[] = {
    {"instructions", "Instructions", "instructions", "Instructions retired in user mode.",
     .gauge = "instructions", .how = REDUCE_TOTAL, .derive = instructions},
    {"ipc", "Instructions per cycle", "ratio",
     "In user mode. Spinning in MPI or OpenMP counts too, and often has a high IPC.",
     .gauge = "cycles", .how = REDUCE_MEAN, .derive = ipc, .charts = ALL},
    {"clock_hertz", "Effective clock", "Hz",
     "Cycles per second of the job's time in user mode. Without counters, it is `cpufreq_hertz`.",
     .gauge = "cycles", .or_gauge = "cpufreq_hertz", .how = REDUCE_MEAN, .derive = effective_clock,
     .charts = TASKS | CHART_CORE},
    {"cpufreq_hertz", "Clock by cpufreq", "Hz",
     "What cpufreq reports for the CPUs on which the job is busy, a few of which are read at a "
     "time.",
     .gauge = "cpufreq_hertz", .how = REDUCE_AVERAGE, .charts = CHART_NODE},
    {"flops_per_second", "Flops", "flop/s",
     "Floating-point operations of any precision. A fused multiply-add is two, and each lane of a "
     "vector counts.",
     .gauge = "flops", .how = REDUCE_MEAN, .derive = flops_rate, .charts = ALL},
    {"flops_double_per_second", "Double-precision flops", "flop/s",
     "Those in double precision, where the CPU can tell.", .gauge = "double_flops",
     .how = REDUCE_MEAN, .derive = double_flops_rate, .charts = CHART_NODE},
    {"flops_single_per_second", "Single-precision flops", "flop/s", "Those in single precision.",
     .gauge = "single_flops", .how = REDUCE_MEAN, .derive = single_flops_rate,
     .charts = CHART_NODE},
    {"flops_vector_share", "Vector share of flops", "1",
     "The share of the operations that vector instructions did.", .gauge = "vector_flops",
     .how = REDUCE_MEAN, .derive = vector_share, .charts = CHART_NODE},
    {"l2_misses_per_second", "L2 misses", "misses/s", "Requests that missed the core's L2 cache.",
     .gauge = "l2_misses", .how = REDUCE_MEAN, .derive = l2_misses_rate, .charts = TASKS},
    {"l3_misses_per_second", "L3 misses", "misses/s",
     "The core's requests that missed the last-level cache.", .gauge = "l3_misses",
     .how = REDUCE_MEAN, .derive = l3_misses_rate, .charts = TASKS},
    {"local_read_bytes_per_second", "Local DRAM reads", "B/s",
     "Cache lines that the core read from its own socket's memory; on AMD, its own NUMA node's. "
     "Write-backs, streaming stores and some prefetches are not in it.",
     .gauge = "local_read_bytes", .how = REDUCE_MEAN, .derive = local_read_bytes_rate,
     .charts = ALL},
    {"remote_read_bytes_per_second", "Remote DRAM reads", "B/s",
     "Those that it read from another's. It is less than the traffic that they cause on the links.",
     .gauge = "remote_read_bytes", .how = REDUCE_MEAN, .derive = remote_read_bytes_rate,
     .charts = ALL | CHART_CORE},
    {"remote_read_share", "Remote share of DRAM reads", "1",
     "Remote reads as a share of local and remote ones.", .gauge = "remote_read_bytes",
     .how = REDUCE_MEAN, .derive = remote_read_share},
    {"local_memory_bytes_per_second", "Local memory traffic", "B/s",
     "A process's traffic between L3 and local memory, from resctrl. PCM calls it LMB.",
     .gauge = "resctrl_local_bytes", .how = REDUCE_MEAN, .charts = TASKS},
    {"remote_memory_bytes_per_second", "Remote memory traffic", "B/s",
     "Its total traffic less the local, from resctrl. PCM calls it RMB.",
     .gauge = "resctrl_remote_bytes", .how = REDUCE_MEAN, .charts = TASKS},
    {"l3_occupancy_bytes", "L3 occupancy", "B",
     "How much of L3 a process holds, from resctrl. PCM calls it L3OCC.",
     .gauge = "l3_occupancy_bytes", .how = REDUCE_MEAN, .charts = TASKS},
    {0},
};

const struct metric_group metrics_counters = {"Counters", definitions};
