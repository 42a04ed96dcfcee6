/* Sampling the threads that sleep. One that has not run since it was read is where it was. */
#include <stdlib.h>

#include "base/clock.h"
#include "record/stacks/stacks.h"

enum {
    /* Threads that are read at one sample; the others have their turn later. */
    MOST_READ = 12,
    /* So many threads are a pool, in which a few stand for all. */
    CROWD = 128,
    MOST_READ_OF_CROWD = 4,
    /* Those that have come to rest need reading only once, so more of them are taken. */
    MOST_RESTING = 64,
    /* Descriptors that are looked at in one sample, to find who is at the other end of pipes. */
    PIPE_EFFORT = 2000,
    MOST_PIPES = 4096,
};

/* A thread that wanted a CPU for more of the interval is not worth a look. */
#define BUSY_SHARE 0.95

/* Who has a pipe open can change. */
#define PIPE_MEMORY_NS (10 * SECOND)

/* A child that has just been forked may not be known yet, so a search is repeated for this long. */
#define PIPE_SEARCH_NS SECOND

struct pipe_end {
    int64_t process;
    int64_t first_sought_ns, due_ns;
};

struct round {
    struct stacks *stacks;
    int64_t time_ns;
    int pipe_effort;
};

/* A shell holds the pipes of its children, so the youngest process counts. */
static int64_t find_pipe_end(struct round *round, const struct tracked_process *waiting,
                             uint64_t inode, bool writer)
{
    int64_t found = UNKNOWN;
    map_each (slot, &round->stacks->job->processes) {
        const struct tracked_process *process = slot->value;
        if (process != waiting && process->row.id > found && process->row.end_ns == UNKNOWN &&
            round->pipe_effort > 0 &&
            process_has_pipe((int)process->row.pid, inode, writer, &round->pipe_effort))
            found = process->row.id;
    }
    return found;
}

/* NULL if this sample has no effort left for a new pipe. */
static const struct pipe_end *other_end(struct round *round, const struct tracked_process *waiting,
                                        const struct blocked_thread *blocked)
{
    struct map *pipes = &round->stacks->pipes;
    bool writer = blocked->activity == ACTIVITY_PIPE_READ;
    int64_t key = (int64_t)(blocked->pipe << 1 | writer);
    struct pipe_end *end = map_get(pipes, key);
    if (round->pipe_effort <= 0 || (end && round->time_ns <= end->due_ns))
        return end;
    if (!end) {
        if (pipes->count >= MOST_PIPES)
            map_free_values(pipes);
        map_put(pipes, key, end = xcalloc(1, sizeof(*end)));
        end->first_sought_ns = round->time_ns;
    }
    end->process = find_pipe_end(round, waiting, blocked->pipe, writer);
    bool is_still_sought =
        end->process == UNKNOWN && round->time_ns - end->first_sought_ns < PIPE_SEARCH_NS;
    end->due_ns = round->time_ns + (is_still_sought ? 0 : MIN(PIPE_MEMORY_NS, round->time_ns / 2));
    return end;
}

static void read_wait(struct round *round, const struct tracked_thread *thread)
{
    struct stacks *stacks = round->stacks;
    struct followed_thread *followed = stacks_thread(stacks, thread);
    int64_t ns = round->time_ns - followed->looked_ns;
    followed->looked_ns = round->time_ns;
    struct blocked_thread blocked;
    if (!blocked_thread_read((int)thread->process->row.pid, followed->tid, &blocked))
        return;
    const struct pipe_end *end = blocked.pipe ? other_end(round, thread->process, &blocked) : NULL;
    struct sighting seen = {.activity = blocked.activity,
                            .may_time_out = blocked.may_time_out,
                            .time_ns = round->time_ns,
                            .ns = ns,
                            .since_ns = followed->ran_by_ns,
                            .peer = end ? end->process : UNKNOWN,
                            .path = stack_table_name(stacks->output.table, blocked.path)};
    struct sampled_process *process = stacks_process(stacks, thread->process);
    struct frame_list frames = {0};
    walk_blocked(&process->walked, &blocked, &frames);
    stacks_add_python(process, followed->tid, blocked.futex, &seen, &frames);
    thread_log_add(&followed->log, &stacks->output, &seen, &frames);
    followed->is_current = true;
    followed->current_until_ns = !blocked.pipe ? INT64_MAX : end ? end->due_ns : 0;
    /* Its library may be newer than the list of mappings, so try again, ever more rarely. */
    if (blocked.pc && !frames.count)
        followed->current_until_ns =
            MIN(followed->current_until_ns, 2 * round->time_ns - followed->ran_by_ns);
    free(blocked.path);
}

struct candidate {
    const struct tracked_thread *thread;
    int64_t looked_ns;
};

typedef VEC(struct candidate) candidate_list;

static int longest_unread_first(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    return a->looked_ns != b->looked_ns ? ORDER(a->looked_ns, b->looked_ns)
                                        : ORDER(a->thread->row.id, b->thread->row.id);
}

static void read_some(struct round *round, candidate_list *candidates, size_t most)
{
    vec_sort(candidates, longest_unread_first);
    for (size_t i = 0; i < MIN(candidates->count, most); i++)
        read_wait(round, candidates->at[i].thread);
    free(candidates->at);
}

void stacks_sample_waits(struct stacks *stacks, int64_t time_ns)
{
    candidate_list waking = {0};
    candidate_list resting = {0};
    map_each (slot, &stacks->job->threads) {
        const struct tracked_thread *thread = slot->value;
        if (thread->gone || thread->row.end_ns != UNKNOWN || thread->process->elsewhere)
            continue;
        struct followed_thread *followed = stacks_thread(stacks, thread);
        int64_t ran_ns = thread->values[THREAD_RUN_NS] - followed->run_ns;
        followed->run_ns = thread->values[THREAD_RUN_NS];
        if (ran_ns) {
            followed->ran_by_ns = time_ns;
            followed->is_current = false;
        }
        bool is_busy = (double)ran_ns > BUSY_SHARE * (double)(time_ns - stacks->sampled_ns);
        if (is_busy || (followed->is_current && time_ns <= followed->current_until_ns &&
                        thread_log_extend(&followed->log, &stacks->output, time_ns,
                                          time_ns - followed->looked_ns)))
            followed->looked_ns = time_ns;
        else if (ran_ns)
            *vec_add(&waking) = (struct candidate){thread, followed->looked_ns};
        else
            *vec_add(&resting) = (struct candidate){thread, followed->looked_ns};
    }
    struct round round = {stacks, time_ns, PIPE_EFFORT};
    read_some(&round, &waking, waking.count < CROWD ? MOST_READ : MOST_READ_OF_CROWD);
    read_some(&round, &resting, MOST_RESTING);
}
