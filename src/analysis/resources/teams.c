/* A team of threads or ranks does not share its work. */
#include "analysis/metrics/usage.h"
#include "analysis/model/roles.h"
#include "analysis/resources/resources.h"
#include "base/units.h"

/* From this share of a team's time with one thread at work, it is mostly serial. */
#define SERIAL_SHARE 0.5

/* From this share of a team's time spent waiting for its busiest member, it is out of balance. */
#define UNEVEN_SHARE 0.25

static bool is_in_team(const struct thread *thread)
{
    return thread->role == ROLE_MAIN || thread->role == ROLE_OPENMP;
}

/* Whether it was there for most of its process's life. A runtime ends and starts threads as its
 * team changes size. */
static bool is_lasting(const struct scene *scene, const struct thread *thread)
{
    const struct process_row *process = thread->process->row;
    return scene_overlap_seconds(scene, thread->row->start_ns, thread->row->end_ns) >=
           scene_overlap_seconds(scene, process->start_ns, process->end_ns) / 2;
}

static int team_size(const struct scene *scene, const struct process *process)
{
    int size = 0;
    vec_each (each, &process->threads) {
        const struct thread *thread = *each;
        bool works = thread->role == ROLE_OPENMP || (thread->active && !is_helper(thread->role));
        size += works && is_lasting(scene, thread);
    }
    return size;
}

/* For each process, the seconds in which only one thread of it worked, and in which any did. */
struct phases {
    double alone, working, at_once;
};

static struct phases *find_phases(const struct scene *scene)
{
    struct phases *all = pool_array(scene->pool, scene->processes.count, sizeof(*all));
    vec_each (interval, &scene->intervals) {
        vec_each (activity, &interval->active)
            if (!is_helper(activity->thread->role))
                all[activity->thread->process - scene->processes.at].at_once +=
                    activity->run + activity->wait;
        vec_each (activity, &interval->active) {
            struct phases *own = &all[activity->thread->process - scene->processes.at];
            double seconds =
                own->at_once > 0 ? to_seconds(interval->end_ns - interval->start_ns) : 0;
            own->working += seconds;
            own->alone += own->at_once < 1.1 ? seconds : 0;
            own->at_once = 0;
        }
    }
    return all;
}

static void find_serial(const struct inquiry *inquiry)
{
    const struct scene *scene = inquiry->scene;
    const struct phases *all = find_phases(scene);
    vec_each (process, &scene->processes) {
        const struct phases *own = &all[process - scene->processes.at];
        int team = team_size(scene, process);
        if (!process->is_worker || team < 2 || own->alone < SERIAL_SHARE * own->working ||
            works_on_gpu(inquiry))
            continue;
        struct finding finding = {.severity = severity_by_length(own->alone),
                                  .weight = own->alone / own->working};
        finding_concerns(inquiry, &finding, process);
        finding.summary = pool_printf(
            inquiry->pool, "%s works with one of its %d threads for %s of the time",
            subjects_phrase(inquiry, &finding), team, format_share(finding.weight).text);
        finding_says(inquiry, &finding, "The others slept for %s of %s.",
                     format_duration(own->alone).text, format_duration(own->working).text);
        finding.fix.text = "More threads cannot shorten that part. Make it parallel, or use fewer "
                           "threads and ask for fewer CPUs.";
        finding_raise(inquiry, &finding);
    }
}

const struct rule rule_mostly_serial = {
    .id = "mostly-serial",
    .title = "A threaded program mostly works with one thread",
    .explanation =
        "The process has a team of threads, but for at least half of its working time "
        "only one of them ran. Threads that spin while they wait, as under "
        "OMP_WAIT_POLICY=active, hide this. It is a note from 3 s and a warning from 30 s.",
    .advice = "Make the serial part parallel, or use fewer threads.",
    .judge_node = find_serial,
};

struct loads {
    double most, least, sum;
    int count;
    bool may_differ; /* nothing shows that they share one task */
};

static void add_load(struct loads *loads, double seconds)
{
    loads->least = loads->count++ ? MIN(loads->least, seconds) : seconds;
    loads->most = MAX(loads->most, seconds);
    loads->sum += seconds;
}

static void judge_loads(const struct inquiry *inquiry, struct finding *finding,
                        const struct loads *loads, const char *members, const char *fix)
{
    double share =
        loads->count > 1 && loads->most > 0 ? 1 - loads->sum / loads->count / loads->most : 0;
    if (share < UNEVEN_SHARE)
        return;
    finding->severity =
        MIN(severity_by_length(loads->most), loads->may_differ ? SEVERITY_INFO : SEVERITY_CRITICAL);
    finding->weight = share;
    finding->cause = fix;
    finding->summary = pool_printf(inquiry->pool, "%s have uneven work, and idle %s of the time",
                                   members, format_share(share).text);
    finding_says(
        inquiry, finding, "The busiest of the %d wanted a CPU for %s, and the least busy for %s.",
        loads->count, format_duration(loads->most).text, format_duration(loads->least).text);
    finding->fix.text = fix;
    finding_raise(inquiry, finding);
}

/* A pool's own threads are compared; the main thread is one of them only under OpenMP. */
static void judge_threads(const struct inquiry *inquiry, const struct process *process)
{
    struct loads team = {0};
    struct loads pool = {.may_differ = true};
    int64_t last_start_ns = 0;
    int64_t first_end_ns = INT64_MAX;
    vec_each (each, &process->threads) {
        const struct thread *thread = *each;
        if (is_in_team(thread) && is_lasting(inquiry->scene, thread))
            add_load(&team, thread_demand_seconds(thread));
        if (thread->role != ROLE_APP || !thread->active)
            continue;
        add_load(&pool, thread_demand_seconds(thread));
        last_start_ns = MAX(last_start_ns, thread->row->start_ns);
        first_end_ns = MIN(first_end_ns, thread->row->end_ns < 0 ? INT64_MAX : thread->row->end_ns);
    }
    struct finding finding = {0};
    finding_concerns(inquiry, &finding, process);
    const char *who = subjects_phrase(inquiry, &finding);
    if (team.count > 1)
        judge_loads(inquiry, &finding, &team,
                    pool_printf(inquiry->pool, "The OpenMP threads of %s", who),
                    "Spread the loops more evenly, as with schedule(dynamic), or shorten the "
                    "serial parts.");
    else if (last_start_ns < first_end_ns)
        judge_loads(
            inquiry, &finding, &pool, pool_printf(inquiry->pool, "The working threads of %s", who),
            "If they are meant to share one task, give them equal parts or a common queue.");
}

/* Ranks that are timed in MPI, where they spin, are mpi-imbalance's. */
static void judge_ranks(const struct inquiry *inquiry)
{
    const struct scene *scene = inquiry->scene;
    double *demands = pool_array(inquiry->pool, scene->processes.count, sizeof(double));
    vec_each (thread, &scene->threads)
        demands[thread->process->leader - scene->processes.at] += thread_demand_seconds(thread);
    for (size_t step = 0; step < inquiry->launches->steps.count; step++) {
        struct finding finding = {0};
        struct loads loads = {0};
        vec_each (process, &scene->processes) {
            if (process->leader != process || process->rank < 0 || process->step != (int64_t)step)
                continue;
            *pool_add(inquiry->pool, &finding.processes) = process;
            add_load(&loads, demands[process - scene->processes.at] / MAX(1, process->team));
        }
        if (loads.count > 1)
            judge_loads(inquiry, &finding, &loads, subjects_phrase(inquiry, &finding),
                        "Spread the work more evenly, or hand it out as tasks become free.");
    }
}

static void find_imbalance(const struct inquiry *inquiry)
{
    if (works_on_gpu(inquiry) || verdict_mentions(inquiry->verdict, KNOWN_REASONS " mostly-serial"))
        return;
    vec_each (process, &inquiry->scene->processes)
        if (process->is_worker)
            judge_threads(inquiry, process);
    if (!tally_has(inquiry->tally, "mpi_ns"))
        judge_ranks(inquiry);
}

const struct rule rule_load_imbalance = {
    .id = "load-imbalance",
    .title = "Some threads or ranks have much more work than others",
    .explanation =
        "The threads of one team, or a node's ranks, wanted a CPU for at least a quarter "
        "less time on average than the busiest of them. Ranks whose MPI calls are timed "
        "are judged by mpi-imbalance instead. Threads that spin while they wait hide "
        "this: try OMP_WAIT_POLICY=passive. It is a note from 3 s; and for OpenMP teams and ranks, "
        "a warning from 30 s.",
    .advice = "Spread the work more evenly.",
    .judge_node = find_imbalance,
};
