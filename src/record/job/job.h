/* The job's processes and threads on this node, for as long as they live. The probe reports each
 * process as it starts, which catches short ones. Scanning /proc finds those without a probe. */
#pragma once

#include "base/cpus.h"
#include "base/map.h"
#include "protocol/files.h"
#include "protocol/message.h"
#include "sources/cgroup.h"
#include "sources/task.h"
#include "store/writer.h"

struct tracked_cgroup {
    int64_t id;
    char *membership;
    struct cgroup cgroup;
    char *cpus;
    bool cpus_changed;
    int64_t first_throttled_ns; /* its total before the job began; 0 if that is not known */
};

enum { SAMPLE_TIMES = 64 };

/* So many processes, and so many threads, are told apart however brief they are. */
enum { ITEMISED_TASKS = 500 };

enum { RECENT_TIDS = 1 << 18 };

struct tracked_thread {
    struct thread_row row;
    struct tracked_process *process;
    bool dirty, gone;
    bool has_own_row; /* it has been stored, or another row names it */
    bool is_merged;   /* into a shared row: see brief_tasks.h */
    bool predates; /* it ran before the recording began, and its counts must not start from zero */
    struct task_file schedstat, stat;
    int64_t values[THREAD_VALUES];
    int64_t earlier[THREAD_VALUES]; /* see earlier.h */
    bool values_changed;
    unsigned looks;
    int64_t unread_ns; /* that it has run or waited since its stat was read */
    uint64_t mask_hash;

    char *cpus;                 /* the last binding that was stored */
    struct binding_row pending; /* a newer one, if `cpus` in it is set, that has yet to last */
    /* When that one was read from outside, if a probe's message about it may be on its way; or 0.
     */
    int64_t observed_ns;
    VEC(struct binding_row) unstored_bindings;
    unsigned bindings_stored;
    bool bound_by_call;

    int64_t *interruption_times; /* the latest SAMPLE_TIMES, or NULL */
    unsigned interruption_count;
};

/* When the recorder walked a process's pages, on CLOCK_MONOTONIC: see budget.h. */
struct walk {
    int64_t start_ns, end_ns;
};

/* What a process that predates the recording had used by then: see earlier.h. */
struct earlier_use {
    int64_t values[PROCESS_VALUES];
    int parent_pid;
    int64_t last_children_ns; /* as last read */
    VEC(struct earlier_child {
        int pid;
        int64_t cpu_ns; /* with its own descendants' */
    })
    children; /* that it has yet to reap */
};

/* What is behind a descriptor: a disk or a file server, tmpfs, or no file at all. */
enum medium { MEDIUM_STORAGE, MEDIUM_MEMORY, MEDIUM_NONE, MEDIA };

/* What the probe has counted, on all mounts. */
struct probed_io {
    int64_t counts[MEDIA][FILE_COUNTS];
};

struct tracked_process {
    struct process_row row;
    bool dirty, gone;
    bool predates;       /* as for a thread */
    bool elsewhere;      /* see process_is_elsewhere() */
    bool holds_recorder; /* a root that has not ended */
    int supervisor;
    struct task_file stat, statm, io_file;
    struct task_file holder_stat; /* of the supervisor, or else of the root itself */
    char *seen_name;              /* in /proc, where a change hints at an exec */
    char *reported_name;          /* as of the last message; /proc may be an exec ahead */
    struct tracked_cgroup *cgroup;
    int64_t cgroup_changed_ns;       /* when its CPUs last did, or 0 */
    int parent_pid;                  /* as in /proc, or as it was first told; or 0 */
    uint64_t stack_start;            /* as in /proc, or 0 */
    int64_t faults, children_faults; /* page faults, which show that it has grown or reaped */
    int64_t high_water_bytes;        /* of its present program, or 0 */
    bool has_own_memory;             /* it is known not to run in its parent's, as after vfork() */
    bool ignores_children;           /* so the kernel keeps no count of them */
    bool has_io;
    struct io_counts io;
    int64_t storage_at_calls[IO_DIRECTIONS]; /* io.storage_bytes when the calls were last read */
    struct probed_io probed_io;
    struct walk walks[4]; /* the latest */
    unsigned walk_count;
    int64_t values[PROCESS_VALUES];
    struct earlier_use earlier;
    bool values_changed;
    VEC(struct tracked_thread *) threads;
    size_t threads_after_merge;
    VEC(struct moment_row) unstored_moments;
    struct tracked_thread *main; /* also the first of `threads` */
};

struct job {
    struct store_writer *store;
    int64_t start_ns;       /* CLOCK_MONOTONIC */
    struct map processes;   /* by pid */
    struct map threads;     /* by tid */
    struct map supervisors; /* pid to struct supervisor */
    struct map software;    /* hashes of what software.c has stored */
    struct map executables; /* by the key in MESSAGE_EXEC */
    VEC(struct tracked_cgroup *) cgroups;
    struct words named_hosts;
    int64_t process_count, thread_count;
    struct {
        struct map kinds;
        struct map merged_parents; /* from a process's id to that of its shared row */
        int64_t merged;
        uint8_t recent_tids[RECENT_TIDS / 8]; /* a bit for each merged since the last sample */
    } brief;                                  /* see brief_tasks.h */
    int observer; /* a jobvet among its descendants that is no part of it, or 0 */
    bool is_full;
    bool has_failed;          /* a root has ended badly */
    bool has_unread_messages; /* as behind a sender that was preempted while it wrote */
    uint32_t roots_seen;
    int64_t roots_expected;
    struct probed_io unowned_io; /* of processes that are not known, or not told apart */
    int64_t unstored_bytes;      /* written to files, but to no storage, as on tmpfs */
    int64_t memory_bytes;
    /* The least and the most that its peak in the latest interval can have been. */
    int64_t peak_floor_bytes, peak_ceiling_bytes;
    int64_t run_ns, wait_ns; /* of all threads in the latest interval */
    hwloc_bitmap_t busy_cpus;
    bool leaves_no_cpu;       /* for the recorder, whose work then holds the job up */
    const char *counter_user; /* why no hardware counter may be open, or NULL */

    /* The members of these names in struct collector. Either may be NULL. */
    void (*program_ends)(void *listener, struct tracked_process *process);
    void (*process_ends)(void *listener, struct tracked_process *process);
    void *listener;
};

/* A jobvet that waits for a root, and inherits its orphans. */
struct supervisor {
    int root;
    int64_t root_start_ticks;
};

void job_init(struct job *job, struct store_writer *store, int64_t start_ns);
void job_clear(struct job *job);

/* Nanoseconds since the recording began, never negative. */
int64_t job_time(const struct job *job, int64_t monotonic);

/* Whether more processes and threads may be added. If not, the recording says so. */
bool job_has_room(struct job *job);

struct tracked_process *job_add_process(struct job *job, int pid, int parent_pid, int64_t time_ns);
struct tracked_thread *job_add_thread(struct job *job, struct tracked_process *process, int tid,
                                      int64_t time_ns);

/* Take over `command` and `variables` as the process's program, and work out its rank. */
void job_set_program(struct job *job, struct tracked_process *process, int parent_pid,
                     struct words *command, struct words *variables);

/* Note the hosts that a launcher was told to use, so that a missing one can be named. */
void job_note_hosts(struct job *job, const struct words *command, int pid);

void job_end_thread(struct tracked_thread *thread, int64_t time_ns);
void job_end_process(struct tracked_process *process, int64_t time_ns);

/* Forget the brief threads of a process that have ended, and keep their totals. */
void job_merge_threads(struct job *job, struct tracked_process *process, int64_t time_ns);

/* Raise a counter, of which messages and /proc may each have the later reading. */
static inline void raise_value(int64_t *value, bool *changed, int64_t reading)
{
    *changed |= reading > *value;
    *value = MAX(*value, reading);
}

/* 0 if it is not known. */
static inline int64_t process_resident_bytes(const struct tracked_process *process)
{
    return MAX(0, process->values[PROCESS_PRIVATE_BYTES]) +
           MAX(0, process->values[PROCESS_SHARED_BYTES]);
}

static inline bool process_has_reaped(const struct tracked_process *process)
{
    return process->children_faults > 0 || process->values[PROCESS_CHILDREN_NS] > 0;
}

/* How much of a span on CLOCK_MONOTONIC the latest walks of its pages took. */
int64_t process_walked_ns(const struct tracked_process *process, int64_t start_ns,
                          int64_t duration_ns);

/* Sampling a thread's stack or reading its counters interrupts it, so the spike that may follow is
 * jobvet's own. */
void thread_note_interruption(struct tracked_thread *thread, int64_t time_ns);
int64_t thread_interruptions_within(const struct tracked_thread *thread, int64_t start_ns,
                                    int64_t duration_ns);

/* How things stood before the job began. The recorder shares the job's quota, and may not get to
 * look until much later. */
struct initial_state {
    int64_t start_ns;              /* CLOCK_MONOTONIC */
    struct tracked_cgroup *cgroup; /* the caller's, or NULL */
    struct throttling throttling;  /* `periods` is -1 without a quota */
};

struct initial_state initial_state_read(void);
void initial_state_clear(struct initial_state *initial);

/* Take the initial state over, as the first sample. */
void job_begin(struct job *job, struct initial_state *initial);

/* Look up the process's cgroup afresh. Returns whether its CPUs are others than before. */
bool job_find_cgroup(struct job *job, struct tracked_process *process);
void job_clear_cgroups(struct job *job);

/* Give the store what has changed, and forget what has gone. */
void job_store(struct job *job);

/* Store and forget one process at once, because its pid has been reused. */
void job_retire(struct job *job, struct tracked_process *process);

/* Whether a root is still running. */
bool job_is_held(struct job *job);

/* messages.c: act on a message. */
void job_read_message(struct job *job, const struct message *message);

/* Note the launcher that is above a process but not part of the job, for a fix to rewrite. */
void job_note_launcher_above(struct job *job, int pid);

/* observe.c: read every process and thread from outside. */
void job_observe(struct job *job, int64_t time_ns, int64_t interval_ns);

/* Read one thread, or for NULL all of a process, between samples because they are about to end. */
void job_observe_last(struct job *job, struct tracked_process *process,
                      struct tracked_thread *thread, int64_t time_ns);

/* observe_usage.c: a process's memory, and the kernel's counts of its I/O. */
void process_read_memory(const struct job *job, struct tracked_process *process,
                         const struct task_stat *stat);
void process_read_io(struct tracked_process *process);

/* Take what a process, or the supervisor that reaped it, has said of those at its end. */
void process_take_last_usage(struct tracked_process *process, const struct message_head *end);

/* bindings.c: a thread was seen with a binding. The row's strings are copied. */
void binding_seen(struct job *job, struct tracked_thread *thread, const struct binding_row *seen);

/* Store a pending binding if it has lasted until `time_ns`; with INT64_MAX, in any case. */
void binding_settle(struct tracked_thread *thread, int64_t time_ns);
const char *binding_current(const struct tracked_thread *thread);
