/* Spikes and the totals around them, in words and in JSON. */
#include "analysis/latency/latency.h"
#include "analysis/metrics/metric.h"
#include "base/units.h"

/* In a large job one late rank has thousands of victims, which would leave no room for another. */
enum { SPIKES_LISTED = 2000, VICTIMS_LISTED = 16 };

const char *timed_process_phrase(struct pool *pool, const struct timed_process *process)
{
    return process->rank >= 0 ? pool_printf(pool, "rank %lld", (long long)process->rank)
                              : process->name;
}

const char *cause_phrase(struct pool *pool, enum cause cause, const char *task)
{
    static const char *const phrases[CAUSES] = {
        [CAUSE_PREEMPTED] = "was preempted",
        [CAUSE_TIMER_TICK] = "took a timer tick",
        [CAUSE_INTERRUPT] = "was interrupted",
        [CAUSE_PAGE_FAULT] = "took page faults",
        [CAUSE_BLOCKED] = "was asleep or blocked",
        [CAUSE_SIGNAL] = "ran a signal handler",
        [CAUSE_MIGRATED] = "was moved to another CPU",
        [CAUSE_THROTTLED] = "was paused by its CPU quota",
        [CAUSE_STEAL] = "lost its CPU to the hypervisor",
        [CAUSE_BELOW_KERNEL] = "was stopped from below the kernel",
        [CAUSE_FIRST_CALL] = "made that call for the first time",
        [CAUSE_COMPUTE] = "was computing",
        [CAUSE_JOBVET] = "was held up by jobvet",
        [CAUSE_UNEXPLAINED] = "was late for no known reason",
    };
    return task ? pool_printf(pool, "%s by %s", phrases[cause], task) : phrases[cause];
}

/* A root that waited in turn, for somebody unknown, may have slept or been a first call. */
static enum cause root_cause(const struct spike *spike)
{
    return main_cause(&spike_root(spike)->breakdown);
}

static const char *root_task(const struct spike *spike)
{
    enum cause cause = root_cause(spike);
    return cause == CAUSE_PREEMPTED || cause == CAUSE_INTERRUPT ? spike_root(spike)->task : NULL;
}

const char *spike_sentence(struct pool *pool, const struct spike *spike)
{
    const struct event *event = spike->event;
    const struct event *root = spike_root(spike);
    struct quantity took = format_duration(to_seconds(event->evidence.duration_ns));
    struct text text = {0};
    text_add(&text, timed_process_phrase(pool, event->process));
    if (root->process != event->process)
        text_printf(&text, " waited %s in %s", took.text, event->name);
    else
        text_printf(&text, " spent %s in %s", took.text, event->name);
    const struct timed_process *last = event->process;
    for (int hop = 0; hop < spike->hops; hop++) {
        const struct event *next = spike->chain[hop];
        if (next->process == last)
            continue;
        text_printf(&text, " for %s, which", timed_process_phrase(pool, last = next->process));
        if (next != root)
            text_printf(&text, " waited in %s", next->name);
    }
    if (root->process == event->process && root_cause(spike) == CAUSE_UNEXPLAINED)
        text_add(&text, ", for no known reason");
    else
        text_printf(&text, "%s %s", root->process == event->process ? ", where it" : "",
                    cause_phrase(pool, root_cause(spike), root_task(spike)));
    return pool_take(pool, text_take(&text));
}

static void add_part(json_t *parts, enum cause cause, int64_t ns, const char *evidence)
{
    if (ns > 0)
        json_array_append_new(parts, json_pack("{s:s, s:I, s:s}", "cause", cause_names[cause], "ns",
                                               (json_int_t)ns, "evidence", evidence));
}

static int by_ns(const json_t *a, const json_t *b)
{
    return ORDER(json_get_int(b, "ns"), json_get_int(a, "ns"));
}

static json_t *parts_of(const struct breakdown *breakdown)
{
    json_t *parts = json_array();
    for (enum cause cause = 0; cause < CAUSES; cause++) {
        add_part(parts, cause, breakdown->measured_ns[cause], "measured");
        add_part(parts, cause, breakdown->ns[cause] - breakdown->measured_ns[cause], "inferred");
    }
    json_sort(parts, by_ns);
    return parts;
}

static json_t *evidence_of(const struct event *event)
{
    const struct evidence *evidence = &event->evidence;
    int64_t interruptible = evidence->flags & (EVIDENCE_INTERRUPTED | EVIDENCE_UNDISTURBED);
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "cpu", json_count(event->cpu),
        "off_cpu_ns", json_count(evidence->off_cpu_ns), "run_queue_ns",
        json_count(evidence->run_queue_ns), "sleeps", json_count(evidence->sleeps), "preemptions",
        json_count(evidence->preemptions), "minor_faults", json_count(evidence->minor_faults),
        "major_faults", json_count(evidence->major_faults), "signal_ns",
        json_count(evidence->signal_ns), "timer_ticks", json_count(evidence->timer_ticks),
        "interrupted",
        interruptible ? json_boolean(interruptible & EVIDENCE_INTERRUPTED) : json_null());
}

static json_t *place_of(const struct event *event)
{
    static const char *const places[] = {
        [AT_CALL] = "call", [AT_GAP] = "before-call", [AT_REGION] = "region"};
    return json_pack("{s:I, s:o, s:o, s:o, s:s, s:I, s:I, s:o, s:O?, s:o}", "process",
                     (json_int_t)event->process->id, "rank", json_count(event->process->rank),
                     "name", json_text(event->name), "call", json_count(event->number), "place",
                     places[event->place], "start_ns", (json_int_t)event->start_ns, "duration_ns",
                     (json_int_t)event->evidence.duration_ns, "usual_ns",
                     json_count(event->evidence.usual_ns), "site", event->site, "counters",
                     evidence_of(event));
}

/* Returns how many its root has had by now. */
static int count_victim(struct pool *pool, struct map *victims, const struct spike *spike)
{
    int *count = map_get(victims, (intptr_t)spike_root(spike));
    if (!count)
        map_put(victims, (intptr_t)spike_root(spike), count = pool_array(pool, 1, sizeof(*count)));
    return ++*count;
}

json_t *spikes_document(const struct latency *latency)
{
    json_t *spikes = json_array();
    struct map *victims = pool_map(latency->pool);
    for (size_t i = 0; i < latency->spikes.count && json_array_size(spikes) < SPIKES_LISTED; i++) {
        const struct spike *spike = &latency->spikes.at[i];
        if (latency->spikes.count > SPIKES_LISTED &&
            count_victim(latency->pool, victims, spike) > VICTIMS_LISTED)
            continue;
        const struct timed_process *root = spike_root(spike)->process;
        json_t *chain = json_array();
        for (int hop = 0; hop < spike->hops; hop++)
            json_array_append_new(chain, place_of(spike->chain[hop]));
        json_t *document = place_of(spike->event);
        json_put(document, "summary", json_text(spike_sentence(latency->pool, spike)));
        json_put(document, "root",
                 json_pack("{s:I, s:o, s:s, s:o, s:s?}", "process", (json_int_t)root->id, "rank",
                           json_count(root->rank), "cause", cause_names[root_cause(spike)], "task",
                           json_text(root_task(spike)), "linked_by",
                           !spike->hops     ? NULL
                           : spike->matched ? "call-number"
                                            : "time"));
        json_put(document, "incidental", json_boolean(spike_is_incidental(spike)));
        json_put(document, "parts", parts_of(&spike->breakdown));
        json_put(document, "chain", chain);
        json_array_append_new(spikes, document);
    }
    return spikes;
}

json_t *latency_document(const struct latency *latency)
{
    json_t *causes = json_array();
    for (enum cause cause = 0; cause < CAUSES; cause++) {
        struct delay total = {0};
        vec_each (process, &latency->processes) {
            total.seconds += (*process)->delays[cause].seconds;
            total.count += (*process)->delays[cause].count;
            total.max_ns = MAX(total.max_ns, (*process)->delays[cause].max_ns);
        }
        if (total.seconds > 0)
            json_array_append_new(causes,
                                  json_pack("{s:s, s:I, s:I, s:I}", "cause", cause_names[cause],
                                            "count", (json_int_t)total.count, "ns",
                                            (json_int_t)MIN(total.seconds * 1e9, 9e18), "max_ns",
                                            (json_int_t)total.max_ns));
    }
    json_sort(causes, by_ns);
    return json_pack("{s:s?, s:o, s:o, s:I, s:I, s:I, s:I}", "tier", latency->tier, "smi_count",
                     json_count(latency->smi_count), "causes", causes, "spikes_kept",
                     (json_int_t)latency->spikes.count, "outliers_dropped",
                     (json_int_t)latency->outliers_dropped, "outliers_left_out",
                     (json_int_t)latency->outliers_left_out, "calls_unjudged",
                     (json_int_t)latency->calls_unjudged);
}

void latency_metrics(const struct latency *latency, bool was_timed, json_t *metrics)
{
    static const struct metric_kind share = {"mpi_share", "1", "the probe's timing", "mean"};
    static const struct metric_kind imbalance = {"mpi_imbalance", "1", "the probe's timing",
                                                 "mean"};
    static const struct metric_kind probe = {"jobvet_probe_seconds", "s",
                                             "the probe's timing of its own slow path", "sum"};
    double in_mpi = 0;
    double seconds = 0;
    double beyond_least = 0;
    struct map least = {0}; /* by step */
    vec_each (each, &latency->processes) {
        const struct timed_process *best = map_get(&least, (*each)->step);
        if ((*each)->mpi_seconds >= 0 && (!best || (*each)->mpi_seconds < best->mpi_seconds))
            map_put(&least, (*each)->step, *each);
    }
    vec_each (each, &latency->processes) {
        const struct timed_process *process = *each;
        if (process->mpi_seconds < 0 || process->seconds <= 0)
            continue;
        in_mpi += MIN(process->mpi_seconds, process->seconds);
        seconds += process->seconds;
        beyond_least +=
            MAX(0, MIN(process->mpi_seconds, process->seconds) -
                       ((const struct timed_process *)map_get(&least, process->step))->mpi_seconds);
    }
    map_clear(&least);
    const char *reason = was_timed ? "no MPI call was seen" : "MPI calls were not timed";
    metric_put(metrics, &share, "job",
               seconds > 0 ? measured(in_mpi / seconds) : unavailable(reason));
    metric_put(metrics, &imbalance, "job",
               seconds > 0 ? measured(beyond_least / seconds) : unavailable(reason));
    metric_put(metrics, &probe, "job",
               latency->processes.count ? measured(latency->probe_seconds) : unavailable(reason));
}
