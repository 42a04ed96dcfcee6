#include "probe/calls/outliers.h"

#include "probe/calls/median.h"
#include "probe/core/objects.h"

enum {
    /* Less than this over the usual time is a few cache misses, not a spike. */
    LEAST_EXCESS_US = 3,
    /* With no interrupt, only a sleep can have taken the CPU away, and none is this short. */
    SHORTEST_SLEEP_US = 40,
    /* Spans this long are always looked at, so that what the kernel counted during an ordinary
     * one is not laid at the door of the next outlier. */
    LONG_SPAN_US = 250,
    /* An excess this large gets its evidence whatever the budget. */
    LARGE_EXCESS_US = 100,
    /* Reading counters may take one part in so many of the time, and burst to this much. */
    BUDGET_SHARE = 100,
    BUDGET_BURST_US = 2000,
    /* Calls after an outlier in which a rank's partners would still feel it. */
    FOLLOWED_CALLS = 64,
    /* Passes in which the shortest so far stands for the usual time. */
    FIRST_PASSES = 4,
    /* The most that a page fault costs: usually, and in a span that was mostly system time. */
    FAULT_US = 10,
    SLOW_FAULT_US = 200,
    /* The kernel counts system time in ticks, so less than this says nothing. */
    LEAST_SYSTEM_US = 4000,
};

/* A call's time depends on other ranks, and varies more than the program's own work does. */
static uint64_t threshold(const struct caller *caller, const struct baseline *baseline,
                          bool is_call)
{
    uint64_t margin = is_call ? larger(6 * baseline->spread, baseline->usual / 2)
                              : larger(4 * baseline->spread, baseline->usual / 32);
    return baseline->usual + larger(margin, LEAST_EXCESS_US * caller->microsecond);
}

static void learn(const struct caller *caller, const struct site *site, struct baseline *baseline,
                  uint64_t ticks, bool is_call)
{
    unsigned shift = site->passes < SETTLED_PASSES ? 2 : 5;
    uint64_t distance = larger(ticks, baseline->usual) - smaller(ticks, baseline->usual);
    if (site->passes < FIRST_PASSES) {
        baseline->usual = site->passes ? smaller(baseline->usual, ticks) : ticks;
        baseline->spread = baseline->usual / 16;
    } else {
        baseline->usual = toward(baseline->usual, ticks, shift);
        baseline->spread = toward(baseline->spread, distance, shift - 1);
    }
    baseline->limit =
        smaller(threshold(caller, baseline, is_call), LONG_SPAN_US * caller->microsecond);
}

/* A site counts in its function's histogram until it has shown that it is in a loop. Then it gets
 * one of its own, and its first passes move there. */
static void give_histogram(struct caller *caller, struct site *site, uint64_t call)
{
    struct call_log *log = caller->log;
    if (!site->histogram)
        site->histogram = (uint8_t)log->totals[site->function].histogram;
    if (site->passes > FIRST_PASSES || caller->site_histograms_used == SITE_HISTOGRAMS)
        return;
    uint64_t buckets = (uint64_t)site->early_buckets << BUCKET_NUMBER_BITS | bucket_of(call);
    site->early_buckets = (uint32_t)buckets;
    if (site->passes < FIRST_PASSES)
        return;
    unsigned own = FIRST_SITE_HISTOGRAM + caller->site_histograms_used;
    for (int pass = 0; pass < FIRST_PASSES; pass++, buckets >>= BUCKET_NUMBER_BITS) {
        unsigned bucket = buckets % (1U << BUCKET_NUMBER_BITS);
        log->histograms[site->histogram][bucket]--;
        log->histograms[own][bucket]++;
    }
    log->histogram_sites[caller->site_histograms_used++] = (uint16_t)(site - log->sites);
    site->histogram = (uint8_t)own;
}

void site_learn(struct caller *caller, struct site *site, uint64_t call, uint64_t gap)
{
    if (site == caller->log->sites)
        return;
    if (!site->is_patterned[0])
        learn(caller, site, &site->call, call, site->function < MPI_FUNCTIONS);
    if (!site->is_patterned[1])
        learn(caller, site, &site->gap, gap, false);
    site->is_patterned[0] = site->is_patterned[1] = false;
    site->passes += site->passes < SETTLED_PASSES;
    give_histogram(caller, site, call);
    /* Where a pass is long, an update costs nothing, and a change of pace is followed at once. */
    bool is_quick = call + gap < LONG_SPAN_US * caller->microsecond / 10;
    site->until_update = site->passes == SETTLED_PASSES && is_quick ? UPDATE_STRIDE - 1 : 0;
    site->all_passes += site->until_update + 1U;
}

static bool can_afford(struct caller *caller, uint64_t now)
{
    uint64_t earned = ticks_between(caller->credit_time, now) / BUDGET_SHARE;
    caller->credit = smaller(caller->credit + earned, BUDGET_BURST_US * caller->microsecond);
    caller->credit_time = now;
    return caller->credit > caller->usual_cost;
}

/* Book the time since `start` as the probe's own. Returns how much of it was not. */
static uint64_t pay(struct caller *caller, uint64_t start, uint64_t end)
{
    uint64_t cost = ticks_between(start, end);
    uint64_t plausible = 4 * caller->usual_cost + SHORTEST_SLEEP_US * caller->microsecond;
    uint64_t own = cost > plausible ? caller->usual_cost : cost;
    caller->usual_cost = toward(caller->usual_cost ? caller->usual_cost : own, own, 3);
    caller->credit -= smaller(caller->credit, own);
    caller->log->own_ticks += own;
    return cost - own;
}

void caller_catch_up(struct caller *caller, uint64_t now)
{
    caller_note_interrupt(caller);
    if (can_afford(caller, now)) {
        caller_read_counters(caller);
        pay(caller, now, read_ticks());
    }
    caller->now.own_ticks = caller->log->own_ticks;
}

static struct entry *reserve(struct caller *caller, uint64_t keep_free)
{
    struct call_log *log = caller->log;
    uint64_t produced = atomic_load_explicit(&log->produced, memory_order_relaxed);
    uint64_t queued = produced - atomic_load_explicit(&log->consumed, memory_order_acquire);
    if (queued == LOG_ENTRIES / 2)
        channel_ring(probe.channel);
    return queued + keep_free < LOG_ENTRIES ? &log->entries[produced % LOG_ENTRIES] : NULL;
}

static void publish(struct call_log *log)
{
    atomic_store_explicit(&log->produced, log->produced + 1, memory_order_release);
}

void caller_log_step(struct caller *caller, enum entry_type type, const struct step *step,
                     uint64_t ticks)
{
    struct entry *entry = step->sequence && !probe.has_withdrawn ? reserve(caller, 0) : NULL;
    if (!entry)
        return;
    entry->type = type;
    entry->link.step = *step;
    entry->link.ticks = ticks;
    publish(caller->log);
}

static void name_site(struct site *site)
{
    site->named = true;
    const struct link_map *object = objects_at((const void *)site->address);
    if (!object)
        return;
    struct message message = {
        .head = {.type = MESSAGE_SITE, .site = {site->address, site->address - object->l_addr}}};
    probe_attach(&message, PART_NAME, object->l_name);
    probe_send(&message);
}

static bool log_outlier(struct caller *caller, enum entry_type type, struct site *site,
                        struct outlier *outlier)
{
    static _Atomic uint64_t serial;
    struct call_log *log = caller->log;
    uint64_t excess = ticks_between(outlier->usual, outlier->ticks);
    /* When the recorder falls behind, the last of the room is for the large ones. */
    struct entry *entry = reserve(
        caller, excess < LARGE_EXCESS_US * caller->microsecond ? LOG_ENTRIES / 4 : STEPS_AWAITED);
    if (!entry) {
        log->dropped++;
        log->dropped_ticks += excess;
        caller->follow = 0;
        return false;
    }
    if (!site->named)
        name_site(site);
    outlier->address = site->address;
    outlier->function = site->function;
    outlier->site = (uint16_t)(site - log->sites);
    outlier->number = log->totals[site->function].count + (type == ENTRY_GAP);
    entry->type = type;
    entry->outlier = *outlier;
    publish(log);
    caller->follow = FOLLOWED_CALLS;
    caller->outlier_serial = ++serial;
    return true;
}

static void fill_evidence(struct outlier *outlier, const struct counters *before,
                          const struct counters *now, uint64_t microsecond)
{
    uint32_t system_us = now->system_us - before->system_us;
    if (system_us >= LEAST_SYSTEM_US && system_us * microsecond >= outlier->ticks / 2)
        outlier->flags |= OUTLIER_IN_KERNEL;
    outlier->flags |= OUTLIER_COUNTED | (now->cpu != before->cpu ? OUTLIER_MIGRATED : 0);
    outlier->off_cpu_ns =
        now->off_cpu_ns > before->off_cpu_ns ? now->off_cpu_ns - before->off_cpu_ns : 0;
    outlier->sleeps = now->sleeps - before->sleeps;
    outlier->preemptions = now->preemptions - before->preemptions;
    outlier->minor_faults = now->minor_faults - before->minor_faults;
    outlier->major_faults = now->major_faults - before->major_faults;
}

/* A step that always sleeps, or always faults, is not explained by doing so again. */
static void discount_the_usual(struct outlier *outlier, struct baseline *baseline)
{
    uint32_t asleep_us =
        outlier->sleeps ? (uint32_t)smaller((uint64_t)outlier->off_cpu_ns / 1000, UINT32_MAX) : 0;
    if (!(outlier->flags & OUTLIER_OVERDUE)) {
        baseline->usual_off_cpu_us = asleep_us;
        baseline->usual_faults = outlier->minor_faults;
    }
    outlier->off_cpu_ns -= (int64_t)smaller(asleep_us, baseline->usual_off_cpu_us) * 1000;
    outlier->minor_faults -= (uint32_t)smaller(outlier->minor_faults, baseline->usual_faults);
}

static uint64_t count_polls(const struct call_log *log)
{
    uint64_t polls = 0;
    for (unsigned function = FUNCTION_Test; function <= FUNCTION_Win_test; function++)
        polls += log->totals[function].count;
    return polls;
}

/* Whatever wakes another task interrupts us first, so the task often arrives while we look at that
 * very interrupt. Returns the time that was lost so, having read the counters again after it. */
static uint64_t read_counters_and_pay(struct caller *caller, struct span *span)
{
    uint64_t lost = 0;
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t start = span->end;
        caller_read_counters(caller);
        span->end = read_ticks();
        uint64_t not_ours = pay(caller, start, span->end);
        lost += not_ours;
        if (!not_ours)
            break;
    }
    return lost;
}

static struct long_span long_span_of(const struct site *site, const struct baseline *baseline,
                                     const struct outlier *outlier)
{
    return (struct long_span){.baseline = baseline,
                              .start = outlier->start,
                              .ticks = outlier->ticks,
                              .excess = outlier->ticks - baseline->usual,
                              .pass = site->all_passes - site->until_update};
}

/* Judge a long span by the pattern that expects it, if there is one. Returns whether there is. */
static bool judge_by_pattern(const struct caller *caller, const struct long_span *span,
                             struct outlier *outlier, bool is_call)
{
    const struct pattern *pattern = pattern_expecting(caller->patterns, span);
    if (!pattern)
        return false;
    outlier->usual = pattern->usual;
    if (outlier->ticks <=
        threshold(caller, &(struct baseline){.usual = pattern->usual, .spread = pattern->spread},
                  is_call))
        outlier->flags &= (uint16_t)~OUTLIER_OVERDUE;
    return true;
}

/* Regular sleeps, faults and signals stay spikes, since they have a cause that can be removed. */
static bool is_own_work(const struct caller *caller, const struct outlier *outlier, uint64_t excess)
{
    uint64_t fault_us = outlier->flags & OUTLIER_IN_KERNEL ? SLOW_FAULT_US : FAULT_US;
    uint64_t us = (outlier->sleeps || outlier->preemptions
                       ? (uint64_t)outlier->off_cpu_ns / 1000 + SHORTEST_SLEEP_US
                       : 0) +
                  outlier->minor_faults * fault_us;
    bool is_brief_interrupt =
        outlier->flags & OUTLIER_INTERRUPTED && excess < LARGE_EXCESS_US * caller->microsecond;
    return !is_brief_interrupt && us * caller->microsecond + outlier->signal_ticks < excess / 2;
}

bool caller_examine(struct caller *caller, struct span *span)
{
    if (probe.has_withdrawn)
        return false;
    struct site *site = span->site;
    struct baseline *baseline = span->type == ENTRY_GAP ? &site->gap : &site->call;
    const uint64_t us = caller->microsecond;
    const uint64_t end = span->end;
    enum entry_type type = span->type;
    struct outlier outlier = {.start = span->start,
                              .ticks = ticks_between(span->start, end),
                              .usual = baseline->usual,
                              .flags = span->flags};

    caller_note_interrupt(caller);
    bool interrupted = caller->now.interrupts != span->before->interrupts;
    if (caller->armed_flag)
        outlier.flags |= interrupted ? OUTLIER_INTERRUPTED : OUTLIER_UNDISTURBED;
    if (outlier.ticks > threshold(caller, baseline, type == ENTRY_CALL))
        outlier.flags |= site->passes ? OUTLIER_OVERDUE : OUTLIER_FIRST;
    /* Noise adds little to a long span, and a pattern is of another length altogether. */
    bool is_long =
        outlier.flags & OUTLIER_OVERDUE && outlier.ticks > baseline->usual + baseline->usual / 2;
    struct long_span long_span = long_span_of(site, baseline, &outlier);
    bool is_patterned =
        is_long && judge_by_pattern(caller, &long_span, &outlier, type == ENTRY_CALL);
    site->is_patterned[type == ENTRY_GAP] = is_patterned && !site->until_update;
    uint64_t excess = ticks_between(outlier.usual, outlier.ticks);
    outlier.own_ticks = caller->log->own_ticks - span->before->own_ticks;
    outlier.signal_ticks = caller->now.signal_ticks - span->before->signal_ticks;

    /* Nothing broke into it, it took as long as ever, and such spans neither sleep nor fault. */
    bool is_ordinary = !(outlier.flags & (OUTLIER_OVERDUE | OUTLIER_FIRST)) &&
                       site->passes == SETTLED_PASSES && !baseline->usual_off_cpu_us &&
                       !baseline->usual_faults;
    bool informative = interrupted || (outlier.ticks >= SHORTEST_SLEEP_US * us && !is_ordinary) ||
                       !caller->armed_flag;
    bool large =
        outlier.flags & (OUTLIER_OVERDUE | OUTLIER_FIRST) && excess >= LARGE_EXCESS_US * us;
    uint64_t lost = 0;
    if (informative && (can_afford(caller, end) || large)) {
        lost = read_counters_and_pay(caller, span);
        fill_evidence(&outlier, span->before, &caller->now, us);
        if (!is_patterned)
            discount_the_usual(&outlier, baseline);
    }
    if (is_long && (is_patterned || is_own_work(caller, &outlier, excess)))
        patterns_learn(caller->patterns, &long_span, us);
    outlier.cpu = caller->now.cpu;
    caller->now.own_ticks = caller->log->own_ticks;
    *span->before = caller->now;
    if (type == ENTRY_GAP) {
        uint64_t polls = count_polls(caller->log);
        outlier.flags |= polls != caller->polls_seen ? OUTLIER_POLLED : 0;
        caller->polls_seen = polls;
    }
    if (lost) {
        outlier.own_ticks += span->end - end - lost;
        outlier.ticks = span->end - span->start;
        outlier.flags |= site->passes ? OUTLIER_OVERDUE : OUTLIER_FIRST;
        if (lost > excess && type == ENTRY_CALL) /* The call itself was done by then. */
            type = ENTRY_GAP;
        else if (type == ENTRY_CALL)
            outlier.ticks = end - span->start;
    }
    /* Work that varies in length hides a lost CPU, but the other ranks feel it all the same. */
    bool lost_cpu = type != ENTRY_CALL && outlier.preemptions &&
                    outlier.ticks >= SHORTEST_SLEEP_US * us &&
                    outlier.off_cpu_ns >= SHORTEST_SLEEP_US * INT64_C(1000);
    if (site == caller->log->sites ||
        !(lost_cpu || outlier.flags & (OUTLIER_OVERDUE | OUTLIER_FIRST)))
        return false;
    return log_outlier(caller, type, site, &outlier) && type == span->type;
}
