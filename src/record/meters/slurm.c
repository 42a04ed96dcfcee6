/* What only Slurm's controller knows: the job's time limit, and why it was ended. The first node of
 * a launch asks once, and once more if the launch ends badly. */
#include <stdlib.h>

#include "base/clock.h"
#include "record/meter.h"
#include "record/termination.h"
#include "sources/squeue.h"

/* A script of many brief steps must not flood the controller. */
#define FIRST_QUESTION_NS SECOND

/* The job's end waits for this answer. */
#define LAST_ANSWER_NS (300 * MILLISECOND)

struct slurm {
    struct job *job;
    struct words variables; /* of a root, if this node is the one to ask */
    struct squeue question;
    bool looked, asked, asked_last;
};

static void *create(const struct meter_setup *setup)
{
    struct slurm *slurm = xcalloc(1, sizeof(*slurm));
    slurm->job = setup->job;
    return slurm;
}

static void read_letter(void *state, const struct letter *letter)
{
    struct slurm *slurm = state;
    const struct tracked_process *root = map_get(&slurm->job->processes, letter->head.pid);
    if (slurm->looked || letter->head.type != MESSAGE_ROOT || !root)
        return;
    slurm->looked = true;
    if (words_lookup(&root->row.variables, "SLURM_JOB_ID") &&
        parse_int(words_lookup(&root->row.variables, "SLURM_NODEID"), 0) == 0)
        sysroot_read_words(&live_system, &slurm->variables, "/proc/%d/environ", letter->head.pid);
}

static void store_answer(struct slurm *slurm, int64_t timeout_ns)
{
    struct store_writer *store = slurm->job->store;
    struct words fields = {0};
    if (squeue_answer(&slurm->question, timeout_ns, &fields)) {
        if (slurm->asked_last) {
            store_fact(store, "slurm_last_state", fields.at[SQUEUE_STATE]);
            store_fact(store, "slurm_last_reason", fields.at[SQUEUE_REASON]);
        }
        store_fact(store, "slurm_limit", fields.at[SQUEUE_LIMIT]);
        store_fact(store, "slurm_elapsed", fields.at[SQUEUE_ELAPSED]);
        store_fact_int(store, "slurm_answered_ns", job_time(slurm->job, monotonic_ns()));
    }
    words_clear(&fields);
}

static void ask_last(struct slurm *slurm)
{
    if (!slurm->asked_last)
        squeue_ask(&slurm->question, &slurm->variables);
    slurm->asked = slurm->asked_last = true;
}

static void sample(void *state)
{
    struct slurm *slurm = state;
    store_answer(slurm, 0);
    if (termination_seen()) {
        ask_last(slurm);
    } else if (!slurm->asked && slurm->looked &&
               job_time(slurm->job, monotonic_ns()) >= FIRST_QUESTION_NS) {
        slurm->asked = true;
        squeue_ask(&slurm->question, &slurm->variables);
    }
}

static void process_ends(void *state, struct tracked_process *process)
{
    struct slurm *slurm = state;
    /* Shells and launchers pass a signal on as 128 plus its number. */
    if (process->row.is_root > 0 && (process->row.signal > 0 || process->row.exit_status > 128))
        ask_last(slurm);
}

static void destroy(void *state)
{
    struct slurm *slurm = state;
    store_answer(slurm, slurm->asked_last ? LAST_ANSWER_NS : 0);
    squeue_abandon(&slurm->question);
    words_clear(&slurm->variables);
    free(slurm);
}

const struct meter meter_slurm = {
    .create = create,
    .sample = sample,
    .destroy = destroy,
    .read_letter = read_letter,
    .process_ends = process_ends,
};
