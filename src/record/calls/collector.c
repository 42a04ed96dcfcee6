/* The collector of MPI calls and marks: the recorder's side of protocol/calls.h. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "protocol/job_settings.h"
#include "record/calls/call_log.h"
#include "record/calls/outlier_store.h"
#include "record/calls/site_totals.h"
#include "record/calls/sites.h"
#include "record/calls/spike_evidence.h"
#include "record/collector.h"
#include "sources/topology.h"

/* Histograms are large, so they are written less often than the rest. */
#define TOTALS_NS (2500 * MILLISECOND)

/* Naming call sites would be a spike of its own, so most of it waits for the job's end. */
#define NAMING_INTERVAL_NS (10 * SECOND)
#define NAMING_NS (10 * MILLISECOND)
#define LAST_NAMING_NS (400 * MILLISECOND)

struct tracked_log {
    struct call_log *log;
    int segment;
    uint64_t consumed;
    int64_t reading[MPI_VALUES]; /* the last */
    struct tracked_process *process;
    int64_t thread; /* the first that used it */
    struct thread_evidence watched;
    struct outlier_store *outliers;
    struct site_totals site_totals;
    struct {
        int64_t id;
        uint64_t count;
        bool was_changing; /* so the row may have caught a call half counted */
    } stored[FUNCTIONS];
};

struct calls {
    struct job *job;
    struct channel *channel;
    struct timebase timebase;
    struct spike_evidence *sources;
    struct sites *sites;
    struct node_outliers shared;
    VEC(struct tracked_log *) logs;
    int64_t call_rows, site_rows, totals_stored_ns, sites_named_ns;
};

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
        .name = (char *)log_function_name(tracked->log, outlier->function % FUNCTIONS, name),
        .number = (int64_t)(outlier->number & INT64_MAX),
        .start_ns = job_time(calls->job, timebase_monotonic_ns(&calls->timebase, outlier->start)),
        .cpu = outlier->cpu,
        .evidence = spike_evidence_gather(calls->sources, &tracked->watched, entry, task),
    };
    row.evidence.walk_ns = process_walked_ns(tracked->process, calls->job->start_ns + row.start_ns,
                                             row.evidence.duration_ns);
    const struct tracked_thread *thread = map_get(&calls->job->threads, tracked->watched.tid);
    row.evidence.stack_samples =
        thread ? thread_interruptions_within(thread, row.start_ns, row.evidence.duration_ns) : 0;
    row.task = *task ? task : NULL;
    if (entry->type != ENTRY_GAP)
        site_totals_add(&tracked->site_totals, tracked->log, outlier, &row.evidence);
    outlier_store_offer(tracked->outliers, &row, outlier);
}

/* How long the thread has waited for a CPU in all, or -1. */
static int64_t read_waiting(const struct calls *calls, const struct tracked_log *tracked)
{
    struct tracked_thread *thread = map_get(&calls->job->threads, tracked->watched.tid);
    if (!thread || thread->process != tracked->process)
        return -1;
    char text[128];
    int64_t run_ns;
    int64_t wait_ns;
    bool is_read = task_file_read(&thread->schedstat, (int)tracked->process->row.pid,
                                  tracked->watched.tid, "schedstat", text, sizeof(text)) == 0 &&
                   schedstat_parse(text, &run_ns, &wait_ns);
    return is_read ? wait_ns : thread->values[THREAD_WAIT_NS];
}

static void drain_log(struct calls *calls, struct tracked_log *tracked, uint64_t produced)
{
    struct call_log *log = tracked->log;
    const struct tracked_cgroup *group = tracked->process->cgroup;
    thread_evidence_refresh(&tracked->watched, group ? &group->cgroup : NULL,
                            group ? group->first_throttled_ns : 0);
    if (produced - tracked->consumed > LOG_ENTRIES)
        tracked->consumed = produced;
    thread_evidence_share_waiting(&tracked->watched, log, tracked->consumed, produced,
                                  read_waiting(calls, tracked));
    for (; tracked->consumed != produced; tracked->consumed++) {
        struct entry entry = log->entries[tracked->consumed % LOG_ENTRIES];
        if (entry.type <= ENTRY_MARK)
            take_outlier(calls, tracked, &entry);
        else
            outlier_store_add_step(
                tracked->outliers, entry.type == ENTRY_AWAITED, &entry.link.step,
                job_time(calls->job, timebase_monotonic_ns(&calls->timebase, entry.link.ticks)));
    }
    log->consumed = tracked->consumed;
}

/* Take in new outliers while the evidence around them is fresh. */
static void drain(void *state)
{
    struct calls *calls = state;
    if (!calls->logs.count)
        return;
    /* The evidence is read after this, so it covers everything up to here. */
    uint64_t *produced = xcalloc(calls->logs.count, sizeof(*produced));
    for (size_t i = 0; i < calls->logs.count; i++)
        produced[i] = calls->logs.at[i]->log->produced;
    timebase_update(&calls->timebase);
    spike_evidence_refresh(calls->sources);
    for (size_t i = 0; i < calls->logs.count; i++)
        drain_log(calls, calls->logs.at[i], produced[i]);
    free(produced);
}

static struct open_call open_call_of(const struct calls *calls, const struct tracked_log *tracked)
{
    int64_t end_ns = tracked->process->row.end_ns;
    return log_open_call(tracked->log, &calls->timebase,
                         end_ns == UNKNOWN ? monotonic_ns() : calls->job->start_ns + end_ns);
}

static void store_totals(struct calls *calls, struct tracked_log *tracked)
{
    struct open_call open = open_call_of(calls, tracked);
    for (unsigned function = 0; function < FUNCTIONS; function++) {
        uint64_t count = tracked->log->totals[function].count;
        bool is_changing = count != tracked->stored[function].count || function == open.function;
        if (!is_changing && !tracked->stored[function].was_changing)
            continue;
        tracked->stored[function].was_changing = is_changing;
        tracked->stored[function].count = count;
        if (!tracked->stored[function].id)
            tracked->stored[function].id = ++calls->call_rows;
        struct call_row row = log_call_row(tracked->log, function, open, &calls->timebase);
        row.id = tracked->stored[function].id;
        row.thread = tracked->thread;
        store_put(calls->job->store, TABLE_CALLS, &row);
        row_clear(TABLE_CALLS, &row);
    }
    site_totals_store(&tracked->site_totals, tracked->log,
                      &(struct site_totals_output){calls->job->store, calls->sites,
                                                   &calls->timebase, tracked->process->row.id,
                                                   tracked->thread, &calls->site_rows});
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
    row.tier = (char *)thread_evidence_tier(calls->sources, &tracked->watched);
    row.seen_ns =
        process->end_ns != UNKNOWN ? process->end_ns : job_time(calls->job, monotonic_ns());
    unsigned function = log->function;
    if (function < MPI_FUNCTIONS) {
        log_describe_call(log, function, &row);
        row.since_ns =
            MIN(row.seen_ns,
                job_time(calls->job, timebase_monotonic_ns(&calls->timebase, log->entered)));
        if (row.seen_ns - row.since_ns > SECOND)
            row.site = sites_id(calls->sites, process->id, log->address);
    }
    store_put(calls->job->store, TABLE_CALLERS, &row);
}

static void store_log(struct calls *calls, struct tracked_log *tracked, bool with_totals,
                      int64_t settled_ns)
{
    outlier_store_write(tracked->outliers, settled_ns, tracked->log, &calls->timebase, with_totals);
    store_caller(calls, tracked);
    if (with_totals)
        store_totals(calls, tracked);
}

static void store_readings(void *state)
{
    struct calls *calls = state;
    vec_each (tracked, &calls->logs) {
        int64_t values[MPI_VALUES] = {0};
        log_add_up((*tracked)->log, open_call_of(calls, *tracked), &calls->timebase, values);
        /* A call that returns while it is read may be left out for that once. */
        int64_t *reading = (*tracked)->reading;
        for (int i = 0; i < MPI_VALUES; i++)
            reading[i] = MAX(reading[i], values[i]);
        if (reading[MPI_CALLS])
            store_reading(calls->job->store, "mpi", (*tracked)->thread, reading, MPI_VALUES);
    }
}

/* The totals, the calls in progress and the outliers worth keeping. */
static void store(void *state, bool last)
{
    struct calls *calls = state;
    int64_t now = job_time(calls->job, monotonic_ns());
    bool with_totals = last || now < TOTALS_NS || now - calls->totals_stored_ns >= TOTALS_NS;
    if (with_totals)
        calls->totals_stored_ns = now;
    vec_each (tracked, &calls->logs)
        store_log(calls, *tracked, with_totals, last ? INT64_MAX : now);
    node_outliers_bound(&calls->shared, now);
    bool names_are_due = now - calls->sites_named_ns >= NAMING_INTERVAL_NS;
    if (names_are_due)
        calls->sites_named_ns = now;
    sites_resolve(calls->sites, calls->job->store,
                  last            ? LAST_NAMING_NS
                  : names_are_due ? NAMING_NS
                                  : 0);
    int64_t smis = spike_evidence_smi_count(calls->sources);
    if (smis >= 0)
        store_fact_int(calls->job->store, "smi_count", smis);
    if (calls->call_rows)
        store_fact_int(calls->job->store, "ticks_per_second",
                       (int64_t)((double)SECOND / calls->timebase.ns_per_tick));
}

static void program_ends(void *state, struct tracked_process *process)
{
    struct calls *calls = state;
    size_t kept = 0;
    for (size_t i = 0; i < calls->logs.count; i++) {
        struct tracked_log *tracked = calls->logs.at[i];
        if (tracked->process != process) {
            calls->logs.at[kept++] = tracked;
            continue;
        }
        uint64_t produced = tracked->log->produced;
        spike_evidence_refresh(calls->sources);
        drain_log(calls, tracked, produced);
        store_log(calls, tracked, true, INT64_MAX);
        thread_evidence_close(&tracked->watched);
        outlier_store_destroy(tracked->outliers);
        site_totals_clear(&tracked->site_totals);
        log_unmap(tracked->log);
        calls->channel->call_logs--;
        free(tracked);
    }
    if (kept != calls->logs.count)
        sites_forget(calls->sites, process->row.id);
    calls->shared.threads = calls->logs.count = kept;
}

static void take_log(struct calls *calls, struct tracked_process *process,
                     const struct message_head *head)
{
    struct tracked_thread *thread = map_get(&calls->job->threads, head->tid);
    if (!thread || thread->process != process)
        thread = !job_has_room(calls->job) ? process->main
                                           : job_add_thread(calls->job, process, head->tid,
                                                            job_time(calls->job, head->time_ns));
    thread->has_own_row = true;
    struct tracked_log *tracked = NULL;
    vec_each (known, &calls->logs)
        if ((*known)->process == process && (*known)->segment == head->log.segment)
            tracked = *known;
    if (tracked) { /* A new thread has taken it over from one that ended. */
        thread_evidence_close(&tracked->watched);
    } else {
        int segment = head->log.segment;
        struct call_log *log = segment < 0 ? NULL : log_map(segment, head->pid);
        if (!log) {
            calls->channel->call_logs -= segment >= 0;
            replace_string(&process->row.timing_failure, segment < 0
                                                             ? strerror(-MAX(segment, -INT16_MAX))
                                                             : "it ended before its log was read");
            process->dirty = true;
            return;
        }
        tracked = *vec_add(&calls->logs) = xcalloc(1, sizeof(*tracked));
        *tracked = (struct tracked_log){
            .log = log, .segment = segment, .process = process, .thread = thread->row.id};
        tracked->outliers =
            outlier_store_create(&calls->shared, calls->sites, process->row.id, thread->row.id);
        calls->shared.threads = calls->logs.count;
        job_find_cgroup(calls->job, process);
    }
    thread_evidence_open(calls->sources, &tracked->watched, head->tid, binding_current(thread));
}

static void read_message(void *state, const struct message *message)
{
    struct calls *calls = state;
    const struct message_head *head = &message->head;
    struct tracked_process *process = map_get(&calls->job->processes, head->pid);
    if (process && head->type == MESSAGE_CALL_LOG && head->tid > 0)
        take_log(calls, process, head);
    if (process && head->type == MESSAGE_SITE) {
        const char *object = message->part[PART_NAME];
        sites_locate(calls->sites, process->row.id, head->site.address,
                     *object ? object : process->row.executable, head->site.offset,
                     (int)process->row.pid);
    }
}

static void *create(const struct collector_setup *setup)
{
    struct calls *calls = xcalloc(1, sizeof(*calls));
    calls->job = setup->job;
    calls->channel = setup->channel;
    timebase_init(&calls->timebase);
    calls->sources =
        spike_evidence_create(&calls->timebase, setup->options, under_hypervisor(&live_system));
    calls->sites = sites_create(setup->symbols);
    node_outliers_init(&calls->shared, setup->job->store);
    store_fact_int(setup->job->store, "mpi_timed", !(setup->options & JOB_NO_MPI));
    store_fact_int(setup->job->store, "fixed_work", (setup->options & JOB_FIXED_WORK) != 0);
    return calls;
}

/* Closing tracepoints is slow. */
static void destroy(void *state)
{
    struct calls *calls = state;
    spike_evidence_destroy(calls->sources);
    sites_destroy(calls->sites);
    free(calls->logs.at);
    free(calls);
}

/* Spikes that fall into the recorder's own work are booked to jobvet. */
static void set_awake(void *state, bool awake)
{
    spike_evidence_note_work(((struct calls *)state)->sources, awake);
}

const struct collector collector_calls = {
    .create = create,
    .set_awake = set_awake,
    .read_message = read_message,
    .drain = drain,
    .store_sample = store_readings,
    .store = store,
    .program_ends = program_ends,
    .destroy = destroy,
};
