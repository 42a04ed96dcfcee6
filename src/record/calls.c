#include "record/calls.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "protocol/channel.h"
#include "record/corroborate.h"
#include "record/keeper.h"
#include "record/sites.h"
#include "store/lists.h"

/* Histograms are large, so they are written less often than the rest. */
#define TOTALS_NS (2500 * MILLISECOND)

/* Naming call sites would be a spike of its own, so most of it waits for the job's end. */
#define NAMING_INTERVAL_NS (10 * SECOND)
#define NAMING_NS (10 * MILLISECOND)
#define LAST_NAMING_NS (400 * MILLISECOND)

static const struct {
    const char *name;
    enum call_kind kind;
} mpi_functions[MPI_FUNCTIONS] = {
#define CALL(name, lower, arguments, kind, ...) {"MPI_" #name, KIND_##kind},
#include "protocol/functions.def"
};

static const char *const kind_names[] = {
    [KIND_INIT] = "start-or-end",
    [KIND_FINALIZE] = "start-or-end",
    [KIND_SEND] = "message",
    [KIND_RECEIVE] = "message",
    [KIND_EXCHANGE] = "message",
    [KIND_PROBE] = "message",
    [KIND_SEND_INIT] = "message",
    [KIND_RECEIVE_INIT] = "message",
    [KIND_START] = "message",
    [KIND_WAIT] = "wait",
    [KIND_POLL] = "poll",
    [KIND_BARRIER] = "collective",
    [KIND_COLLECTIVE] = "collective",
    [KIND_FREE] = "collective",
    [KIND_OTHER] = "other",
    [KIND_FILE] = "file",
};

struct tracked_log {
    struct call_log *log;
    uint64_t serial, consumed;
    struct tracked_process *process;
    int64_t thread; /* the first that used it */
    struct suspect suspect;
    struct keeper *keeper;
    struct {
        int64_t id;
        uint64_t count;
    } stored[FUNCTIONS];
};

struct calls {
    struct job *job;
    struct ticket ticket;
    struct timebase timebase;
    struct corroborator *corroborator;
    struct sites *sites;
    struct archive archive;
    VEC(struct tracked_log *) logs;
    int64_t call_rows, totals_stored_ns, sites_named_ns;
};

static const char *function_name(const struct call_log *log, unsigned function,
                                 char name[MARK_NAME_BYTES])
{
    if (function < MPI_FUNCTIONS)
        return mpi_functions[function].name;
    memcpy(name, log->mark_names[function - MPI_FUNCTIONS], MARK_NAME_BYTES);
    name[MARK_NAME_BYTES - 1] = '\0';
    return name;
}

static const char *function_kind(unsigned function)
{
    return function < MPI_FUNCTIONS ? kind_names[mpi_functions[function].kind] : "region";
}

static void take_outlier(struct calls *calls, struct tracked_log *tracked,
                         const struct entry *entry)
{
    static const char *const places[] = {
        [ENTRY_CALL] = "call", [ENTRY_GAP] = "gap", [ENTRY_MARK] = "region"};
    const struct outlier *outlier = &entry->outlier;
    char name[MARK_NAME_BYTES];
    char task[TASK_NAME_BYTES];
    struct outlier_row row = {
        .thread = tracked->thread,
        .place = (char *)places[entry->type],
        .name = (char *)function_name(tracked->log, outlier->function % FUNCTIONS, name),
        .number = (int64_t)(outlier->number & INT64_MAX),
        .start_ns = job_time(calls->job, timebase_monotonic_ns(&calls->timebase, outlier->start)),
        .cpu = outlier->cpu,
        .evidence = corroborate(calls->corroborator, &tracked->suspect, entry, task),
    };
    row.evidence.walk_ns = process_walked_ns(tracked->process, calls->job->start_ns + row.start_ns,
                                             row.evidence.duration_ns);
    row.task = *task ? task : NULL;
    keeper_offer(tracked->keeper, &row, outlier);
}

static void drain_log(struct calls *calls, struct tracked_log *tracked, uint64_t produced)
{
    struct call_log *log = tracked->log;
    const struct tracked_cgroup *group = tracked->process->cgroup;
    suspect_refresh(&tracked->suspect, group ? &group->cgroup : NULL,
                    group ? group->first_throttled_ns : 0);
    if (produced - tracked->consumed > LOG_ENTRIES)
        tracked->consumed = produced;
    for (; tracked->consumed != produced; tracked->consumed++) {
        struct entry entry = log->entries[tracked->consumed % LOG_ENTRIES];
        if (entry.type <= ENTRY_MARK)
            take_outlier(calls, tracked, &entry);
        else
            keeper_add_step(
                tracked->keeper, entry.type == ENTRY_AWAITED, &entry.link.step,
                job_time(calls->job, timebase_monotonic_ns(&calls->timebase, entry.link.ticks)));
    }
    log->consumed = tracked->consumed;
}

void calls_drain(struct calls *calls)
{
    if (!calls->logs.count)
        return;
    /* The evidence is read after this, so it covers everything up to here. */
    uint64_t *produced = xcalloc(calls->logs.count, sizeof(*produced));
    for (size_t i = 0; i < calls->logs.count; i++)
        produced[i] = calls->logs.at[i]->log->produced;
    timebase_update(&calls->timebase);
    corroborator_refresh(calls->corroborator);
    for (size_t i = 0; i < calls->logs.count; i++)
        drain_log(calls, calls->logs.at[i], produced[i]);
    free(produced);
}

static uint64_t timed_count(const struct call_totals *totals, unsigned function)
{
    bool sampled = function < MPI_FUNCTIONS && mpi_functions[function].kind == KIND_POLL;
    return sampled ? (totals->count + POLL_STRIDE - 1) / POLL_STRIDE : totals->count;
}

static int64_t total_ns(const struct calls *calls, const struct call_totals *totals,
                        unsigned function)
{
    double ticks = (double)totals->ticks * (double)totals->count /
                   (double)MAX(1, timed_count(totals, function));
    return timebase_duration_ns(&calls->timebase, (uint64_t)MIN(ticks, 1e18));
}

static char *format_histogram(const uint64_t *buckets)
{
    struct text list = {0};
    for (unsigned bucket = 0; bucket < BUCKETS; bucket++)
        if (buckets[bucket])
            list_add_row(&list, (int64_t)bucket_floor(bucket),
                         (int64_t[]){(int64_t)bucket_floor(bucket + 1), (int64_t)buckets[bucket]},
                         2);
    return list_take(&list);
}

static void store_totals(struct calls *calls, struct tracked_log *tracked)
{
    for (unsigned function = 0; function < FUNCTIONS; function++) {
        struct call_totals totals = tracked->log->totals[function];
        if (totals.count == tracked->stored[function].count)
            continue;
        tracked->stored[function].count = totals.count;
        if (!tracked->stored[function].id)
            tracked->stored[function].id = ++calls->call_rows;
        char name[MARK_NAME_BYTES];
        struct call_row row = {
            .id = tracked->stored[function].id,
            .thread = tracked->thread,
            .name = (char *)function_name(tracked->log, function, name),
            .kind = (char *)function_kind(function),
            .count = (int64_t)totals.count,
            .timed = (int64_t)timed_count(&totals, function),
            .total_ns = total_ns(calls, &totals, function),
            .max_ns = timebase_duration_ns(&calls->timebase, totals.longest),
            .histogram = totals.histogram - 1 < HISTOGRAMS
                             ? format_histogram(tracked->log->histograms[totals.histogram])
                             : NULL,
        };
        store_put(calls->job->store, TABLE_CALLS, &row);
        free(row.histogram);
    }
}

/* The step that says most about what the call in progress waits for. */
static struct step awaited_step(const struct call_log *log)
{
    struct step step = {.peer = PEER_NONE};
    if (log->step_count)
        return log->steps[0];
    for (unsigned i = 0; i < MIN(log->handle_count, STEPS_AWAITED); i++) {
        const struct request *request =
            &log->requests[request_slot(log->requests, log->handles[i])];
        if (request->handle == log->handles[i] && request->step.peer != PEER_NONE &&
            (step.peer == PEER_NONE || step.sending))
            step = request->step;
    }
    return step;
}

static void store_caller(struct calls *calls, struct tracked_log *tracked)
{
    const struct call_log *log = tracked->log;
    const struct process_row *process = &tracked->process->row;
    struct caller_row row;
    row_init(TABLE_CALLERS, &row);
    row.thread = tracked->thread;
    row.probe_ns = timebase_duration_ns(&calls->timebase, log->own_ticks);
    row.dropped = (int64_t)log->dropped;
    row.dropped_ns = timebase_duration_ns(&calls->timebase, log->dropped_ticks);
    row.unjudged = (int64_t)log->unjudged;
    row.tier = (char *)suspect_tier(calls->corroborator, &tracked->suspect);
    row.seen_ns =
        process->end_ns != UNKNOWN ? process->end_ns : job_time(calls->job, monotonic_ns());
    unsigned function = log->function;
    if (function < MPI_FUNCTIONS) {
        struct step step = awaited_step(log);
        row.call = (char *)mpi_functions[function].name;
        row.kind = (char *)function_kind(function);
        row.since_ns =
            MIN(row.seen_ns,
                job_time(calls->job, timebase_monotonic_ns(&calls->timebase, log->entered)));
        if (step.peer != PEER_NONE) {
            row.peer = step.peer < 0 ? ANY_PEER : step.peer;
            row.tag = MAX(UNKNOWN, step.tag);
            row.sending = step.sending != 0;
        }
        if (row.seen_ns - row.since_ns > SECOND)
            row.site = sites_id(calls->sites, process->id, log->address);
    }
    store_put(calls->job->store, TABLE_CALLERS, &row);
}

static void store_log(struct calls *calls, struct tracked_log *tracked, bool with_totals,
                      int64_t settled_ns)
{
    keeper_store(tracked->keeper, settled_ns, tracked->log, &calls->timebase, with_totals);
    store_caller(calls, tracked);
    if (with_totals)
        store_totals(calls, tracked);
}

static void sample_log(struct calls *calls, const struct tracked_log *tracked)
{
    int64_t values[MPI_VALUES] = {0};
    for (unsigned function = 0; function < MPI_FUNCTIONS; function++) {
        struct call_totals totals = tracked->log->totals[function];
        if (totals.count) {
            values[MPI_CALLS] += (int64_t)(totals.count & UINT64_MAX >> 12);
            values[MPI_NS] += total_ns(calls, &totals, function);
        }
    }
    if (values[MPI_CALLS])
        store_reading(calls->job->store, "mpi", tracked->thread, values, MPI_VALUES);
}

void calls_sample(struct calls *calls)
{
    vec_each (tracked, &calls->logs)
        sample_log(calls, *tracked);
}

void calls_store(struct calls *calls, bool last)
{
    int64_t now = job_time(calls->job, monotonic_ns());
    bool with_totals = last || now < TOTALS_NS || now - calls->totals_stored_ns >= TOTALS_NS;
    if (with_totals)
        calls->totals_stored_ns = now;
    vec_each (tracked, &calls->logs)
        store_log(calls, *tracked, with_totals, last ? INT64_MAX : now);
    archive_bound(&calls->archive, now);
    bool names_are_due = now - calls->sites_named_ns >= NAMING_INTERVAL_NS;
    if (names_are_due)
        calls->sites_named_ns = now;
    sites_resolve(calls->sites, calls->job->store,
                  last            ? LAST_NAMING_NS
                  : names_are_due ? NAMING_NS
                                  : 0);
    int64_t smis = corroborator_smi_count(calls->corroborator);
    if (smis >= 0)
        store_fact_int(calls->job->store, "smi_count", smis);
    if (calls->call_rows)
        store_fact_int(calls->job->store, "ticks_per_second",
                       (int64_t)((double)SECOND / calls->timebase.ns_per_tick));
}

static void program_ends(void *data, struct tracked_process *process)
{
    struct calls *calls = data;
    size_t kept = 0;
    for (size_t i = 0; i < calls->logs.count; i++) {
        struct tracked_log *tracked = calls->logs.at[i];
        if (tracked->process != process) {
            calls->logs.at[kept++] = tracked;
            continue;
        }
        uint64_t produced = tracked->log->produced;
        corroborator_refresh(calls->corroborator);
        drain_log(calls, tracked, produced);
        store_log(calls, tracked, true, INT64_MAX);
        suspect_close(&tracked->suspect);
        keeper_destroy(tracked->keeper);
        munmap(tracked->log, sizeof(*tracked->log));
        free(tracked);
    }
    if (kept != calls->logs.count)
        sites_forget(calls->sites, process->row.id);
    calls->archive.threads = calls->logs.count = kept;
}

static struct call_log *map_log(uint64_t key, uint64_t serial)
{
    char path[CHANNEL_PATH_BYTES];
    call_log_path(path, key, serial);
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    unlink(path);
    struct stat status;
    void *log = MAP_FAILED;
    if (fstat(fd, &status) == 0 && status.st_uid == getuid() &&
        status.st_size == sizeof(struct call_log))
        log = mmap(NULL, sizeof(struct call_log), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return log == MAP_FAILED ? NULL : log;
}

static void take_log(struct calls *calls, struct tracked_process *process,
                     const struct message *head)
{
    struct tracked_thread *thread = map_get(&calls->job->threads, head->tid);
    if (!thread || thread->process != process)
        thread = !job_has_room(calls->job) ? process->main
                                           : job_add_thread(calls->job, process, head->tid,
                                                            job_time(calls->job, head->time_ns));
    struct tracked_log *tracked = NULL;
    vec_each (known, &calls->logs)
        if ((*known)->process == process && (*known)->serial == head->log.serial)
            tracked = *known;
    if (tracked) { /* A new thread has taken it over from one that ended. */
        suspect_close(&tracked->suspect);
    } else {
        struct call_log *log =
            head->log.error ? NULL : map_log(calls->ticket.key, head->log.serial);
        if (!log) {
            replace_string(&process->row.timing_failure,
                           head->log.error ? strerror(head->log.error) : "its log was removed");
            process->dirty = true;
            return;
        }
        tracked = *vec_add(&calls->logs) = xcalloc(1, sizeof(*tracked));
        *tracked = (struct tracked_log){
            .log = log, .serial = head->log.serial, .process = process, .thread = thread->row.id};
        tracked->keeper =
            keeper_create(&calls->archive, calls->sites, process->row.id, thread->row.id);
        calls->archive.threads = calls->logs.count;
        job_find_cgroup(calls->job, process);
    }
    suspect_open(calls->corroborator, &tracked->suspect, head->tid, binding_current(thread));
}

void calls_read_letter(struct calls *calls, const struct letter *letter)
{
    const struct message *head = &letter->head;
    struct tracked_process *process = map_get(&calls->job->processes, head->pid);
    if (process && head->type == MESSAGE_CALL_LOG && head->tid > 0)
        take_log(calls, process, head);
    if (process && head->type == MESSAGE_SITE) {
        const char *object = letter->part[PART_NAME];
        sites_locate(calls->sites, process->row.id, head->site.address,
                     *object ? object : process->row.executable, head->site.offset,
                     (int)process->row.pid);
    }
}

struct calls *calls_create(struct job *job, const struct ticket *ticket, bool virtual_machine)
{
    struct calls *calls = xcalloc(1, sizeof(*calls));
    calls->job = job;
    calls->ticket = *ticket;
    timebase_init(&calls->timebase);
    calls->corroborator = corroborator_create(&calls->timebase, ticket->options, virtual_machine);
    calls->sites = sites_create();
    archive_init(&calls->archive, job->store);
    job->program_ends = program_ends;
    job->data = calls;
    return calls;
}

void calls_destroy(struct calls *calls)
{
    corroborator_destroy(calls->corroborator);
    sites_destroy(calls->sites);
    free(calls->logs.at);
    free(calls);
}

void calls_recorder_wakes(struct calls *calls)
{
    corroborator_note_work(calls->corroborator, true);
}

void calls_recorder_sleeps(struct calls *calls)
{
    corroborator_note_work(calls->corroborator, false);
}
