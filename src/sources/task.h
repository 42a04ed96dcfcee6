/* Processes and threads, as /proc shows them to an ordinary user. */
#pragma once

#include <sys/types.h>

#include "base/sysroot.h"

struct task_stat {
    char name[64];
    char state;
    int parent;
    int threads;
    int cpu; /* where it last ran */
    int64_t cpu_ns, user_ns, system_ns;
    int64_t minor_faults, major_faults;
    int64_t children_faults; /* of those that it has reaped */
    bool ignores_children;   /* SIGCHLD, that is */
    uint64_t stack_start;    /* the same as the parent's after a fork, until an exec */
    int64_t children_cpu_ns; /* of those that it has reaped */
    int64_t start_ticks;
};

bool task_stat_parse(const char *text, struct task_stat *stat);
bool task_stat_read(int pid, struct task_stat *stat);

/* 'R', 'S' and so on; 'X' if it has gone. */
char thread_state(int pid, int tid);

/* Whether any of its threads runs, or waits for a CPU. */
bool process_is_runnable(int pid);

/* A file of one task that is read at every sample. It stays open while descriptors last, which is
 * five times cheaper and also cannot come to mean another task with the same id. */
struct task_file {
    int fd; /* 0: not open */
};

/* Read /proc/PID/task/TID/NAME, or /proc/PID/NAME for a `tid` of 0. Returns 0 or -errno. */
int task_file_read(struct task_file *file, int pid, int tid, const char *name, char *text,
                   size_t room);
void task_file_close(struct task_file *file);

/* Raise this process's limit on descriptors, for task_file_read() to use. */
void task_files_make_room(void);

/* Take descriptors for good from those that are meant for open task files. False if too few are
 * left. */
bool task_files_give_way(int descriptors);

/* False where the kernel keeps no such statistics. */
bool schedstat_parse(const char *text, int64_t *run_ns, int64_t *wait_ns);

/* All that a process's threads have used, ended ones too; or -1. */
int64_t process_cpu_ns(int pid);

/* The largest resident size of a process's present program; or -1. */
int64_t process_high_water_bytes(int pid);

/* Whether two processes run in one address space. */
bool processes_share_memory(int pid, int other);

/* -1 where the kernel does not say. */
int64_t thread_migrations(int pid, int tid);

/* Fill `mask`, of `room` bytes, with a thread's binding. Returns its size, or 0. */
size_t thread_mask(int tid, void *mask, size_t room);

/* Why the probe is not in a process: "static", "setuid" or "container"; or NULL if it could be. */
const char *process_unprobeable(int pid);

/* Whether a process in our process table is on another host. That is so in test clusters whose
 * nodes are namespaces; a container has either the host's network or pids of its own. */
bool process_is_elsewhere(int pid);

/* Call `visit` for each number in a directory such as /proc. `inode` changes when a pid is reused.
 */
void each_numbered_entry(int directory_fd, void (*visit)(int number, uint64_t inode, void *data),
                         void *data);

/* The same for /proc, leaving out most pids below `least`. */
void each_process_from(int proc_fd, int least, void (*visit)(int pid, uint64_t inode, void *data),
                       void *data);
