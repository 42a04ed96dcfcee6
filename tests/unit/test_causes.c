/* Synthetic evidence, for the causes that cannot be staged here. */
#include "unit.h"

#include "base/causes.h"
#include "base/clock.h"

static void expect(int64_t duration_ns, struct evidence evidence, enum cause cause, bool measured)
{
    evidence.flags |= EVIDENCE_OVERDUE;
    evidence.duration_ns = duration_ns;
    evidence.switched_out_ns = -1;
    struct breakdown breakdown = explain_span(&evidence);
    int64_t sum = 0;
    for (enum cause each = 0; each < CAUSES; each++)
        sum += breakdown.ns[each];
    assert_int_equal(sum, duration_ns);
    assert_string_equal(cause_names[main_cause(&breakdown)], cause_names[cause]);
    assert_int_equal(breakdown.measured_ns[cause] > 0, measured);
}

#define MS MILLISECOND
#define PREEMPTED(ns) .off_cpu_ns = (ns), .run_queue_ns = (ns), .preemptions = 1

TEST(losing_the_cpu_is_told_apart_by_who_took_it)
{
    expect(MS, (struct evidence){PREEMPTED(MS)}, CAUSE_PREEMPTED, true);
    expect(MS, (struct evidence){PREEMPTED(MS), .throttled_ns = MS}, CAUSE_THROTTLED, false);
    expect(MS, (struct evidence){PREEMPTED(MS), .recorder_ns = MS}, CAUSE_JOBVET, true);
    expect(40000, (struct evidence){PREEMPTED(20000), .flags = EVIDENCE_MIGRATED}, CAUSE_MIGRATED,
           false);
    expect(MS, (struct evidence){.off_cpu_ns = MS, .flags = EVIDENCE_VIRTUAL}, CAUSE_STEAL, true);
}

TEST(a_call_that_yields_is_waiting)
{
    expect(MS, (struct evidence){.flags = EVIDENCE_IN_CALL, .off_cpu_ns = MS, .preemptions = 200},
           CAUSE_UNEXPLAINED, false);
    expect(MS, (struct evidence){.flags = EVIDENCE_IN_CALL, PREEMPTED(MS)}, CAUSE_PREEMPTED, true);
}

TEST(a_sleep_for_a_major_fault_is_a_page_fault)
{
    expect(MS, (struct evidence){.off_cpu_ns = MS, .sleeps = 1}, CAUSE_BLOCKED, true);
    expect(MS, (struct evidence){.off_cpu_ns = MS, .sleeps = 1, .major_faults = 1},
           CAUSE_PAGE_FAULT, true);
    expect(MS, (struct evidence){.off_cpu_ns = MS, .sleeps = 2, .major_faults = 1},
           CAUSE_PAGE_FAULT, false);
    expect(SECOND, (struct evidence){.off_cpu_ns = SECOND, .sleeps = 2, .major_faults = 1},
           CAUSE_BLOCKED, true);
}

TEST(a_sleep_during_a_walk_of_the_page_tables_is_jobvets)
{
    expect(MS, (struct evidence){.off_cpu_ns = MS, .sleeps = 1, .walk_ns = MS}, CAUSE_JOBVET,
           false);
}

TEST(short_stops_go_by_the_interrupt_flag)
{
    expect(21000, (struct evidence){.flags = EVIDENCE_INTERRUPTED, .timer_ticks = 1},
           CAUSE_TIMER_TICK, false);
    expect(21000, (struct evidence){.flags = EVIDENCE_INTERRUPTED}, CAUSE_INTERRUPT, false);
    expect(21000,
           (struct evidence){.flags = EVIDENCE_INTERRUPTED, .interrupts = 1, .interrupt_ns = 15000},
           CAUSE_INTERRUPT, true);
    expect(21000, (struct evidence){.flags = EVIDENCE_UNDISTURBED | EVIDENCE_ON_GRID},
           CAUSE_BELOW_KERNEL, false);
    expect(MS, (struct evidence){.flags = EVIDENCE_UNDISTURBED | EVIDENCE_SMI}, CAUSE_BELOW_KERNEL,
           false);
    expect(21000, (struct evidence){.flags = EVIDENCE_INTERRUPTED | EVIDENCE_SHOOTDOWNS},
           CAUSE_TLB_SHOOTDOWN, false);
    expect(21000, (struct evidence){.flags = EVIDENCE_UNDISTURBED}, CAUSE_COMPUTE, false);
    expect(21000, (struct evidence){.flags = EVIDENCE_UNDISTURBED | EVIDENCE_IN_CALL},
           CAUSE_UNEXPLAINED, false);
    expect(21000, (struct evidence){.off_cpu_ns = -1}, CAUSE_UNEXPLAINED, false);
}

TEST(a_small_event_does_not_explain_a_long_delay)
{
    struct evidence tick = {.flags = EVIDENCE_INTERRUPTED, .timer_ticks = 1, .minor_faults = 2};
    expect(MS, tick, CAUSE_COMPUTE, false);
    tick.flags |= EVIDENCE_IN_CALL;
    expect(MS, tick, CAUSE_UNEXPLAINED, false);
    tick.flags |= EVIDENCE_FIRST;
    expect(MS, tick, CAUSE_FIRST_CALL, false);
}

TEST(slow_faults_explain_a_span_only_if_it_was_system_time)
{
    struct evidence faults = {.flags = EVIDENCE_INTERRUPTED, .minor_faults = 500};
    expect(30 * MS, faults, CAUSE_COMPUTE, false);
    faults.flags |= EVIDENCE_IN_KERNEL;
    expect(30 * MS, faults, CAUSE_PAGE_FAULT, false);
    faults.minor_faults = 5;
    expect(30 * MS, faults, CAUSE_COMPUTE, false);
}

TEST(time_spent_polling_or_without_evidence_is_not_called_compute)
{
    expect(MS, (struct evidence){.flags = EVIDENCE_POLLED}, CAUSE_UNEXPLAINED, false);
    expect(MS,
           (struct evidence){.off_cpu_ns = -1, .run_queue_ns = -1, .sleeps = -1, .preemptions = -1},
           CAUSE_UNEXPLAINED, false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(losing_the_cpu_is_told_apart_by_who_took_it),
        CASE(a_call_that_yields_is_waiting),
        CASE(a_sleep_for_a_major_fault_is_a_page_fault),
        CASE(a_sleep_during_a_walk_of_the_page_tables_is_jobvets),
        CASE(short_stops_go_by_the_interrupt_flag),
        CASE(a_small_event_does_not_explain_a_long_delay),
        CASE(slow_faults_explain_a_span_only_if_it_was_system_time),
        CASE(time_spent_polling_or_without_evidence_is_not_called_compute),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
