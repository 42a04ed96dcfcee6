/* The library that is preloaded into every process of the job. It starts no thread, keeps no
 * descriptor, allocates nothing from the program's heap and leaves errno alone. */
#pragma once

#include "protocol/channel.h"
#include "protocol/describe.h"
#include "protocol/raw.h"
#include "protocol/ticket.h"

/* Export a function as `name`, whatever the system headers declare under that name. */
#define EXPORT_AS(name) __asm__(#name) __attribute__((visibility("default")))

/* For an array of a KiB or more. The linker sorts it behind the small variables, which then share
 * the page that the loader has written already. */
#define BULKY __attribute__((section(".bss.zz_large")))

struct probe {
    struct channel *channel; /* NULL when this process is not recorded */
    struct ticket ticket;
    char *ticket_text; /* in the environment that children inherit */
    int pid;
    bool has_withdrawn; /* it may make no more system calls of its own */
    bool forked; /* a child that has not called exec: its parent's locks may be held for ever */
    bool in_mpi_init;
};

extern struct probe probe;

/* Whether the caller should report. It starts the probe if another library's constructor ran first,
 * and is false in a vfork() child, which shares this memory but is another process. */
bool probe_active(void);

/* Send as this process. A `tid` of 0 becomes the calling thread. */
void probe_send(struct letter *letter);

/* Attach a string, which may be NULL. */
void probe_attach(struct letter *letter, enum message_part part, const char *text);

/* Record that the process has reached a named point, with its binding. */
void probe_moment(const char *name);

/* Make this node's recorder exist and count this process as a root. NULL if that fails. */
struct channel *probe_join(char *ticket_text, char *const *envp);

/* If `program` starts containers, take the probe and Open MPI's agent out of its environment. */
void probe_stay_outside_containers(const char *program, const char *ticket, char **envp);

/* A system call is about to be made that may forbid those of the probe. */
void sandbox_see_syscall(long number, long first, long second, long third);

/* Send the last counters of every thread of the process. `is_repeated` if the job has run its
 * program before. */
void threads_report_all(bool is_repeated);

/* Have threads_ended() called when the calling thread ends. */
void threads_watch_end(void);

/* Read a schedstat file. False if there is none. */
bool read_schedstat(long directory, const char *path, int64_t *run_ns, int64_t *wait_ns);
