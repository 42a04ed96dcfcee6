#include "cli/launch.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/launchers.h"
#include "cli/cli.h"
#include "record/descriptors.h"
#include "record/directory.h"
#include "record/environment.h"
#include "record/inbox.h"
#include "record/recorder.h"
#include "record/supervisor.h"
#include "sources/launcher.h"
#include "sources/task.h"

/* How long the job's end may be held up: for this node's recorder, and for other nodes' files. */
#define OWN_RECORDER_NS (10 * SECOND)
#define RANK_RECORDER_NS SECOND
#define OTHER_NODES_NS (700 * MILLISECOND)

/* A node that has written nothing for this much longer than its interval is taken for dead. */
#define SILENCE_NS (10 * SECOND)

/* What the last supervisor of a node has to do. Rank 0's node starts with the summary. */
enum { DUTY_LOOK_FOR_SUMMARY = 1, DUTY_SUMMARY = 2 };

struct plan {
    struct pool *pool;
    struct identity identity;
    bool is_task;    /* a launcher has started us in place of the program */
    bool is_rank;    /* and has started others */
    uint64_t launch; /* the same in all ranks of one launch */
    uint64_t owner;  /* and in all steps that may share a directory */
    const char *default_directory;
};

static const char *file_name_from(struct pool *pool, const char *text)
{
    char *name = pool_printf(pool, "%.40s", text);
    for (char *letter = name; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && !strchr("._+", *letter))
            *letter = '-';
    return name;
}

/* After a launcher, the program is more telling than the launcher's own name. */
static const char *job_name(struct pool *pool, char *const *command)
{
    struct words *words = pool_words(pool);
    words_add_all(words, command);
    bool launched = listed(program_of(words), LAUNCHER_COMMANDS);
    for (size_t i = 1; launched && i < words->count; i++) {
        const char *word = words->at[i];
        if (word[0] != '-' && !strpbrk(word, "=:,") &&
            !listed(base_name(word), "env taskset numactl") && program_exists(word)) {
            words_remove(words, 0, i);
            break;
        }
    }
    return file_name_from(pool, program_of(words));
}

/* As in "srun -n 1 jobvet run", which may be one step among the many of a recording. */
static bool is_whole_step(void)
{
    struct task_stat parent;
    return task_stat_read(getppid(), &parent) && same(parent.name, "slurmstepd");
}

static struct plan make_plan(const struct launch_request *request)
{
    struct plan plan = {.pool = pool_create()};
    struct words *variables = pool_words(plan.pool);
    struct words *command = pool_words(plan.pool);
    words_add_all(variables, environ);
    words_add_all(command, request->command);
    plan.identity = launcher_identity(variables);
    plan.is_task = plan.identity.launcher && !request->own_workload && !is_launcher(command);
    /* A lone task has nobody to agree with; it may be a shell in which jobvet is run many times. */
    plan.is_rank = plan.is_task && (plan.identity.size != 1 || is_whole_step());
    if (!plan.is_rank) {
        plan.launch = plan.owner =
            ticket_this_host() ^ (uint64_t)getpid() << 40 ^ (uint64_t)clock_ns(CLOCK_REALTIME);
        plan.default_directory = pool_printf(plan.pool, "jobvet-%s-%d",
                                             job_name(plan.pool, request->command), (int)getpid());
    } else {
        struct ticket outer = {0};
        ticket_parse(getenv(TICKET_VARIABLE), &outer);
        const char *key =
            pool_take(plan.pool, launcher_key(&plan.identity, variables, getppid(), NULL));
        /* Open MPI 4's namespace has only 16 bits of its own. This one is secret, so it is hashed.
         */
        plan.launch = plan.owner =
            hash_text(hash_text(outer.key, key), getenv("OMPI_MCA_orte_precondition_transports"));
        plan.default_directory = pool_printf(plan.pool, "jobvet-%s-%08x", plan.identity.launcher,
                                             (unsigned)(plan.launch >> 32));
        if (same(plan.identity.launcher, "slurm") && !outer.key)
            plan.default_directory =
                pool_printf(plan.pool, "jobvet-%s", file_name_from(plan.pool, key));
    }
    /* The steps of one Slurm job may add their files to one recording. */
    if (same(plan.identity.launcher, "slurm") && plan.is_rank && getenv("SLURM_JOB_ID") &&
        !getenv(TICKET_VARIABLE))
        plan.owner = hash_text(0, getenv("SLURM_JOB_ID"));
    return plan;
}

/* Of the ranks that meet the same trouble, one on each node speaks. */
static void warn(const struct plan *plan, const char *what, const char *consequence)
{
    if (!plan->is_rank || plan->identity.local_rank <= 0)
        complain("warning: %s; %s", what, consequence);
}

/* `why` is NULL if there is nothing to warn of. */
__attribute__((noreturn)) static void run_unrecorded(const struct launch_request *request,
                                                     const struct plan *plan, const char *why)
{
    if (request->own_workload) {
        complain("%s", why ? why : "jobvet cannot find its own program");
        exit(EXIT_BAD_INPUT);
    }
    if (why)
        warn(plan, why, "the job runs on unrecorded");
    execvp(request->command[0], request->command);
    _exit(cannot_run(request->command[0], errno));
}

/* Returns whether the recording is whole enough to be reported on. */
static bool await_recorder(const struct plan *plan, struct channel *channel, uint64_t key)
{
    channel_settle(channel, plan->is_rank ? RANK_RECORDER_NS : OWN_RECORDER_NS);
    bool died = !channel_recorder_lives(channel) && !channel->finished;
    if (died)
        inbox_remove(key);
    const char *trouble = died                ? "the recorder was killed"
                          : channel->finished ? channel->failure
                          : plan->is_rank     ? ""
                                              : "the recorder does not answer";
    if (*trouble && !atomic_exchange(&channel->warned, true))
        complain("warning: %.500s; the job was not affected, but its recording is incomplete",
                 trouble);
    return channel->finished && !*trouble;
}

/* No rank waits for another node to finish its work: the summary goes to the one that ends last. */
static bool owes_summary(const struct plan *plan, const struct recorder_setup *setup,
                         struct channel *channel, int status)
{
    uint32_t duties = atomic_exchange(&channel->duties, 0);
    if (!(duties & DUTY_SUMMARY) && !(duties && directory_take_summary(setup->directory)))
        return false;
    /* After a failure the launcher kills the other ranks, who then print nothing. */
    if (plan->is_rank && status == 0)
        return !directory_leave_summary(setup->directory,
                                        SILENCE_NS + (int64_t)setup->ticket.interval_ns);
    directory_await(setup->directory, OTHER_NODES_NS);
    return true;
}

static struct channel *start_recording(const struct launch_request *request,
                                       const struct plan *plan, struct recorder_setup *setup)
{
    struct error error;
    bool preloads = !(request->options & TICKET_NO_PRELOAD);
    const char *probe = preloads ? pool_take(plan->pool, find_probe(&error)) : NULL;
    if (preloads && !probe) {
        warn(plan, error.text, "the job is watched from outside only");
        setup->ticket.options |= TICKET_NO_PRELOAD;
    }
    struct channel *channel = recorder_join(setup, true, &error);
    if (!channel) {
        channel = plan->is_rank ? NULL : recorder_start_private(setup);
        if (!channel)
            run_unrecorded(request, plan, error.text);
        warn(plan, error.text, "the job is watched from outside only");
        return channel;
    }
    const char *ticket =
        pool_take(plan->pool, ticket_format(&setup->ticket, probe, setup->directory));
    environment_enter(ticket);
    if (!plan->is_rank && !request->no_agent)
        environment_set_agent(ticket);
    return channel;
}

struct launch_result launch(const struct launch_request *request)
{
    /* Leave no recording of a typing error. */
    if (!program_exists(request->command[0]))
        run_unrecorded(request, NULL, NULL);
    reserve_standard_descriptors();
    struct error error;
    struct plan plan = make_plan(request);
    const char *wanted = request->directory ? request->directory : plan.default_directory;
    char *directory = pool_take(plan.pool, directory_claim(wanted, plan.owner, &error));
    const char *absolute = directory ? pool_take(plan.pool, realpath(directory, NULL)) : NULL;
    if (!absolute)
        run_unrecorded(request, &plan, directory ? strerror(errno) : error.text);
    if (request->directory && !same(directory, wanted) &&
        (!plan.is_rank || plan.identity.rank == 0))
        complain("warning: %s holds a recording already, or is another user's; this one goes to %s",
                 wanted, directory);

    struct recorder_setup setup = {
        .ticket = {.host = ticket_this_host(),
                   .key = inbox_free_key(hash_text(plan.launch, absolute)),
                   .options = request->options,
                   .interval_ns = (uint64_t)request->interval_ns},
        .directory = absolute,
    };
    struct channel *channel = start_recording(request, &plan, &setup);
    channel->duties |=
        !plan.is_rank || plan.identity.rank == 0 ? DUTY_SUMMARY : DUTY_LOOK_FOR_SUMMARY;
    struct launch_result result = {
        supervise(&(struct supervision){request->command, channel, !plan.is_task,
                                        plan.is_task || request->own_workload, cannot_run}),
        NULL};
    if (result.status < 0)
        run_unrecorded(request, &plan, "there can be no more processes");
    if (await_recorder(&plan, channel, setup.ticket.key) &&
        owes_summary(&plan, &setup, channel, result.status))
        result.directory = xstrdup(directory);
    pool_destroy(plan.pool);
    return result;
}
