/* The metrics of memory placement. */
#include "analysis/metrics/catalogue.h"

static const struct definition numa[] = {
    {"remote_memory_share", "Memory on other NUMA nodes", "1",
     "The share of a process's own pages that lay on other nodes than its threads ran on. It is "
     "placement, not traffic, and a lower bound for threads on several nodes.",
     .gauge = NULL},
    {"numa_moved_bytes", "Moved by NUMA balancing", "B",
     "The pages that the kernel moved to a thread's node, having seen it use them from afar.",
     .gauge = "numa_moved_bytes", .how = REDUCE_TOTAL, .charts = CHART_NODE | CHART_PROCESS},
    {"numa_hint_faults", "Hinting faults", "faults",
     "The faults by which NUMA balancing samples who uses a page, for everybody on the node.",
     .gauge = "numa_hint_faults", .how = REDUCE_TOTAL, .charts = CHART_NODE},
    {"numa_local_hint_share", "Local hinting faults", "1",
     "The share of those that found the page on the thread's own node.",
     .gauge = "numa_local_hint_faults", .how = REDUCE_TOTAL, .per = "numa_hint_faults"},
    {0},
};

const struct metric_group metrics_numa = {"NUMA", numa};
