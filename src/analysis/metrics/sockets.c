/* The metrics of memory controllers and links. They count everything that runs on the node. */
#include "analysis/metrics/catalogue.h"

static struct metric mean(const struct tally *tally, const char *gauge)
{
    return tally_get(tally, gauge, REDUCE_MEAN);
}

static struct metric memory_utilization(const struct tally *tally)
{
    return metric_ratio(mean(tally, "dram_bytes"), mean(tally, "dram_capacity_bytes"));
}

static struct metric local_share(const struct tally *tally)
{
    struct metric local = mean(tally, "local_requests");
    return metric_ratio(local, metric_sum(local, mean(tally, "remote_requests")));
}

/* Over a whole node, what one link sends another receives. */
static struct metric node_link_data(const struct tally *tally)
{
    return mean(tally, tally_has(tally, "link_in_bytes") ? "link_in_bytes" : "link_out_bytes");
}

static struct metric utilization(const struct tally *tally, const char *gauge)
{
    struct metric capacity = mean(tally, "link_capacity_bytes");
    if (!capacity.unavailable && capacity.value <= 0)
        return unavailable("the link is not in use");
    return metric_ratio(mean(tally, gauge), capacity);
}

static struct metric data_utilization(const struct tally *tally)
{
    return utilization(tally, "link_in_bytes");
}

static struct metric wire_utilization(const struct tally *tally)
{
    return utilization(tally, "link_wire_bytes");
}

static struct metric link_memory_ratio(const struct tally *tally)
{
    return metric_ratio(node_link_data(tally), mean(tally, "dram_bytes"));
}

static struct metric job_share(const struct tally *tally)
{
    struct metric links = node_link_data(tally);
    struct metric job = metric_named(tally, "remote_memory_bytes_per_second");
    if (job.unavailable)
        job = metric_named(tally, "remote_read_bytes_per_second");
    struct metric share = links.unavailable ? links : metric_ratio(job, links);
    share.value = MIN(1, share.value);
    share.estimated = true;
    return share;
}

static struct metric uncore_clock(const struct tally *tally)
{
    struct metric counted = tally_get(tally, "uncore_cycles", REDUCE_AVERAGE);
    if (!counted.unavailable && counted.value <= 0)
        counted = unavailable("its counter stood still");
    return counted.unavailable && tally_has(tally, "uncore_hertz")
               ? tally_get(tally, "uncore_hertz", REDUCE_AVERAGE)
               : counted;
}

enum { CHARTED = CHART_NODE | CHART_PART };

static const struct definition definitions[] = {
    {"memory_bytes_per_second", "Memory bandwidth", "B/s",
     "All that the memory controllers read and wrote.", .gauge = "dram_bytes", .how = REDUCE_MEAN,
     .charts = CHARTED},
    {"memory_read_bytes_per_second", "Memory reads", "B/s", "What they read.",
     .gauge = "dram_read_bytes", .how = REDUCE_MEAN, .charts = CHARTED},
    {"memory_write_bytes_per_second", "Memory writes", "B/s", "What they wrote.",
     .gauge = "dram_write_bytes", .how = REDUCE_MEAN, .charts = CHARTED},
    {"memory_utilization", "Memory bandwidth used", "1",
     "The share of what the populated channels could move at their clock. Real programs reach 0.7 "
     "to 0.9.",
     .gauge = "dram_capacity_bytes", .how = REDUCE_MEAN, .derive = memory_utilization},
    {"memory_local_share", "Local share of memory reads", "1",
     "Of the reads of a socket's memory, the share that came from that socket.",
     .gauge = "local_requests", .how = REDUCE_MEAN, .derive = local_share, .charts = CHART_PART},
    {"uncore_clock_hertz", "Uncore clock", "Hz", "The clock of a socket's mesh and L3.",
     .gauge = "uncore_cycles", .or_gauge = "uncore_hertz", .how = REDUCE_AVERAGE,
     .derive = uncore_clock, .charts = CHART_PART},
    {"link_data_bytes_per_second", "Incoming link data", "B/s",
     "Payload that came in over QPI, UPI or xGMI. Zen 2 to 4 count only what goes out.",
     .gauge = "link_in_bytes", .how = REDUCE_MEAN, .charts = CHARTED},
    {"link_out_data_bytes_per_second", "Outgoing link data", "B/s", "Payload that went out.",
     .gauge = "link_out_bytes", .how = REDUCE_MEAN, .charts = CHARTED},
    {"link_non_data_bytes_per_second", "Outgoing link non-data", "B/s",
     "Snoops, requests and headers that went out. A job whose memory is all local causes these "
     "too.",
     .gauge = "link_non_data_bytes", .how = REDUCE_MEAN},
    {"link_wire_bytes_per_second", "Outgoing link traffic", "B/s",
     "Data and non-data that went out, as bytes on the wire.", .gauge = "link_wire_bytes",
     .how = REDUCE_MEAN, .charts = CHARTED},
    {"link_data_utilization", "Link use by incoming data", "1",
     "Incoming payload as a share of the wire's capacity, which is measured by its clock.",
     .gauge = "link_capacity_bytes", .how = REDUCE_MEAN, .derive = data_utilization,
     .charts = CHART_PART},
    {"link_wire_utilization", "Link use by outgoing traffic", "1",
     "Outgoing data and non-data as a share of that capacity.", .gauge = "link_capacity_bytes",
     .how = REDUCE_MEAN, .derive = wire_utilization, .charts = CHART_PART},
    {"link_memory_ratio", "Link to memory traffic", "ratio",
     "Incoming link data, or outgoing where only that is counted, over memory traffic. It is near "
     "0 when all memory is local.",
     .gauge = "dram_bytes", .how = REDUCE_MEAN, .derive = link_memory_ratio},
    {"link_job_share", "The job's share of the links", "1",
     "The job's remote traffic, from resctrl or else its remote DRAM reads, over all link data. "
     "From reads it is a lower bound.",
     .gauge = "link_out_bytes", .how = REDUCE_MEAN, .derive = job_share, .is_apportioned = true},
    {0},
};

const struct metric_group metrics_sockets = {"Sockets", definitions};
