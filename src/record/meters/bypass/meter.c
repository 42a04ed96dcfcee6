/* File bytes that go around the probe: by mmap, AIO, io_uring or system calls of a program's own,
 * and all those of a process that the probe is not in. estimate.h says how they are worked out.
 *
 * When a process reaps a child, the kernel adds the child's counts to its own. So all else that is
 * known of the child is added too, the estimate is made for that whole tree, and the process is
 * booked what its children have not been. That takes in children that were never sampled, and
 * counts none twice. */
#include <stdlib.h>

#include "base/clock.h"
#include "record/metering/meter.h"
#include "record/meters/bypass/inspect.h"

#define SOURCE "/proc/PID/io"

/* The kernel does not say which file system its counts are for. */
#define MOUNT "not known"

/* A child of vfork() is without a probe until its program has loaded. */
#define LOADING_NS SECOND

/* The loader reads each object's header, and the probe a few files of /proc. */
enum { START_BYTES = 16384, BYTES_PER_LIBRARY = 1024 };

static const char *const result_names[IO_DIRECTIONS][IO_RESULTS] = {
    [IO_READ] = {"fs_bypass_read_bytes", "fs_bypass_reads", "fs_unsure_read_bytes"},
    [IO_WRITE] = {"fs_bypass_write_bytes", "fs_bypass_writes", "fs_unsure_write_bytes"}};

struct account {
    struct tracked_process *process; /* NULL in the one for strays */
    struct io_facts kernel;          /* for the tree, since the processes began */
    struct io_facts earlier;         /* of that, from before the recording */
    struct io_facts children;        /* all else that is known of those that it has reaped */
    /* `kernel` without its latest reading. That may already hold a child which was reaped just
     * after it was seen alive, so children are added to this. */
    struct io_facts before_reading;
    struct inspection inspection;

    struct io_results of_children; /* what they have been booked */
    struct io_results own;         /* the tree's less that, which can be negative */
    int64_t children_faults;       /* as last seen */
    int64_t unstored_bytes;        /* its part of job->unstored_bytes */

    bool is_unprobed, has_baseline, has_reaped, was_nonzero, is_closed;
    struct gauge *results[IO_DIRECTIONS][IO_RESULTS];
    VEC(struct gauge *) markers; /* gauges that say only that something is, or is not, counted */
    struct gauge *witness;       /* one of those */

    /* Children that have gone in this sample, before all of their counts were read. */
    VEC(struct account *) heirs;
};

struct bypass {
    const struct meter_setup *setup;
    struct map accounts; /* by the process's row id */
    /* Processes whose parent was never seen. Their counts arrive in some ancestor's. */
    struct account strays;
    bool has_foreign_children; /* see process_is_elsewhere() */
};

static void add_facts(struct io_facts *total, const struct io_facts *part, int sign)
{
    for (int direction = 0; direction < IO_DIRECTIONS; direction++)
        for (int fact = 0; fact < IO_FACTS; fact++)
            total->of[direction][fact] += sign * part->of[direction][fact];
}

static void raise_facts(struct io_facts *facts, const struct io_facts *least)
{
    for (int direction = 0; direction < IO_DIRECTIONS; direction++)
        for (int fact = 0; fact < IO_FACTS; fact++)
            facts->of[direction][fact] =
                MAX(facts->of[direction][fact], least->of[direction][fact]);
}

static void add_results(struct io_results *total, const struct io_results *part, double share)
{
    for (int direction = 0; direction < IO_DIRECTIONS; direction++)
        for (int result = 0; result < IO_RESULTS; result++)
            total->of[direction][result] += (int64_t)(share * (double)part->of[direction][result]);
}

static void add_probed(struct io_facts *facts, const struct probed_io *probed)
{
    static const struct {
        enum file_count bytes, calls, mapped;
    } counts_of[IO_DIRECTIONS] = {{FILE_READ_BYTES, FILE_READS, FILE_MAPPED_BYTES},
                                  {FILE_WRITE_BYTES, FILE_WRITES, FILE_MAPPED_WRITABLE_BYTES}};
    for (int direction = 0; direction < IO_DIRECTIONS; direction++) {
        for (int medium = 0; medium < MEDIA; medium++) {
            int64_t *fact = facts->of[direction];
            const int64_t *counts = probed->counts[medium];
            fact[PROBED_BYTES] += counts[counts_of[direction].bytes];
            fact[PROBED_CALLS] += counts[counts_of[direction].calls];
            if (medium == MEDIUM_NONE)
                continue;
            fact[PROBED_FILE_BYTES] += counts[counts_of[direction].bytes];
            fact[PROBED_FILE_CALLS] += counts[counts_of[direction].calls];
            if (medium == MEDIUM_MEMORY)
                continue;
            fact[PROBED_STORAGE_BYTES] += counts[counts_of[direction].bytes];
            fact[PROBED_LOOKUPS] += counts[FILE_OPENS] + counts[FILE_STATS];
            fact[PROBED_MAPPED_BYTES] += counts[counts_of[direction].mapped];
        }
    }
}

/* All that is known of a process and the children that it has reaped, but the kernel's counts. */
static struct io_facts gathered_facts(const struct account *account)
{
    const struct tracked_process *process = account->process;
    struct io_facts facts = account->children;
    add_facts(&facts, &account->inspection.found, 1);
    add_probed(&facts, &process->probed_io);
    facts.of[IO_READ][UNPROBED_PROCESSES] += account->is_unprobed;
    facts.of[IO_WRITE][UNPROBED_PROCESSES] += account->is_unprobed;
    if (!process->predates)
        facts.of[IO_READ][LOADER_BYTES] +=
            START_BYTES + BYTES_PER_LIBRARY * (int64_t)process->row.libraries.count;
    return facts;
}

static struct io_facts facts_of(const struct bypass *bypass, const struct account *account)
{
    struct io_facts facts = gathered_facts(account);
    add_facts(&facts, &account->kernel, 1);
    add_facts(&facts, &account->earlier, -1);
    if (account->has_reaped) {
        add_facts(&facts, &bypass->strays.children, 1);
        add_probed(&facts, &bypass->setup->job->unowned_io);
    }
    return facts;
}

static struct gauge *create_gauge(const struct bypass *bypass, const struct account *account,
                                  const char *name, int64_t flags)
{
    return gauge_create(bypass->setup->gauges,
                        &(struct gauge_spec){.name = name,
                                             .source = SOURCE,
                                             .scope = "mount",
                                             .part = MOUNT,
                                             .process = account->process->row.id,
                                             .flags = flags});
}

static struct gauge *add_marker(const struct bypass *bypass, struct account *account,
                                const char *name, int64_t flags)
{
    return *vec_add(&account->markers) = create_gauge(bypass, account, name, flags);
}

/* The metrics of reads and writes exist wherever the gauge fs_reads does. */
static void add_witness(const struct bypass *bypass, struct account *account)
{
    if (!account->witness)
        gauge_add(account->witness = add_marker(bypass, account, "fs_reads", 0), 0, 1);
}

static bool lacks_probe(const struct bypass *bypass, const struct tracked_process *process)
{
    const struct process_row *row = &process->row;
    if (same(row->watched, "probe"))
        return false;
    if (!bypass->setup->preloaded || !same(row->watched, "outside") || row->reaped_cpu_ns >= 0)
        return true;
    return row->executable && row->end_ns == UNKNOWN &&
           gauges_time(bypass->setup->gauges) - row->start_ns > LOADING_NS;
}

static void note_unprobed(const struct bypass *bypass, struct account *account)
{
    const struct tracked_process *process = account->process;
    if (!account->is_unprobed && lacks_probe(bypass, process)) {
        account->is_unprobed = true;
        gauge_miss(add_marker(bypass, account, "fs_ns", 0),
                   "only the probe can count it, and it is not in the process");
        account->witness = add_marker(bypass, account, "fs_reads", GAUGE_ESTIMATE);
    }
    if (account->is_unprobed && process->has_io)
        gauge_add(account->witness, 0, 1);
    else if (account->is_unprobed)
        gauge_miss(account->witness, "there is no probe, and /proc/PID/io cannot be read");
}

static void take_kernel_counts(struct account *account)
{
    const struct tracked_process *process = account->process;
    account->before_reading = account->kernel;
    for (int direction = 0; direction < IO_DIRECTIONS; direction++) {
        int64_t *fact = account->kernel.of[direction];
        fact[CALL_BYTES] = MAX(fact[CALL_BYTES], process->io.call_bytes[direction]);
        fact[CALLS] = MAX(fact[CALLS], process->io.calls[direction]);
        fact[STORAGE_BYTES] = MAX(fact[STORAGE_BYTES], process->io.storage_bytes[direction]);
        fact[STORAGE_AT_CALLS] = MAX(fact[STORAGE_AT_CALLS], process->storage_at_calls[direction]);
    }
    if (process->predates && process->has_io && !account->has_baseline) {
        account->has_baseline = true;
        account->earlier = account->before_reading = account->kernel;
        inspect_baseline(&account->inspection, (int)process->row.pid);
    }
}

/* What a ring moves within the page cache is counted nowhere. */
static void note_ring(const struct bypass *bypass, struct account *account)
{
    add_witness(bypass, account);
    gauge_add(add_marker(bypass, account, "fs_reads", GAUGE_LOWER_BOUND), 0, 1);
}

static void inspect(const struct bypass *bypass, struct account *account)
{
    const struct tracked_process *process = account->process;
    struct inspection *inspection = &account->inspection;
    bool has_just_reaped = process->children_faults != account->children_faults;
    account->children_faults = process->children_faults;
    account->has_reaped |= has_just_reaped || process_has_reaped(process);

    struct io_facts facts = facts_of(bypass, account);
    if (has_just_reaped || account->heirs.count)
        inspect_by_model(inspection,
                         account->heirs.count == 1 ? &account->heirs.at[0]->inspection : NULL,
                         &facts);
    else if (process->row.end_ns != UNKNOWN)
        inspect_by_model(inspection, inspection, &facts);
    else
        inspect_descriptors(inspection, (int)process->row.pid, &facts);

    if (process->row.end_ns == UNKNOWN &&
        inspect_mappings(inspection, (int)process->row.pid, process->values[PROCESS_CPU_NS],
                         account->is_unprobed))
        note_ring(bypass, account);
}

static double weight_of(const struct account *heir)
{
    double bytes = 1;
    for (int direction = 0; direction < IO_DIRECTIONS; direction++)
        bytes += (double)MAX(0, heir->own.of[direction][BYPASS_BYTES]) +
                 (double)MAX(0, heir->own.of[direction][UNSURE_BYTES]);
    return bytes;
}

/* What a child did after its last sample shows only in its parent's counts. */
static void share_among_heirs(struct account *account, const struct io_results *change)
{
    double total = 0;
    vec_each (heir, &account->heirs)
        total += weight_of(*heir);
    add_results(&account->own, change, 1);
    vec_each (heir, &account->heirs) {
        struct io_results part = {0};
        add_results(&part, change, weight_of(*heir) / total);
        /* An heir cannot give back more than it has been booked. */
        for (int direction = 0; direction < IO_DIRECTIONS; direction++) {
            for (int result = 0; result < IO_RESULTS; result++) {
                int64_t *own = &(*heir)->own.of[direction][result];
                *own = MAX(0, *own);
                part.of[direction][result] = MAX(part.of[direction][result], -*own);
            }
        }
        add_results(&(*heir)->own, &part, 1);
        add_results(&account->of_children, &part, 1);
        add_results(&account->own, &part, -1);
    }
    account->heirs.count = 0;
}

static void estimate(const struct bypass *bypass, struct account *account)
{
    note_unprobed(bypass, account);
    take_kernel_counts(account);
    inspect(bypass, account);
    if (account->has_reaped && bypass->has_foreign_children)
        return;
    struct io_facts facts = facts_of(bypass, account);
    struct io_results change = bypass_estimate(&facts);
    add_results(&change, &account->of_children, -1);
    if (account->has_reaped)
        add_results(&change, &bypass->strays.of_children, -1);
    add_results(&change, &account->own, -1);
    if (account->heirs.count)
        share_among_heirs(account, &change);
    else
        add_results(&account->own, &change, 1);
}

/* The kernel counts a long call as it goes and the probe when it returns, so a result can fall
 * again. One that does not last makes no gauge. */
static void book(const struct bypass *bypass, struct account *account)
{
    bool may_create =
        account->was_nonzero || account->is_unprobed || account->process->row.end_ns != UNKNOWN;
    account->was_nonzero = false;
    for (int direction = 0; direction < IO_DIRECTIONS; direction++) {
        for (int result = 0; result < IO_RESULTS; result++) {
            struct gauge **gauge = &account->results[direction][result];
            int64_t total = MAX(0, account->own.of[direction][result]);
            account->was_nonzero |= total > 0;
            if (!*gauge && total && may_create) {
                add_witness(bypass, account);
                *gauge = create_gauge(bypass, account, result_names[direction][result], 0);
            }
            if (*gauge)
                gauge_set_total(*gauge, total);
        }
    }
    int64_t unstored = MAX(0, account->inspection.found.of[IO_WRITE][SHOWN_FILE_BYTES] -
                                  account->kernel.of[IO_WRITE][STORAGE_BYTES]);
    bypass->setup->job->unstored_bytes += unstored - account->unstored_bytes;
    account->unstored_bytes = unstored;
}

static bool may_have_counts_left(const struct account *account)
{
    const struct io_results *own = &account->own;
    return account->process->row.peak_bytes == UNKNOWN || own->of[IO_READ][UNSURE_BYTES] > 0 ||
           own->of[IO_WRITE][UNSURE_BYTES] > 0;
}

/* Add a process that has gone to the one that has reaped it. */
static void close_account(struct bypass *bypass, struct account *account)
{
    const struct process_row *row = &account->process->row;
    struct account *reaper = map_get(&bypass->accounts, row->reaper);
    account->is_closed = true;
    if (reaper && !reaper->is_closed) {
        reaper->has_reaped = true;
        add_facts(&reaper->before_reading, &account->kernel, 1);
        raise_facts(&reaper->kernel, &reaper->before_reading);
        add_facts(&reaper->earlier, &account->earlier, 1);
    } else if (row->reaped_cpu_ns < 0 && !row->is_root && bypass->setup->preloaded) {
        reaper = &bypass->strays;
    } else {
        return;
    }
    struct io_facts facts = gathered_facts(account);
    add_facts(&reaper->children, &facts, 1);
    inspection_add_child(&reaper->inspection, &account->inspection, &facts);
    add_results(&reaper->of_children, &account->of_children, 1);
    /* A brief child's calls may show only in a later ancestor's counts. Until then the results are
     * too low, and what falls below zero has been booked to nobody. */
    for (int direction = 0; direction < IO_DIRECTIONS; direction++)
        for (int result = 0; result < IO_RESULTS; result++)
            reaper->of_children.of[direction][result] += MAX(0, account->own.of[direction][result]);
    if (reaper->process && account->process->has_io && may_have_counts_left(account))
        *vec_add(&reaper->heirs) = account;
}

static struct account *account_of(struct bypass *bypass, struct tracked_process *process)
{
    struct account *account = map_get(&bypass->accounts, process->row.id);
    if (!account) {
        map_put(&bypass->accounts, process->row.id, account = xcalloc(1, sizeof(*account)));
        account->process = process;
    }
    return account;
}

static int children_first(const void *a, const void *b)
{
    return ORDER((*(struct account *const *)b)->process->row.id,
                 (*(struct account *const *)a)->process->row.id);
}

static void sample(void *state)
{
    struct bypass *bypass = state;
    VEC(struct account *) gone = {0};
    map_each (slot, &bypass->setup->job->processes) {
        struct tracked_process *process = slot->value;
        bypass->has_foreign_children |= process->elsewhere;
        struct account *account = process->elsewhere ? NULL : account_of(bypass, process);
        /* A process that has gone may be kept for several samples, while it awaits messages. */
        if (account && !account->is_closed && process->gone && !process->holds_recorder)
            *vec_add(&gone) = account;
    }
    vec_sort(&gone, children_first);
    vec_each (account, &gone) {
        estimate(bypass, *account);
        close_account(bypass, *account);
    }
    free(gone.at);
    map_each (slot, &bypass->accounts)
        if (!((struct account *)slot->value)->is_closed)
            estimate(bypass, slot->value);
    map_each (slot, &bypass->accounts)
        book(bypass, slot->value);
}

/* A process may wait for the recorder as it ends, or take long over it. */
static void read_message(void *state, const struct message *message)
{
    const struct bypass *bypass = state;
    struct tracked_process *process = map_get(&bypass->setup->job->processes, message->head.pid);
    uint32_t type = message->head.type;
    if (process && process->has_io &&
        (type == MESSAGE_MOMENT || type == MESSAGE_LAST_LOOK || type == MESSAGE_EXIT))
        process_read_io(process);
}

static void free_account(struct account *account)
{
    inspection_clear(&account->inspection);
    free(account->markers.at);
    free(account->heirs.at);
    free(account);
}

static void process_ends(void *state, struct tracked_process *process)
{
    struct bypass *bypass = state;
    struct account *account = account_of(bypass, process);
    /* The word of its end has come since the last sample. */
    if (!account->is_closed && process->row.end_ns != UNKNOWN && !process->elsewhere) {
        estimate(bypass, account);
        book(bypass, account);
        close_account(bypass, account);
    }
    struct account *reaper = map_get(&bypass->accounts, process->row.reaper);
    if (reaper)
        reaper->heirs.count = 0;
    for (int direction = 0; direction < IO_DIRECTIONS; direction++)
        for (int result = 0; result < IO_RESULTS; result++)
            gauge_end(account->results[direction][result]);
    vec_each (marker, &account->markers)
        gauge_end(*marker);
    map_remove(&bypass->accounts, process->row.id);
    free_account(account);
}

static void *create(const struct meter_setup *setup)
{
    struct bypass *bypass = xcalloc(1, sizeof(*bypass));
    bypass->setup = setup;
    return bypass;
}

static void destroy(void *state)
{
    struct bypass *bypass = state;
    map_each (slot, &bypass->accounts)
        free_account(slot->value);
    map_clear(&bypass->accounts);
    free(bypass);
}

static bool attempt(struct pool *pool, const struct sysroot *root, struct error *detail)
{
    (void)root;
    bool works = io_counts_parse(pool_take(pool, sysroot_read(&live_system, "/proc/self/io")),
                                 &(struct io_counts){0});
    error_set(detail, works ? "estimated from /proc/PID/io" : "/proc/PID/io is absent");
    return works;
}

const struct meter meter_bypass = {
    .create = create,
    .sample = sample,
    .destroy = destroy,
    .read_message = read_message,
    .process_ends = process_ends,
    .abilities =
        (const struct ability[]){
            {"Reads and writes without the probe", attempt,
             "It needs a kernel that was built with CONFIG_TASK_IO_ACCOUNTING=y."},
            {0},
        },
};
