/* What a file says of its launch and its node as a whole. A NULL string and a negative number are
 * unknown; lists are never NULL. */
#pragma once

#include "base/words.h"

/* How the file came to be written. */
enum recording_form {
    FORM_OUTER,    /* jobvet run -- LAUNCHER PROGRAM */
    FORM_INNER,    /* LAUNCHER jobvet run -- PROGRAM */
    FORM_JOINED,   /* by a rank that the outer form reached on another node */
    FORM_ATTACHED, /* jobvet attach */
    FORM_AUDIT,    /* jobvet audit -o: settings and CPUs, but no job */
    FORM_UNKNOWN,
};

/* What squeue answered. */
struct slurm_facts {
    double elapsed_seconds, limit_seconds;
    int64_t answered_ns;
    const char *last_state, *last_reason; /* asked only when the launch ended badly */
    const char *sharing;
    /* Not from squeue: how many commands that may do work the job's script has beside this launch.
     */
    int64_t other_commands;
};

struct facts {
    enum recording_form form;
    bool closed; /* the recorder finished the file */
    int64_t unix_start_ns, monotonic_start_ns;

    const struct words *command, *variables; /* as jobvet run got them */
    bool command_cut;
    const struct words *launcher_command; /* of the launcher above jobvet run, in the inner form */
    const char *launcher_executable;
    const struct words *named_hosts; /* host lists from the launch line and the scheduler */

    /* Lists of CPUs, as they were at the start. */
    const char *allowed_cpus;  /* by the cgroup */
    const char *start_cpus;    /* the binding of jobvet run */
    const char *launcher_cpus; /* that of the launcher above it */

    const char *kernel, *cpu_model;
    const char *vector_extension; /* "AVX2" or "AVX-512" */
    const char *system_openblas;  /* its path, if the distribution's is installed */
    const char *topology_failure;
    int64_t numa_balancing; /* kernel.numa_balancing */
    int64_t smi_count;
    int64_t vain_close_ns;     /* what closing a descriptor that is not open takes here */
    int64_t ticks_per_second;  /* of the clock that timed the calls */
    bool shares_process_table; /* other nodes of the job are namespaces of the same kernel */

    const char *stacks_source;      /* what sampled running threads: "perf" or "timer" */
    const char *stacks_unavailable; /* or why nothing did; both are NULL in an old file */
    bool stacks_omit_kernel;        /* no sample was taken while a thread ran in the kernel */

    bool preloaded, mpi_timed;
    bool fixed_work; /* the job is the workload of jobvet noise */
    bool dropped_messages, too_many_tasks;
    bool children_discarded; /* the kernel did not add some children's CPU time to any parent's */
    bool hidden_gpus;        /* the step has more than the recorder could see */
    bool uncounted_hbm;
    const char *terminated_by; /* the program that sent SIGTERM */
    struct slurm_facts slurm;

    const char *audit_profile, *audit_cpus;
};
