#include "launch/launch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "launch/agent.h"
#include "launch/index.h"
#include "launch/location.h"
#include "launch/masking.h"
#include "launch/move.h"
#include "launch/plan.h"
#include "launch/probe_path.h"
#include "launch/supervisor.h"
#include "record/descriptors.h"
#include "record/directory.h"
#include "record/environment.h"
#include "record/message_queue.h"
#include "record/recorder.h"
#include "store/reader.h"

/* How long the job's end may be held up: for this node's recorder, and for other nodes' files. */
#define OWN_RECORDER_NS (10 * SECOND)
#define RANK_RECORDER_NS SECOND
#define OTHER_NODES_NS (700 * MILLISECOND)

/* Looking for a SIGSTOP takes a moment of CPU time: once for a whole job, but once for each rank.
 */
#define STOP_WATCH_NS (100 * MILLISECOND)
#define RANK_STOP_WATCH_NS SECOND

/* A node that has written nothing for this much longer than its interval is taken for dead. */
#define SILENCE_NS (10 * SECOND)

/* What the last supervisor of a node has to do. Rank 0's node starts with the summary. */
enum { DUTY_LOOK_FOR_SUMMARY = 1, DUTY_SUMMARY = 2 };

/* Of the ranks that meet the same trouble, one on each node speaks. */
static void warn(const struct launch_request *request, const struct plan *plan, const char *what,
                 const char *consequence)
{
    if (!plan->is_rank || plan->identity.local_rank <= 0)
        request->complain("warning: %s; %s", what, consequence);
}

/* Returns whether the recording is whole enough to be reported on. */
static bool await_recorder(const struct launch_request *request, const struct plan *plan,
                           struct channel *channel, uint64_t key)
{
    channel_settle(channel, plan->is_rank ? RANK_RECORDER_NS : OWN_RECORDER_NS);
    bool died = !channel_recorder_lives(channel) && !channel->finished;
    if (died)
        queue_remove(key);
    const char *trouble = died                ? "the recorder was killed"
                          : channel->finished ? channel->failure
                          : plan->is_rank     ? ""
                                              : "the recorder does not answer";
    if (*trouble && !atomic_exchange(&channel->warned, true))
        request->complain(
            "warning: %.500s; the job was not affected, but its recording is incomplete", trouble);
    return channel->finished && !*trouble;
}

/* No rank waits for another node to finish its work: the summary goes to the one that ends last. */
static bool owes_summary(const struct plan *plan, const struct recorder_setup *setup,
                         uint32_t duties, int status)
{
    if (!(duties & DUTY_SUMMARY) && !directory_take_summary(setup->directory))
        return false;
    /* After a failure the launcher kills the other ranks, who then print nothing. */
    if (plan->is_rank && status == 0)
        return !directory_leave_summary(setup->directory,
                                        SILENCE_NS + (int64_t)setup->settings.interval_ns);
    directory_await(setup->directory, OTHER_NODES_NS);
    return true;
}

static size_t count_files(const char *directory)
{
    struct words paths = {0};
    store_list(directory, &paths, &(struct error){0});
    size_t count = paths.count;
    words_clear(&paths);
    return count;
}

static void mention_abandoned(const struct launch_request *request, const char *state)
{
    int64_t bytes;
    size_t count = index_tidy(state, &bytes);
    if (count)
        request->complain("warning: %s holds %zu old recording%s (%s) of jobs that were killed, or "
                          "that could not be moved; "
                          "remove what you no longer need",
                          state, count, plural((int64_t)count), format_bytes((double)bytes).text);
}

/* For the one supervisor that ends the launch. */
static void finish_recording(const struct launch_request *request, const struct plan *plan,
                             struct location *location)
{
    struct error error;
    /* Nodes with homes of their own each bring their file to the destination when they end. */
    bool others_may_follow = plan->spans_nodes && location->paths.destination &&
                             count_files(location->paths.directory) == 1;
    if (!plan->only_submits && location_finish(location, &error) < 0 && !request->quiet)
        request->complain("%s; it stays in %s", error.text, location->shown);
    if (others_may_follow && !request->quiet)
        sleep_ns(OTHER_NODES_NS);
    if (location->state)
        mention_abandoned(request, location->state);
}

static struct channel *start_recording(const struct launch_request *request,
                                       const struct plan *plan, const struct recording_paths *paths,
                                       struct recorder_setup *setup, struct error *error)
{
    bool preloads = !(request->options & JOB_NO_PRELOAD);
    const char *probe = preloads ? probe_path(plan->pool, plan->state_choice, error) : NULL;
    if (preloads && !probe) {
        warn(request, plan, error->text, "the job is watched from outside only");
        setup->settings.options |= JOB_NO_PRELOAD;
    }
    struct channel *channel = recorder_join(setup, true, error);
    if (!channel) {
        channel = plan->is_rank ? NULL : recorder_start_private(setup);
        if (channel)
            warn(request, plan, error->text, "the job is watched from outside only");
        return channel;
    }
    const char *settings =
        pool_take(plan->pool, job_settings_format(&setup->settings, probe, paths));
    environment_enter(settings, request->command[0]);
    if (!plan->is_rank && !request->no_agent) {
        agent_install(settings, request->command);
        share_fingerprints(plan->pool);
    }
    return channel;
}

static int choose_location(const struct launch_request *request, const struct plan *plan,
                           struct location *location, struct error *error)
{
    struct location_request wanted = {.named = request->directory,
                                      .default_name = plan->default_directory,
                                      .owner = plan->owner,
                                      .choice = plan->state_choice,
                                      .is_first = plan->is_first && !request->is_temporary};
    if (location_create(location, plan->pool, &wanted, error) < 0)
        return -1;
    if (request->directory && !same(location->shown, request->directory) && plan->is_first)
        request->complain(
            "warning: %s holds a recording already, or is another user's; this one goes to %s",
            request->directory, location->shown);
    struct words *variables = pool_words(plan->pool);
    words_add_all(variables, environ);
    if (location->state && wanted.is_first)
        index_add_slurm_job(location->paths.entry, variables);
    return 0;
}

/* A job that begins by emptying its directory must not meet a file that is half created. */
static void await_first_file(const struct channel *channel, const char *directory)
{
    struct words paths = {0};
    for (int64_t deadline = monotonic_ns() + SECOND;
         monotonic_ns() < deadline && channel_recorder_lives(channel); sleep_ns(MILLISECOND)) {
        words_clear(&paths);
        if (store_list(directory, &paths, &(struct error){0}) == 0 && store_is_open(paths.at[0]))
            break;
    }
    words_clear(&paths);
}

static int record(const struct launch_request *request, const struct plan *plan,
                  struct launch_result *result, struct error *error)
{
    struct location location;
    if (choose_location(request, plan, &location, error) < 0)
        return -1;
    const char *absolute = location.paths.directory;
    struct recorder_setup setup = {
        .settings = {.host = job_settings_this_host(),
                     .key = queue_free_key(hash_text(plan->launch, absolute)),
                     .options = request->options,
                     .interval_ns = (uint64_t)request->interval_ns},
        .directory = absolute,
    };
    struct channel *channel = start_recording(request, plan, &location.paths, &setup, error);
    if (!channel) {
        if (!request->directory && !plan->is_rank)
            directory_release(absolute);
        return -1;
    }
    if (request->directory && !plan->is_rank)
        await_first_file(channel, absolute);
    channel->duties |= plan->is_first ? DUTY_SUMMARY : DUTY_LOOK_FOR_SUMMARY;
    result->status =
        supervise(&(struct supervision){.command = request->command,
                                        .channel = channel,
                                        .owns_job = !plan->is_task,
                                        .keeps_descriptors = plan->is_task || request->own_workload,
                                        .stop_watch_ns = request->own_workload ? 0
                                                         : plan->is_rank       ? RANK_STOP_WATCH_NS
                                                                               : STOP_WATCH_NS,
                                        .cannot_run = request->cannot_run},
                  &result->job);
    if (result->status < 0)
        return error_set(error, "cannot start the processes that watch the job: %s",
                         strerror(-result->status));
    bool is_whole = await_recorder(request, plan, channel, setup.settings.key);
    if (plan->is_rank && channel_recorder_lives(channel))
        return 0;
    uint32_t duties = plan->is_rank ? atomic_exchange(&channel->duties, 0) : DUTY_SUMMARY;
    if (!duties)
        return 0;
    if (owes_summary(plan, &setup, duties, result->status)) {
        finish_recording(request, plan, &location);
        result->may_hold_other_steps = plan->owner != plan->launch;
        result->directory = is_whole ? xstrdup(location.shown) : NULL;
    } else if (!location_is_shared_with_first(&location) && !recording_is_open(absolute)) {
        location_finish(&location, &(struct error){0});
    }
    return 0;
}

int launch(const struct launch_request *request, struct launch_result *result, struct error *error)
{
    reserve_standard_descriptors();
    struct plan plan = plan_create(request->command, request->own_workload);
    *result = (struct launch_result){0};
    int outcome = record(request, &plan, result, error);
    if (outcome < 0 && !request->own_workload)
        warn(request, &plan, error->text, "the job runs on unrecorded");
    pool_destroy(plan.pool);
    return outcome;
}
