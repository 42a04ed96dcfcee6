#include "record/meters/bypass/estimate.h"

#include "base/alloc.h"

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)

/* Less than this is libc's own business, unless a process is known to be without the probe. */
#define LEAST_BYTES (64 * KIB)

/* Less than this, such as a runtime's scratch file, makes the probe's exact count a lower bound,
 * but is not added to it. */
#define LEAST_COUNTED_BYTES MIB

/* How far the count of storage can exceed the bytes of the calls that caused it. */
static const struct excess {
    int64_t in_any_case;
    int64_t usual_per_call, worst_per_call;
    int64_t per_lookup;
} excesses[IO_DIRECTIONS] = {
    /* Programs and libraries are paged in, and the kernel reads ahead. */
    [IO_READ] = {16 * MIB, 2 * MIB, 2 * MIB, 16 * KIB},
    /* Directories and inodes get dirty. A write dirties a page at each end, or a large folio. */
    [IO_WRITE] = {MIB, 8 * KIB, 2 * MIB, 16 * KIB},
};

static int64_t surplus(int64_t whole, int64_t part)
{
    return MAX(0, whole - part);
}

int64_t bypass_unexplained_bytes(const struct io_facts *facts, enum io_direction direction)
{
    const int64_t *fact = facts->of[direction];
    int64_t bytes = surplus(fact[CALL_BYTES], fact[PROBED_BYTES] + fact[LOADER_BYTES]);
    return bytes >= LEAST_BYTES || fact[UNPROBED_PROCESSES] ? bytes : 0;
}

/* Less the half-empty page at the end of each file that the probe saw. */
static int64_t unexplained_storage_bytes(const int64_t *fact, enum io_fact storage)
{
    int64_t files = MIN(fact[PROBED_LOOKUPS], fact[PROBED_FILE_CALLS]);
    return surplus(fact[storage], fact[PROBED_STORAGE_BYTES] + files * 4 * KIB);
}

/* Of the unexplained calls, the bytes that storage or an open file bears out. */
static int64_t proven_call_bytes(const struct io_facts *facts, enum io_direction direction)
{
    const int64_t *fact = facts->of[direction];
    return MIN(bypass_unexplained_bytes(facts, direction),
               MAX(unexplained_storage_bytes(fact, STORAGE_AT_CALLS), fact[SHOWN_FILE_BYTES]));
}

/* Nothing bears out a read from the page cache. But what is read from one of the job's own pipes
 * has been written to it, so the rest is taken to be from files. */
static int64_t likely_read_bytes(const struct io_facts *facts, int64_t written_bytes)
{
    const int64_t *reads = facts->of[IO_READ];
    const int64_t *writes = facts->of[IO_WRITE];
    /* The probe may have counted writes that came after the calls were last read. */
    int64_t call_bytes =
        writes[CALL_BYTES] + surplus(writes[STORAGE_BYTES], writes[STORAGE_AT_CALLS]);
    int64_t piped = surplus(call_bytes, writes[PROBED_FILE_BYTES] + written_bytes);
    piped = surplus(piped, reads[PROBED_BYTES] - reads[PROBED_FILE_BYTES]);
    int64_t bytes =
        surplus(bypass_unexplained_bytes(facts, IO_READ), MAX(piped, reads[SUSPECT_BYTES]));
    return bytes >= MAX(LEAST_BYTES, piped / 4) ? bytes : 0;
}

static void add_calls(const struct io_facts *facts, enum io_direction direction, int64_t bytes,
                      int64_t *result)
{
    const int64_t *fact = facts->of[direction];
    int64_t unexplained = bypass_unexplained_bytes(facts, direction);
    if (bytes < LEAST_COUNTED_BYTES && !fact[UNPROBED_PROCESSES])
        bytes = 0;
    double share = unexplained ? (double)bytes / (double)unexplained : 0;
    result[BYPASS_BYTES] = bytes;
    result[BYPASS_CALLS] = (int64_t)((double)surplus(fact[CALLS], fact[PROBED_CALLS]) * share);
    result[UNSURE_BYTES] = unexplained - bytes;
}

/* What storage got beyond all calls is from mmap, AIO or io_uring, or else from rounding. */
static void add_storage(const int64_t *fact, const struct excess *excess, int64_t *result)
{
    int64_t rest = surplus(unexplained_storage_bytes(fact, STORAGE_BYTES), result[BYPASS_BYTES]);
    int64_t mapped = MIN(rest, fact[PROBED_MAPPED_BYTES] + fact[SHOWN_MAPPED_BYTES]);
    mapped = mapped >= LEAST_BYTES ? mapped : 0;
    rest -= mapped;
    result[BYPASS_BYTES] += mapped;
    result[UNSURE_BYTES] += surplus(fact[SHOWN_MAPPED_BYTES], mapped);

    int64_t calls = fact[PROBED_FILE_CALLS] + result[BYPASS_CALLS];
    int64_t fixed = (fact[RINGS] ? LEAST_BYTES : excess->in_any_case) +
                    fact[PROBED_LOOKUPS] * excess->per_lookup;
    /* A write that faults on its buffer dirties some pages twice. */
    int64_t usual = fixed + calls * excess->usual_per_call +
                    (result[BYPASS_BYTES] + fact[PROBED_STORAGE_BYTES]) / 2;
    /* Ranks that write parts of the same folios double their counts. */
    if (rest <= usual + (fact[RINGS] ? 0 : fact[PROBED_STORAGE_BYTES]))
        return;
    bool is_certain = fact[RINGS] || rest > usual + calls * excess->worst_per_call;
    result[is_certain ? BYPASS_BYTES : UNSURE_BYTES] += rest;
}

struct io_results bypass_estimate(const struct io_facts *facts)
{
    struct io_results results = {0};
    int64_t written = proven_call_bytes(facts, IO_WRITE);
    int64_t read = MAX(proven_call_bytes(facts, IO_READ), likely_read_bytes(facts, written));
    add_calls(facts, IO_READ, read, results.of[IO_READ]);
    add_calls(facts, IO_WRITE, written, results.of[IO_WRITE]);
    for (int direction = 0; direction < IO_DIRECTIONS; direction++)
        add_storage(facts->of[direction], &excesses[direction], results.of[direction]);
    return results;
}
