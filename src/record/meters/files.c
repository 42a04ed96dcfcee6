/* The job's file operations, as the probe has counted them in the channel. Its processes can write
 * anything there, so a slot is only ever read as numbers. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "protocol/channel.h"
#include "record/calls/timebase.h"
#include "record/metering/meter.h"
#include "record/metering/mount_names.h"

#define SOURCE "the probe"

/* The gauges fs_reads and fs_ns exist wherever the probe has counted; the others are made when
 * there is something to put in them, which keeps a job of many short programs small. */
enum { ALL_NS = FILE_COUNTS, GAUGES };
static const char *const names[GAUGES] = {
    [FILE_READS] = "fs_reads",
    [FILE_READ_BYTES] = "fs_read_bytes",
    [FILE_READ_TICKS] = "fs_read_ns",
    [FILE_WRITES] = "fs_writes",
    [FILE_WRITE_BYTES] = "fs_write_bytes",
    [FILE_WRITE_TICKS] = "fs_write_ns",
    [FILE_OPENS] = "fs_opens",
    [FILE_CLOSES] = "fs_closes",
    [FILE_STATS] = "fs_stats",
    [FILE_STATFS] = "fs_statfs",
    [FILE_FAILURES] = "fs_failures",
    [FILE_METADATA_TICKS] = "fs_metadata_ns",
    [FILE_MAPPED_BYTES] = "fs_mapped_bytes",
    [FILE_MAPPED_WRITABLE_BYTES] = "fs_mapped_writable_bytes",
    [ALL_NS] = "fs_ns",
};

struct account {
    const char *mount; /* NULL in the one that only says that counting is on */
    struct gauge *gauges[GAUGES];
};

/* A process, or for an id of 0 those that are not told apart. */
struct owner {
    int64_t id;
    VEC(struct account) accounts;
    VEC(unsigned) slots;
};

struct files {
    const struct meter_setup *setup;
    struct pool *pool;
    struct mount_names *names;
    struct timebase timebase;
    struct map owners; /* by process id */
    struct owner common;
    struct gauge *vain_closes;
    uint64_t vain_closes_seen;
    bool is_incomplete;
    struct slot_copy {
        struct owner *owner; /* NULL until it has been looked at */
        uint64_t counts[FILE_COUNTS];
    } * copies;
};

static struct gauge *gauge_of(const struct files *files, const struct owner *owner,
                              struct account *account, int which)
{
    if (!account->gauges[which])
        account->gauges[which] = gauge_create(
            files->setup->gauges, &(struct gauge_spec){.name = names[which],
                                                       .source = SOURCE,
                                                       .scope = account->mount ? "mount" : NULL,
                                                       .part = account->mount,
                                                       .process = owner->id,
                                                       .flags = owner->id ? 0 : GAUGE_OF_JOB});
    return account->gauges[which];
}

static struct account *account_of(const struct files *files, struct owner *owner, const char *mount)
{
    vec_each (account, &owner->accounts)
        if (same(account->mount, mount) || account->mount == mount)
            return account;
    struct account *account = vec_add(&owner->accounts);
    account->mount = mount;
    gauge_add(gauge_of(files, owner, account, FILE_READS), 0, 1);
    gauge_add(gauge_of(files, owner, account, ALL_NS), 0, 1);
    return account;
}

static struct owner *owner_of(struct files *files, const struct tracked_process *process)
{
    struct owner *owner = map_get(&files->owners, process->row.id);
    if (!owner) {
        owner = xcalloc(1, sizeof(*owner));
        /* One that was over before it was looked at counts only for the job. */
        bool is_minor = process->row.id > ITEMISED_TASKS && process->row.end_ns != UNKNOWN &&
                        process->row.world_rank < 0 && process->row.is_root <= 0;
        owner->id = is_minor ? 0 : process->row.id;
        map_put(&files->owners, process->row.id, owner);
    }
    return owner;
}

/* What a rank maps of tmpfs is how it talks to other ranks, and no reason to doubt its file bytes.
 */
static bool is_mpi_segment(const struct tracked_process *process, enum medium medium, int which)
{
    return (which == FILE_MAPPED_BYTES || which == FILE_MAPPED_WRITABLE_BYTES) &&
           medium == MEDIUM_MEMORY && process && process->row.rank >= 0;
}

static void read_slot(struct files *files, unsigned index)
{
    struct file_slot *slot = &files->setup->channel->files.slots[index];
    struct slot_copy *copy = &files->copies[index];
    struct owner *owner = copy->owner->id ? copy->owner : &files->common;
    struct account *account = NULL;
    struct job *job = files->setup->job;
    struct tracked_process *process = map_get(&job->processes, slot->owner);
    for (int which = 0; which < FILE_COUNTS; which++) {
        uint64_t count = slot->counts[which];
        if (count <= copy->counts[which])
            continue;
        uint64_t before = copy->counts[which];
        copy->counts[which] = count;
        const char *mount = mount_names_find(files->names, slot->device, slot->mount, slot->owner);
        enum medium medium = !mount                                              ? MEDIUM_NONE
                             : mount_names_in_memory(files->names, slot->device) ? MEDIUM_MEMORY
                                                                                 : MEDIUM_STORAGE;
        int64_t rise = (int64_t)MIN(count - before, (uint64_t)INT64_MAX);
        (process ? &process->probed_io : &job->unowned_io)->counts[medium][which] += rise;
        if (medium == MEDIUM_MEMORY && which == FILE_WRITE_BYTES)
            job->unstored_bytes += rise;
        if (!mount || is_mpi_segment(process, medium, which))
            continue;
        account = account ? account : account_of(files, owner, mount);
        if (ends_with(names[which], "_ns")) {
            rise = timebase_duration_ns(&files->timebase, (uint64_t)rise);
            gauge_add(account->gauges[ALL_NS], rise, 1);
        }
        gauge_add(gauge_of(files, owner, account, which), rise, 1);
    }
}

static void free_slot(struct files *files, unsigned index)
{
    struct file_table *table = &files->setup->channel->files;
    struct file_slot *slot = &table->slots[index];
    slot->owner = 0;
    slot->mount = 0;
    for (int which = 0; which < FILE_COUNTS; which++)
        slot->counts[which] = 0;
    files->copies[index] = (struct slot_copy){0};
    table->taken[index / 64] &= ~(UINT64_C(1) << index % 64);
}

static bool has_gone(int pid)
{
    return pid <= 0 || (kill(pid, 0) < 0 && errno == ESRCH);
}

/* A slot's process may be unknown because its first message is yet to be read, or was lost. */
static void look_at_slot(struct files *files, unsigned index)
{
    struct slot_copy *copy = &files->copies[index];
    int pid = files->setup->channel->files.slots[index].owner;
    if (copy->owner || !pid)
        return;
    const struct tracked_process *process = map_get(&files->setup->job->processes, pid);
    if (index < FILE_COMMON_SLOTS) {
        copy->owner = &files->common;
    } else if (process) {
        copy->owner = owner_of(files, process);
        *vec_add(&copy->owner->slots) = index;
    } else if (has_gone(pid) && files->setup->channel->tail == files->setup->channel->head) {
        copy->owner = &files->common;
        read_slot(files, index);
        free_slot(files, index);
    }
}

static void each_slot(struct files *files, void (*visit)(struct files *, unsigned))
{
    for (unsigned word = 0; word < FILE_SLOTS / 64; word++) {
        uint64_t taken =
            word < FILE_COMMON_SLOTS / 64 ? UINT64_MAX : files->setup->channel->files.taken[word];
        for (; taken; taken &= taken - 1)
            visit(files, word * 64 + (unsigned)__builtin_ctzll(taken));
    }
}

static void sample_slot(struct files *files, unsigned index)
{
    look_at_slot(files, index);
    if (files->copies[index].owner)
        read_slot(files, index);
}

/* It differs tenfold between machines, with their guards against speculative execution. */
static int64_t measure_vain_close_ns(void)
{
    enum { ROUNDS = 8, CALLS = 16 };
    int64_t shortest_ns = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start_ns = monotonic_ns();
        for (int call = 0; call < CALLS; call++)
            close(-1);
        int64_t elapsed_ns = monotonic_ns() - start_ns;
        shortest_ns = MIN(shortest_ns, elapsed_ns);
    }
    return shortest_ns / CALLS;
}

static void read_vain_closes(struct files *files)
{
    uint64_t count = files->setup->channel->files.vain_closes & INT64_MAX;
    if (count <= files->vain_closes_seen)
        return;
    if (!files->vain_closes) {
        store_fact_int(files->setup->job->store, "vain_close_ns", measure_vain_close_ns());
        files->vain_closes = gauge_create(
            files->setup->gauges,
            &(struct gauge_spec){.name = "vain_closes", .source = SOURCE, .flags = GAUGE_OF_JOB});
    }
    gauge_add(files->vain_closes, (int64_t)(count - files->vain_closes_seen), 1);
    files->vain_closes_seen = count;
}

static void sample(void *state)
{
    struct files *files = state;
    timebase_update(&files->timebase);
    each_slot(files, sample_slot);
    read_vain_closes(files);
    if (files->is_incomplete || !(files->setup->channel->file_flags & FILES_INCOMPLETE))
        return;
    files->is_incomplete = true;
    for (int which = 0; which < GAUGES; which++)
        gauge_add(gauge_create(files->setup->gauges,
                               &(struct gauge_spec){.name = names[which],
                                                    .source = SOURCE,
                                                    .flags = GAUGE_OF_JOB | GAUGE_LOWER_BOUND}),
                  0, 1);
}

/* From a probe's first word on, no count means none: for the job, a rank, and the command. */
static void read_message(void *state, const struct message *message)
{
    struct files *files = state;
    const struct tracked_process *process =
        map_get(&files->setup->job->processes, message->head.pid);
    if (message->head.type != MESSAGE_EXEC || !process)
        return;
    account_of(files, &files->common, NULL);
    if (process->row.is_root > 0 || (process->row.rank >= 0 && process->row.id <= ITEMISED_TASKS))
        account_of(files, owner_of(files, process), NULL);
}

static void free_owner(struct owner *owner)
{
    free(owner->accounts.at);
    free(owner->slots.at);
    free(owner);
}

static void process_ends(void *state, struct tracked_process *process)
{
    struct files *files = state;
    struct owner *owner = map_get(&files->owners, process->row.id);
    if (!owner)
        return;
    vec_each (index, &owner->slots) {
        read_slot(files, *index);
        free_slot(files, *index);
    }
    vec_each (account, &owner->accounts)
        for (int which = 0; which < GAUGES; which++)
            gauge_end(account->gauges[which]);
    map_remove(&files->owners, process->row.id);
    free_owner(owner);
}

static void *create(const struct meter_setup *setup)
{
    gauges_absent(setup->gauges, "fs_ns", "only the probe can count it, and it was in no process");
    gauges_absent(setup->gauges, "fs_reads",
                  "the probe was in no process, and none was seen in /proc before it ended");
    struct pool *pool = pool_create();
    struct files *files = pool_array(pool, 1, sizeof(*files));
    *files = (struct files){.setup = setup,
                            .pool = pool,
                            .names = mount_names_create(pool, setup->job->store),
                            .copies = pool_array(pool, FILE_SLOTS, sizeof(*files->copies))};
    timebase_init(&files->timebase);
    return files;
}

static void destroy(void *state)
{
    struct files *files = state;
    map_each (slot, &files->owners)
        free_owner(slot->value);
    map_clear(&files->owners);
    free(files->common.accounts.at);
    pool_destroy(files->pool);
}

const struct meter meter_files = {
    .create = create,
    .sample = sample,
    .destroy = destroy,
    .read_message = read_message,
    .process_ends = process_ends,
};
