/* The shared memory in which one thread logs its MPI calls and marked regions. Only that thread
 * writes it, apart from `consumed`, so its fast path needs no atomic operation. Times are ticks. */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>
#include <stdint.h>

enum call_kind {
    KIND_INIT,
    KIND_FINALIZE,
    KIND_SEND,
    KIND_RECEIVE,
    KIND_EXCHANGE,
    KIND_PROBE,
    KIND_SEND_INIT,
    KIND_RECEIVE_INIT,
    KIND_START,
    KIND_WAIT,
    KIND_POLL,
    KIND_BARRIER,
    KIND_COLLECTIVE,
    KIND_FREE,
    KIND_OTHER,
    KIND_FILE,
};

enum function_id {
#define CALL(name, ...) FUNCTION_##name,
#include "protocol/functions.def"
    MPI_FUNCTIONS
};

enum {
    MARK_NAMES = 64, /* marked regions count as functions, after MPI's */
    MARK_NAME_BYTES = 64,
    FUNCTIONS = MPI_FUNCTIONS + MARK_NAMES,
    HISTOGRAMS = 64,      /* for the first functions that a thread uses */
    SITE_HISTOGRAMS = 48, /* for the first sites that it keeps coming back to */
    FIRST_SITE_HISTOGRAM = HISTOGRAMS + 2,
    LOG_ENTRIES = 2048,
    POLL_STRIDE = 256, /* one poll in so many is timed */
    NO_FUNCTION = 0xffff,
};

/* 16 buckets per power of two, up to 2^44 ticks, which is over an hour. */
enum { BUCKET_BITS = 4, BUCKETS = (44 - BUCKET_BITS + 1) << BUCKET_BITS };
enum { BUCKET_NUMBER_BITS = 10 };
_Static_assert(BUCKETS <= 1 << BUCKET_NUMBER_BITS, "a bucket's number fits its bits");

static inline unsigned bucket_of(uint64_t ticks)
{
    unsigned shift = 63 - BUCKET_BITS - (unsigned)__builtin_clzll(ticks | 1U << BUCKET_BITS);
    unsigned bucket = (shift << BUCKET_BITS) + (unsigned)(ticks >> shift);
    return bucket < BUCKETS ? bucket : BUCKETS - 1;
}

/* The least value that falls into a bucket. */
static inline uint64_t bucket_floor(unsigned bucket)
{
    unsigned shift = bucket >> BUCKET_BITS ? (bucket >> BUCKET_BITS) - 1 : 0;
    return (uint64_t)(bucket - (shift << BUCKET_BITS)) << shift;
}

struct call_totals {
    uint64_t count;
    uint64_t ticks; /* of the calls that were timed */
    uint64_t longest;
    uint64_t elements;  /* the sum of their count arguments */
    uint32_t histogram; /* 0 until one is assigned; HISTOGRAMS + 1 if none was left */
};

enum entry_type {
    ENTRY_CALL,    /* a call that took unusually long */
    ENTRY_GAP,     /* the same for the time between two calls; it names the second */
    ENTRY_MARK,    /* the same for a marked region */
    ENTRY_AWAITED, /* a step that the preceding ENTRY_CALL needed other ranks for */
    ENTRY_ARRIVAL, /* the first step on a sequence after an outlier */
};

enum outlier_flag {
    OUTLIER_COUNTED = 1,     /* the kernel's counters were read */
    OUTLIER_INTERRUPTED = 2, /* the CPU took an interrupt or a fault */
    OUTLIER_UNDISTURBED = 4, /* it is known to have taken none */
    OUTLIER_FIRST = 8,       /* the site's first pass, which has nothing to be compared with */
    OUTLIER_MIGRATED = 16,
    OUTLIER_POLLED = 32,     /* a gap in which the thread polled, and so may have been waiting */
    OUTLIER_NESTED = 64,     /* a region whose time is also in another region or in MPI's gaps */
    OUTLIER_OVERDUE = 128,   /* long against its site; without this it only lost its CPU */
    OUTLIER_IN_KERNEL = 256, /* it was mostly system time */
};

struct outlier {
    uint64_t start;
    uint64_t ticks;
    uint64_t usual;
    uint64_t number; /* which call of the function it was, from 1 */
    uint64_t address;
    uint64_t signal_ticks;
    uint64_t own_ticks; /* spent in the probe */
    int64_t off_cpu_ns;
    uint32_t sleeps;
    uint32_t preemptions;
    uint32_t minor_faults;
    uint32_t major_faults;
    int32_t cpu;
    uint16_t function;
    uint16_t site;
    uint16_t flags;
};

/* A sequence is the collectives of one group of ranks, or the messages from one rank to
 * another. Both ends number its steps alike, so ranks can be matched without comparing clocks. */
struct step {
    uint64_t sequence; /* 0: none */
    uint64_t number;
    int32_t peer; /* rank in MPI_COMM_WORLD, or one of the two below */
    int32_t tag;  /* negative: any */
    uint8_t sending;
    uint8_t lockstep; /* a collective in which every rank waits for every other */
};

enum { PEER_NONE = -1, PEER_ANY = -2 };

struct entry {
    uint32_t type;
    union {
        struct outlier outlier;
        struct {
            struct step step;
            uint64_t ticks;
        } link;
    };
};

/* What a call, or the gap before it, usually takes. */
struct baseline {
    uint64_t usual;  /* a running median */
    uint64_t spread; /* the same for the distance from it */
    uint64_t limit;  /* the fast path looks no further at anything shorter */
    uint32_t usual_off_cpu_us;
    uint32_t usual_faults;
};

/* One place in the program, with one size of message. */
struct site {
    uint64_t address;
    uint64_t shape;          /* function, datatype and the order of magnitude of the count */
    uint32_t all_passes;     /* by the time of the next update; it wraps */
    uint8_t passes;          /* stops growing once the baselines have settled */
    uint8_t histogram;       /* its function's, until it gets one of its own; or 0 */
    uint8_t is_patterned[2]; /* this pass's call and gap, so the update must not learn from them */
    uint16_t function;
    uint8_t until_update;
    uint8_t named;
    uint32_t early_buckets; /* of the passes before it got its histogram, BUCKET_NUMBER_BITS each */
    struct baseline call;
    struct baseline gap;
};

enum { SITES = 2048, STEPS_AWAITED = 32, REQUEST_SLOTS = 1024, REQUEST_SEARCH = 16 };

struct request {
    uint64_t handle;
    struct step step;
    void *persistent; /* the sequence that MPI_Start continues */
};

/* The slot that holds a handle, or else the one that it should take. A persistent request has to
 * last, so others go past it. */
static inline unsigned request_slot(const struct request *requests, uint64_t handle)
{
    unsigned home = (unsigned)(handle * 0x9e3779b97f4a7c15U >> 40) % REQUEST_SLOTS;
    for (unsigned distance = 0; distance < REQUEST_SEARCH; distance++) {
        unsigned slot = (home + distance) % REQUEST_SLOTS;
        if (requests[slot].handle == handle || !requests[slot].persistent)
            return slot;
    }
    return home;
}

struct call_log {
    /* The call in progress. A wait has handles, to be looked up in `requests`, for its steps. */
    uint32_t function; /* or NO_FUNCTION */
    uint32_t step_count;
    uint32_t handle_count;
    uint64_t address;
    uint64_t entered;
    struct step steps[2];
    uint64_t handles[STEPS_AWAITED];

    _Atomic uint64_t produced;
    uint64_t dropped; /* outliers for which the log had no room */
    uint64_t dropped_ticks;
    uint64_t unjudged; /* calls and regions for which a table had no room */
    uint64_t own_ticks;

    /* Time off the CPU so far, between two readings with no sleep; and the number of sleeps. */
    int64_t preempted_ns;
    uint64_t sleeps;
    alignas(64) _Atomic uint64_t consumed;

    alignas(64) struct call_totals totals[FUNCTIONS];
    char mark_names[MARK_NAMES][MARK_NAME_BYTES];
    struct site sites[SITES];
    struct request requests[REQUEST_SLOTS];
    struct entry entries[LOG_ENTRIES];
    uint16_t histogram_sites[SITE_HISTOGRAMS]; /* 0 for one that is not in use */
    /* A function's calls are in its own and in those of its sites. Numbers 0 and HISTOGRAMS + 1 are
     * never read. */
    uint64_t histograms[FIRST_SITE_HISTOGRAM + SITE_HISTOGRAMS][BUCKETS];
};
