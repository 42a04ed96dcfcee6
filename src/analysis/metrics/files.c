/* The metrics of file systems: the job's own operations, then the node's clients and disks. */
#include "analysis/metrics/catalogue.h"

/* The probe's gauges are made when they first count. Where `witness` exists, a missing one is 0. */
static struct metric counted(const struct tally *tally, const char *gauge, const char *witness)
{
    struct metric metric = tally_get(tally, witness, REDUCE_TOTAL);
    struct metric own = tally_get(tally, gauge, REDUCE_TOTAL);
    metric.value = own.unavailable ? 0 : own.value;
    return metric;
}

#define COUNTED(gauge, witness)                                                                    \
    static struct metric count_##gauge(const struct tally *tally)                                  \
    {                                                                                              \
        return counted(tally, #gauge, #witness);                                                   \
    }
COUNTED(fs_read_bytes, fs_reads)
COUNTED(fs_write_bytes, fs_reads)
COUNTED(fs_writes, fs_reads)
COUNTED(fs_opens, fs_ns)
COUNTED(fs_closes, fs_ns)
COUNTED(fs_stats, fs_ns)
COUNTED(fs_statfs, fs_ns)
COUNTED(fs_failures, fs_ns)

#define TIMED(gauge)                                                                               \
    static struct metric time_##gauge(const struct tally *tally)                                   \
    {                                                                                              \
        return metric_scaled(counted(tally, #gauge, "fs_ns"), 1e-9);                               \
    }
TIMED(fs_read_ns)
TIMED(fs_write_ns)
TIMED(fs_metadata_ns)

static struct metric nfs_latency(const struct tally *tally)
{
    struct metric requests = tally_get(tally, "nfs_requests", REDUCE_TOTAL);
    struct metric time = metric_scaled(tally_get(tally, "nfs_request_ms", REDUCE_TOTAL), 1e-3);
    return !requests.unavailable && requests.value == 0 ? unavailable("no request was sent")
                                                        : metric_ratio(time, requests);
}

#define TOTAL(name) .gauge = (name), .how = REDUCE_TOTAL

static const struct definition files[] = {
    {"fs_read_bytes", "Read from files", "B",
     "What the job's calls returned, from the page cache too; not through `mmap`, `io_uring` or "
     "AIO. Without the probe it is an estimate that includes pipes and sockets.",
     TOTAL("fs_reads"), .derive = count_fs_read_bytes,
     .charts = CHART_NODE | CHART_PROCESS | CHART_PART},
    {"fs_write_bytes", "Written to files", "B", "The same for writing.", TOTAL("fs_reads"),
     .derive = count_fs_write_bytes, .charts = CHART_NODE | CHART_PROCESS | CHART_PART},
    {"fs_reads", "Reads", "requests",
     "Requests to the kernel: a buffered stream makes one each time it fills its buffer.",
     TOTAL("fs_reads")},
    {"fs_writes", "Writes", "requests", "The same for writing.", TOTAL("fs_reads"),
     .derive = count_fs_writes},
    {"fs_opens", "Opens", "requests", "Of files and directories, with those that failed.",
     TOTAL("fs_ns"), .derive = count_fs_opens, .charts = CHART_NODE},
    {"fs_closes", "Closes", "requests", "Of descriptors that the program has opened or used.",
     TOTAL("fs_ns"), .derive = count_fs_closes},
    {"fs_stats", "Stats", "requests", "`stat`, `lstat`, `fstat`, `fstatat` and `statx`.",
     TOTAL("fs_ns"), .derive = count_fs_stats, .charts = CHART_NODE},
    {"fs_statfs", "Statfs calls", "requests", "`statfs` and `statvfs`.", TOTAL("fs_ns"),
     .derive = count_fs_statfs},
    {"fs_failed_lookups", "Failed opens and stats", "requests",
     "Mostly the search for a module or a library along a path.", TOTAL("fs_ns"),
     .derive = count_fs_failures},
    {"fs_seconds", "Time in file calls", "s", "The sum of the next three, over all threads.",
     TOTAL("fs_ns"), .factor = 1e-9, .charts = CHART_NODE | CHART_PROCESS},
    {"fs_read_seconds", "Time in reads", "s", "From call to return.", TOTAL("fs_ns"),
     .derive = time_fs_read_ns},
    {"fs_write_seconds", "Time in writes", "s", "With that in `fsync` and `fdatasync`.",
     TOTAL("fs_ns"), .derive = time_fs_write_ns},
    {"fs_metadata_seconds", "Time in metadata calls", "s",
     "In opens, closes, stats and statfs calls.", TOTAL("fs_ns"), .derive = time_fs_metadata_ns},

    {"nfs_read_bytes", "Read from NFS servers", "B", "By anybody on the node, past its cache.",
     TOTAL("nfs_read_bytes"), .charts = CHART_NODE},
    {"nfs_write_bytes", "Written to NFS servers", "B", "The same for writing.",
     TOTAL("nfs_write_bytes"), .charts = CHART_NODE},
    {"nfs_requests", "NFS requests", "requests", "All of the node's remote calls.",
     TOTAL("nfs_requests"), .charts = CHART_NODE},
    {"nfs_metadata_requests", "NFS metadata requests", "requests",
     "Those that do not read, write or commit.", TOTAL("nfs_metadata_requests")},
    {"nfs_retransmissions", "NFS retransmissions", "requests",
     "Requests that had to be sent again.", TOTAL("nfs_retransmissions")},
    {"nfs_request_seconds", "Time of an NFS request", "s",
     "Its mean, from being queued to the answer.", .gauge = "nfs_requests", .how = REDUCE_MEAN,
     .derive = nfs_latency},

    {"lustre_read_bytes", "Read through Lustre", "B", "By anybody on the node.",
     TOTAL("lustre_read_bytes"), .charts = CHART_NODE},
    {"lustre_write_bytes", "Written through Lustre", "B", "By anybody on the node.",
     TOTAL("lustre_write_bytes"), .charts = CHART_NODE},
    {"lustre_reads", "Lustre reads", "requests", "By anybody on the node.", TOTAL("lustre_reads")},
    {"lustre_writes", "Lustre writes", "requests", "By anybody on the node.",
     TOTAL("lustre_writes")},
    {"lustre_opens", "Lustre opens", "requests", "By anybody on the node.", TOTAL("lustre_opens"),
     .charts = CHART_NODE},
    {"lustre_closes", "Lustre closes", "requests", "By anybody on the node.",
     TOTAL("lustre_closes")},
    {"lustre_stats", "Lustre stats", "requests", "By anybody on the node.", TOTAL("lustre_stats")},
    {"lustre_statfs", "Lustre statfs calls", "requests", "By anybody on the node.",
     TOTAL("lustre_statfs")},

    {"disk_read_bytes", "Read from the node's disks", "B",
     "By anybody. RAID, device-mapper and loop devices are shown as parts, and not added.",
     TOTAL("disk_read_bytes"), .charts = CHART_NODE},
    {"disk_write_bytes", "Written to the node's disks", "B", "The same for writing.",
     TOTAL("disk_write_bytes"), .charts = CHART_NODE},
    {"disk_reads", "Disk reads", "requests", "Completed, after merging.", TOTAL("disk_reads")},
    {"disk_writes", "Disk writes", "requests", "Completed, after merging.", TOTAL("disk_writes")},
    {"disk_busy_share", "Disk busy", "1",
     "The share of the time in which it had a request. An SSD can do more even at 1.",
     .gauge = "disk_busy_ms", .how = REDUCE_MEAN, .factor = 1e-3, .charts = CHART_PART,
     .parts_only = true},
    {0},
};

const struct metric_group metrics_files = {"Files", files};
