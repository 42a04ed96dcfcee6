/* How many bytes of files a process moved without the probe seeing them.
 *
 * The kernel has two counts, and neither is the answer. Its count of read and write calls includes
 * pipes, sockets and terminals, and leaves out mmap, AIO and io_uring. Its count of storage has
 * those, but in whole pages, and not for tmpfs, GPFS or what is read from the page cache. */
#pragma once

#include <stdbool.h>

#include "protocol/message.h"

/* Each is a total for one direction, so those of two processes add up. */
enum io_fact {
    /* From the kernel. */
    CALL_BYTES,
    CALLS,
    STORAGE_BYTES,
    /* STORAGE_BYTES as it was when the calls were last read. A process that ends reports its
     * storage but not its calls, and what is new there says nothing about earlier calls. */
    STORAGE_AT_CALLS,

    /* From the probe. */
    PROBED_BYTES, /* of any descriptor */
    PROBED_CALLS,
    PROBED_FILE_BYTES,
    PROBED_FILE_CALLS,
    PROBED_STORAGE_BYTES, /* of files that are not on tmpfs */
    PROBED_LOOKUPS,       /* opens and stats */
    PROBED_MAPPED_BYTES,

    /* From /proc/PID/fd: of the calls that the probe did not see, the bytes that were a file's,
     * and those that may have come from outside the job. */
    SHOWN_FILE_BYTES,
    SUSPECT_BYTES,

    /* From /proc/PID/maps. */
    SHOWN_MAPPED_BYTES, /* only where there is no probe */
    RINGS,

    LOADER_BYTES, /* what the dynamic loader and libc may have read for themselves */
    UNPROBED_PROCESSES,
    IO_FACTS
};

struct io_facts {
    int64_t of[IO_DIRECTIONS][IO_FACTS];
};

enum io_result {
    BYPASS_BYTES,
    BYPASS_CALLS,
    UNSURE_BYTES, /* not in BYPASS_BYTES, though they may have been a file's */
    IO_RESULTS
};

struct io_results {
    int64_t of[IO_DIRECTIONS][IO_RESULTS];
};

/* The bytes of calls that neither the probe nor the loader accounts for. */
int64_t bypass_unexplained_bytes(const struct io_facts *facts, enum io_direction direction);

struct io_results bypass_estimate(const struct io_facts *facts);
