/* Following a wait to the rank that caused it. A slow call names the exchange (the message or
 * collective) that it waited for, and a delay on another rank names the exchanges that it held up.
 * An exchange that both name links them, so no clocks are compared between nodes. Within a node,
 * the common clock rules links out, and suggests one where a call names no exchange. */
#include <stdlib.h>

#include "analysis/latency/latency.h"

/* A delay explains a wait if it accounts for at least 1/N of it. */
enum { EXPLAINED_SHARE = 3 };

/* A first pass is a spike only if it takes this many times the later usual. */
enum { FIRST_PASS_FACTOR = 5 };

/* The longest that a link by time alone is looked for among the events that follow. */
enum { NEIGHBOURS_SEARCHED = 2000 };

/* Of the delays that held up one exchange, only this many of the largest are looked at. Every rank
 * of a large job may both wait at an exchange and be late for it. */
enum { CLAIMS_SEARCHED = 200 };

/* An event's claim to have held up an exchange of a launch step. */
struct claim {
    int64_t step, sequence, number;
    const struct event *event;
    const struct exchange *exchange;
};

typedef VEC(struct claim) claim_list;

struct index {
    claim_list claims;
    VEC(const struct event *) by_end; /* by host, then by end */
};

struct link {
    const struct event *event;
    int64_t ns;
    bool matched;
};

static int by_exchange(const void *left, const void *right)
{
    const struct claim *a = left;
    const struct claim *b = right;
    if (a->step != b->step)
        return ORDER(a->step, b->step);
    return a->sequence != b->sequence ? ORDER(a->sequence, b->sequence)
                                      : ORDER(a->number, b->number);
}

static int by_exchange_and_excess(const void *left, const void *right)
{
    const struct claim *a = left;
    const struct claim *b = right;
    if (by_exchange(a, b))
        return by_exchange(a, b);
    int64_t excess_ns[] = {a->event->breakdown.excess_ns, b->event->breakdown.excess_ns};
    return excess_ns[0] != excess_ns[1] ? ORDER(excess_ns[1], excess_ns[0])
                                        : ORDER(a->event, b->event);
}

static int by_host_and_end(const void *left, const void *right)
{
    const struct event *a = *(const struct event *const *)left;
    const struct event *b = *(const struct event *const *)right;
    return a->process->host_number != b->process->host_number
               ? ORDER(a->process->host_number, b->process->host_number)
               : ORDER(a->end_ns, b->end_ns);
}

static size_t lower_bound(const void *key, const void *at, size_t count, size_t size,
                          int (*compare)(const void *, const void *))
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare((const char *)at + middle * size, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The part of an event that its own rank cannot account for. A call that sleeps may be waiting too,
 * and so may a first call. A tick that falls into a wait does not lengthen it. */
static int64_t waiting_in(const struct event *event)
{
    const int64_t *ns = event->breakdown.ns;
    if (event->place == AT_GAP)
        return event->evidence.flags & EVIDENCE_POLLED ? ns[CAUSE_UNEXPLAINED] : 0;
    return ns[CAUSE_UNEXPLAINED] + ns[CAUSE_FIRST_CALL] + ns[CAUSE_PERIODIC] + ns[CAUSE_BLOCKED] +
           (event->place == AT_REGION ? ns[CAUSE_COMPUTE]
                                      : ns[CAUSE_BELOW_KERNEL] + ns[CAUSE_TIMER_TICK]);
}

static bool only_waits(const struct event *event)
{
    const int64_t *ns = event->breakdown.ns;
    return event->place == AT_CALL &&
           2 * (ns[CAUSE_UNEXPLAINED] + ns[CAUSE_FIRST_CALL] + ns[CAUSE_PERIODIC]) >
               event->breakdown.excess_ns;
}

static bool awaits(const struct event *event, int64_t sequence)
{
    vec_each (exchange, &event->exchanges)
        if (exchange->is_awaited && exchange->sequence == sequence)
            return true;
    return false;
}

static bool in_chain(const struct spike *spike, const struct event *event)
{
    for (int hop = 0; hop < spike->hops; hop++)
        if (spike->chain[hop]->process == event->process)
            return true;
    return spike->event->process == event->process;
}

static int64_t overlap(const struct event *a, const struct event *b)
{
    return MIN(a->end_ns, b->end_ns) - MAX(a->start_ns, b->start_ns);
}

/* A rank that waited in this same collective, or in the one before, explains nothing. */
static bool is_fellow_victim(const struct event *event, const struct exchange *exchange)
{
    bool is_collective = exchange->peer < 0;
    return only_waits(event) &&
           (is_collective ? awaits(event, exchange->sequence)
                          : !exchange->is_arrival && event->exchanges.count < 2);
}

/* How much of a wait a claim on the same exchange can explain. */
static int64_t explained_by(const struct event *waiter, const struct claim *claim, int64_t wait_ns)
{
    const struct event *other = claim->event;
    bool arrival = claim->exchange->is_arrival;
    int64_t ns = MIN(wait_ns, other->breakdown.excess_ns);
    if (other->process->host_number == waiter->process->host_number) {
        int64_t late_until = other->end_ns + (arrival ? claim->exchange->after_ns : 0);
        return other->start_ns < waiter->end_ns ? MIN(ns, late_until - waiter->start_ns) : 0;
    }
    /* Threads that communicate at once number their exchanges in any order. */
    if (waiter->process->traffic.threads > 1 || other->process->traffic.threads > 1)
        return 0;
    /* A long first stretch of work says nothing unless the wait was nearly as long. */
    return other->evidence.flags & EVIDENCE_FIRST && other->breakdown.excess_ns / 2 > wait_ns ? 0
                                                                                              : ns;
}

static void consider(struct link *best, const struct event *event, int64_t ns, bool matched)
{
    /* Of two that explain about as much, one that has a cause of its own is nearer the root. */
    int64_t score = only_waits(event) ? ns - ns / 5 : ns;
    int64_t best_score =
        best->event && only_waits(best->event) ? best->ns - best->ns / 5 : best->ns;
    if (ns > 0 &&
        (score > best_score || (score == best_score && best->event &&
                                event->breakdown.excess_ns > best->event->breakdown.excess_ns)))
        *best = (struct link){event, ns, matched};
}

/* The largest claims on an exchange, if the waiter awaited it. The list is part of the index. */
static claim_list claims_on(const struct index *index, const struct event *waiter,
                            const struct exchange *exchange)
{
    if (!exchange->is_awaited || !index->claims.count)
        return (claim_list){0};
    struct claim key = {waiter->process->step, exchange->sequence, exchange->number, NULL, NULL};
    size_t first =
        lower_bound(&key, index->claims.at, index->claims.count, sizeof(key), by_exchange);
    size_t most = MIN(index->claims.count - first, CLAIMS_SEARCHED);
    claim_list found = {.at = index->claims.at + first};
    while (found.count < most && by_exchange(&found.at[found.count], &key) == 0)
        found.count++;
    return found;
}

static struct link link_by_exchanges(const struct index *index, const struct spike *spike,
                                     const struct event *waiter, int64_t wait_ns)
{
    struct link best = {0};
    vec_each (exchange, &waiter->exchanges) {
        claim_list claims = claims_on(index, waiter, exchange);
        vec_each (claim, &claims)
            if (!in_chain(spike, claim->event))
                consider(&best, claim->event, explained_by(waiter, claim, wait_ns), true);
    }
    return best;
}

/* The part of a call's excess in which it could not have returned, because a rank on its node had
 * not yet arrived. If the caller was preempted or interrupted meanwhile, that cost it nothing. */
static int64_t certain_wait(const struct index *index, const struct event *waiter)
{
    int64_t longest_ns = 0;
    vec_each (exchange, &waiter->exchanges) {
        if (!exchange->is_lockstep && !listed(waiter->name, "MPI_Recv*"))
            continue;
        claim_list claims = claims_on(index, waiter, exchange);
        vec_each (claim, &claims) {
            const struct event *other = claim->event;
            if (other->process == waiter->process || other->place != AT_GAP || waiting_in(other) ||
                other->process->host_number != waiter->process->host_number ||
                other->end_ns > waiter->end_ns)
                continue;
            int64_t wait_ns = waiter->breakdown.excess_ns - (waiter->end_ns - other->end_ns);
            longest_ns = MAX(longest_ns, explained_by(waiter, claim, wait_ns));
        }
    }
    return longest_ns;
}

/* Whether a call may have waited for this rank other than at the exchange that it names: a sender
 * that is far ahead waits for buffer space, and some calls name none. */
static bool may_wait_for(const struct event *waiter, const struct timed_process *other)
{
    bool named_any = false;
    vec_each (exchange, &waiter->exchanges) {
        if (!exchange->is_awaited)
            continue;
        named_any = true;
        if (exchange->peer < 0 ? !exchange->is_lockstep : exchange->peer == other->rank)
            return true;
    }
    return !named_any;
}

static struct link link_by_time(const struct index *index, const struct spike *spike,
                                const struct event *waiter, int64_t wait_ns)
{
    struct link best = {0};
    struct event key = {.process = waiter->process, .end_ns = waiter->start_ns};
    size_t first = lower_bound(&(const struct event *){&key}, index->by_end.at, index->by_end.count,
                               sizeof(struct event *), by_host_and_end);
    for (size_t i = first; i < MIN(index->by_end.count, first + NEIGHBOURS_SEARCHED); i++) {
        const struct event *other = index->by_end.at[i];
        if (other->process->host_number != waiter->process->host_number ||
            other->end_ns > waiter->end_ns + (waiter->end_ns - waiter->start_ns))
            break;
        int64_t ns = MIN(MIN(wait_ns, other->breakdown.excess_ns), overlap(waiter, other));
        if (waiter->place == AT_REGION) { /* A region is slow when a call within it is. */
            if (other->place == AT_CALL && other->process == waiter->process &&
                other->thread == waiter->thread)
                consider(&best, other, ns, true);
        } else if (other->place != AT_REGION && !only_waits(other) &&
                   other->process->step == waiter->process->step && other->process->in_mpi &&
                   !in_chain(spike, other) && may_wait_for(waiter, other->process) &&
                   2 * ns >= wait_ns) {
            consider(&best, other, ns, false);
        }
    }
    return best;
}

/* Take up to `ns` from all causes, in proportion. Returns how much that was. */
static int64_t take_evenly(struct breakdown *breakdown, int64_t ns)
{
    int64_t total_ns = 0;
    for (enum cause cause = 0; cause < CAUSES; cause++)
        total_ns += breakdown->ns[cause];
    double share = MIN(1, (double)ns / (double)MAX(total_ns, 1));
    int64_t taken = 0;
    for (enum cause cause = 0; cause < CAUSES; cause++) {
        int64_t part = (int64_t)((double)breakdown->ns[cause] * share);
        breakdown->ns[cause] -= part;
        breakdown->measured_ns[cause] = MIN(breakdown->measured_ns[cause], breakdown->ns[cause]);
        taken += part;
    }
    return taken;
}

/* Put what the root lost, scaled to `ns`, in place of that much of the spike's time, its waiting
 * first. */
static void take_over_causes(struct spike *spike, const struct breakdown *root, int64_t ns)
{
    static const enum cause waiting[] = {CAUSE_UNEXPLAINED, CAUSE_PERIODIC, CAUSE_FIRST_CALL,
                                         CAUSE_COMPUTE,     CAUSE_BLOCKED,  CAUSE_BELOW_KERNEL,
                                         CAUSE_TIMER_TICK};
    struct breakdown *own = &spike->breakdown;
    int64_t moved = 0;
    for (size_t i = 0; i < COUNT_OF(waiting); i++) {
        int64_t part = MIN(own->ns[waiting[i]], ns - moved);
        own->ns[waiting[i]] -= part;
        own->measured_ns[waiting[i]] = MIN(own->measured_ns[waiting[i]], own->ns[waiting[i]]);
        moved += part;
    }
    moved += take_evenly(own, ns - moved);
    double scale = (double)moved / (double)MAX(root->excess_ns, 1);
    for (enum cause cause = 0; cause < CAUSE_UNEXPLAINED; cause++) {
        int64_t part = MIN(moved, (int64_t)((double)root->ns[cause] * scale));
        own->ns[cause] += part;
        own->measured_ns[cause] +=
            spike->matched ? MIN(part, (int64_t)((double)root->measured_ns[cause] * scale)) : 0;
        moved -= part;
    }
    own->ns[CAUSE_UNEXPLAINED] += moved;
}

static void follow(const struct index *index, struct spike *spike)
{
    const struct event *waiter = spike->event;
    int64_t carried_ns = waiting_in(waiter);
    if (waiter->place == AT_CALL)
        carried_ns = MAX(carried_ns, certain_wait(index, waiter));
    int64_t least_ns = MAX(1, waiter->breakdown.excess_ns / EXPLAINED_SHARE);
    for (int64_t wait_ns = carried_ns; wait_ns >= least_ns && spike->hops < MOST_HOPS;
         wait_ns = MIN(carried_ns, waiting_in(waiter))) {
        struct link link = link_by_exchanges(index, spike, waiter, wait_ns);
        if (link.ns < least_ns)
            link = link_by_time(index, spike, waiter, wait_ns);
        if (link.ns < least_ns || (spike->hops && link.ns < carried_ns / 2))
            break;
        spike->chain[spike->hops++] = waiter = link.event;
        spike->matched &= link.matched;
        carried_ns = link.ns;
    }
    if (spike->hops)
        take_over_causes(spike, &waiter->breakdown, carried_ns);
}

static bool is_spike(const struct event *event)
{
    const struct evidence *evidence = &event->evidence;
    if (event->place == AT_GAP || event->breakdown.excess_ns <= 0)
        return false;
    if (evidence->flags & EVIDENCE_FIRST)
        return evidence->usual_ns >= 0 &&
               evidence->duration_ns / FIRST_PASS_FACTOR > evidence->usual_ns;
    return evidence->flags & EVIDENCE_OVERDUE;
}

static int by_excess(const void *a, const void *b)
{
    return ORDER(((const struct spike *)b)->breakdown.excess_ns,
                 ((const struct spike *)a)->breakdown.excess_ns);
}

void latency_find_spikes(struct pool *pool, struct latency *latency)
{
    struct index index = {0};
    vec_each (event, &latency->events) {
        *vec_add(&index.by_end) = event;
        vec_each (exchange, &event->exchanges)
            if (event->place != AT_REGION && !is_fellow_victim(event, exchange))
                *vec_add(&index.claims) = (struct claim){event->process->step, exchange->sequence,
                                                         exchange->number, event, exchange};
    }
    vec_sort(&index.claims, by_exchange_and_excess);
    vec_sort(&index.by_end, by_host_and_end);
    /* A list that grows leaves its earlier copies in the pool. */
    latency->spikes.at = pool_array(pool, latency->events.count, sizeof(struct spike));
    latency->spikes.room = latency->events.count;
    vec_each (event, &latency->events) {
        if (!is_spike(event))
            continue;
        struct spike *spike = pool_add(pool, &latency->spikes);
        *spike = (struct spike){.event = event, .matched = true, .breakdown = event->breakdown};
        follow(&index, spike);
    }
    vec_sort(&latency->spikes, by_excess);
    free(index.claims.at);
    free(index.by_end.at);
}
