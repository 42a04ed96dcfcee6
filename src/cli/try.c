#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/executable.h"
#include "base/units.h"
#include "cli/cli.h"
#include "launchers/identity.h"
#include "launchers/slurm/commands.h"
#include "launchers/slurm/job.h"
#include "launchers/slurm/squeue.h"
#include "launchers/wrappers.h"
#include "output/json/trials.h"
#include "output/trials.h"
#include "trials/diagnosis.h"
#include "trials/runs.h"
#include "trials/secrets.h"

enum { DEFAULT_RUNS = 3, MOST_RUNS = 100 };

/* Left of a Slurm job's time, for ending a run and for the rest of its script. */
#define SLURM_RESERVE_SECONDS 10.0
#define SQUEUE_PATIENCE_NS (10 * SECOND)

struct session {
    struct pool *pool;
    struct search search;
    struct runs runs;
    const struct words *given; /* with its secrets */
    const char *directory;
    double limit_seconds; /* or INFINITY */
    int64_t start_ns;
    bool shows_progress;
};

static const char *path_of(const struct session *session, const struct trial *trial)
{
    return pool_printf(session->pool, "%s/trial%zu-run%d", session->directory, trial->number,
                       trial->runs);
}

static const struct words *real_command(const struct session *session, const struct words *command)
{
    return command_unmasked(session->pool, command, session->search.trials.at[0]->launch.command,
                            session->given);
}

static struct run_result run_trial(void *context, const struct trial *trial, double seconds)
{
    struct session *session = context;
    struct error error = {""};
    if (session->shows_progress)
        fprintf(stderr, "\r\033[KTrial %zu (%s), run %d", trial->number,
                trial->launch.reason ? trial->launch.reason : "as given", trial->runs);
    struct run_result result =
        runs_run(&session->runs, real_command(session, trial->launch.command), trial->launch.env,
                 path_of(session, trial), seconds, &error);
    if (session->shows_progress)
        fputs("\r\033[K", stderr);
    if (*error.text)
        complain("%s", error.text);
    return result;
}

static void keep_runnable(const struct session *session, candidate_list *candidates)
{
    size_t kept = 0;
    vec_each (candidate, candidates)
        if (real_command(session, candidate->command))
            candidates->at[kept++] = *candidate;
    candidates->count = kept;
}

static struct diagnosis diagnose_trial(void *context, const struct trial *trial)
{
    const struct session *session = context;
    struct diagnosis diagnosis =
        diagnosis_of(session->pool, path_of(session, trial), session->search.sweeps);
    keep_runnable(session, &diagnosis.fixes);
    keep_runnable(session, &diagnosis.layouts);
    return diagnosis;
}

static double seconds_left(void *context)
{
    const struct session *session = context;
    return session->limit_seconds - to_seconds(monotonic_ns() - session->start_ns);
}

/* INFINITY outside a job, and for one without a limit. */
static double slurm_seconds_left(struct pool *pool)
{
    const char *id = slurm_job_id(words_environment());
    if (!id)
        return INFINITY;
    struct squeue question = {0};
    squeue_ask(&question, id, words_environment());
    const struct squeue_answer *answer = squeue_await(&question, SQUEUE_PATIENCE_NS, pool);
    const struct squeue_job *job = answer ? squeue_find(answer, id) : NULL;
    squeue_abandon(&question);
    if (!job)
        complain("warning: squeue does not say how much time job %s has left; --limit sets a bound",
                 id);
    double limit = job ? parse_seconds(job->limit) : -1;
    return !job || limit < 0
               ? INFINITY
               : MAX(0, limit - MAX(0, parse_seconds(job->elapsed)) - SLURM_RESERVE_SECONDS);
}

/* Why the command cannot be tried from here, or NULL. */
static const char *obstacle_to(const struct words *command)
{
    const struct words *variables = words_environment();
    const char *first = base_name(command->at[0]);
    bool is_wrapped = wrapper_named(first) || listed(first, "nohup setsid");
    words_each (word, command) {
        const char *name = base_name(*word);
        if (slurm_requests_job(name) || (slurm_runs_own_job(name) && !slurm_job_id(variables)))
            return "try submits no jobs. Run it within one, in a job script or under salloc";
        if (!is_wrapped)
            break;
    }
    return launcher_identity(variables).size > 1
               ? "try goes in front of the launcher, as in: jobvet try -- srun ./app"
               : NULL;
}

static void print_plan(const struct session *session)
{
    struct printer out = printer_open(stdout);
    const struct search *search = &session->search;
    printer_line(&out, 0, "Nothing was run. Without --dry-run, jobvet would:");
    printer_line(&out, 2, "1. Run this once to diagnose it, and again to time it:");
    printer_put(&out, BOLD, "     %s",
                words_quote_in(out.pool, search->trials.at[0]->launch.command));
    printer_newline(&out);
    printer_line(&out, 2,
                 "2. Run each fix of its findings, the costliest first, and keep those that help.");
    printer_line(&out, 2, "3. %s",
                 search->sweeps ? "Run the other layouts of ranks and threads that fit its cores."
                                : "Leave the number of ranks alone; --sweep would vary it.");
    printer_line(&out, 2, "4. Time the best launch and the given one in turns, %d time%s each.",
                 search->runs, plural(search->runs));
    if (isfinite(session->limit_seconds))
        printer_line(&out, 0, "It would stop after %s.",
                     format_duration(session->limit_seconds).text);
    printer_line(&out, 0, "Each run may overwrite the job's own outputs.");
    printer_close(&out);
}

/* While the job runs, a directory of jobvet's own choice is hidden from its wildcards. */
static const char *make_directory(struct pool *pool, const char *asked)
{
    char stamp[32];
    strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime(&(time_t){time(NULL)}));
    const char *path = asked ? asked : pool_printf(pool, ".jobvet-try-%s-%d", stamp, (int)getpid());
    if (mkdir(path, 0700) != 0 && errno != EEXIST)
        complain("cannot create %s: %s; choose another directory with -o", path, strerror(errno));
    else if (access(pool_printf(pool, "%s/.", path), W_OK) != 0)
        complain("cannot write to %s: %s", path, strerror(errno));
    else if (access(pool_printf(pool, "%s/trial0-run1.out", path), F_OK) == 0)
        complain("%s already holds trials; choose another directory with -o", path);
    else
        return path;
    return NULL;
}

static int print_result(const struct session *session, bool as_json)
{
    const struct search *search = &session->search;
    const struct trial *given = search->trials.at[0];
    json_t *document = pool_own_json(session->pool, trials_document(search, session->directory));
    bool is_refused = search->ending == SEARCH_JOB_FAILS || search->ending == SEARCH_JOB_TOO_LONG;
    if (search->ending == SEARCH_JOB_FAILS)
        complain(
            "the job fails as given, with exit status %d, so it has no time to compare. See %s.err",
            given->last.exit_status, path_of(session, given));
    if (search->ending == SEARCH_JOB_TOO_LONG)
        complain("one run does not fit into the %s that are allowed. Give the job a shorter input",
                 format_duration(session->limit_seconds).text);
    if (as_json) {
        print_json(stdout, document);
    } else if (!is_refused) {
        struct printer out = printer_open(stdout);
        print_trials(&out, document, is_scheduled(words_environment()));
        printer_close(&out);
    }
    return finish_output(is_refused ? EXIT_BAD_INPUT : 0);
}

static int try_launches(struct session *session, const char *directory, bool as_json)
{
    struct error error;
    session->directory = make_directory(session->pool, directory);
    if (!session->directory)
        return EXIT_BAD_INPUT;
    if (runs_open(&session->runs, session->pool, session->directory, &error) < 0) {
        complain("%s", error.text);
        return EXIT_BAD_INPUT;
    }
    complain("the job will run several times, and may overwrite its own outputs");
    session->search.runner =
        (struct trial_runner){session, run_trial, diagnose_trial, seconds_left};
    search_run(&session->search);
    if (!directory && rename(session->directory, session->directory + 1) == 0)
        session->directory++;
    return print_result(session, as_json);
}

static int run(const struct command *command, int argc, char **argv)
{
    enum { RUNS = 256, LIMIT, SWEEP, DRY_RUN, JSON };
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"runs", required_argument, NULL, RUNS},
                                            {"limit", required_argument, NULL, LIMIT},
                                            {"sweep", no_argument, NULL, SWEEP},
                                            {"dry-run", no_argument, NULL, DRY_RUN},
                                            {"json", no_argument, NULL, JSON},
                                            {0}};
    struct session session = {.search.runs = DEFAULT_RUNS,
                              .limit_seconds = INFINITY,
                              .start_ns = monotonic_ns(),
                              .shows_progress =
                                  isatty(STDERR_FILENO) && !same(getenv("TERM"), "dumb")};
    const char *directory = NULL;
    bool is_dry = false;
    bool as_json = false;
    for (int option; (option = next_option(command, argc, argv, "+:o:", options)) != -1;) {
        int64_t runs = option == RUNS ? parse_int(optarg, 0) : session.search.runs;
        if (runs < 1 || runs > MOST_RUNS)
            return usage_error(command, "--runs needs a number from 1 to %d, not '%s'", MOST_RUNS,
                               optarg);
        if (option == 'o')
            directory = name_option(command, "-o", optarg, "directory");
        if (option == LIMIT)
            session.limit_seconds =
                to_seconds(seconds_option(command, "--limit", optarg, 0.1, 1e8));
        session.search.runs = (int)runs;
        session.search.always_repeats |= option == RUNS;
        session.search.sweeps |= option == SWEEP;
        is_dry |= option == DRY_RUN;
        as_json |= option == JSON;
    }
    const struct words given = {argv + optind, (size_t)(argc - optind)};
    if (!given.count)
        return usage_error(command, "try needs a command, as in: jobvet try -- mpirun ./program");
    if (obstacle_to(&given))
        return usage_error(command, "%s", obstacle_to(&given));
    if (!program_exists(given.at[0]))
        return usage_error(command, "there is no program '%s' that can be run", given.at[0]);

    session.pool = session.search.pool = pool_create();
    session.given = &given;
    double slurm_seconds = slurm_seconds_left(session.pool);
    session.limit_seconds = MIN(session.limit_seconds, slurm_seconds);
    search_begin(&session.search, command_masked(session.pool, &given));
    if (is_dry && as_json)
        print_json(stdout, pool_own_json(session.pool, trials_document(&session.search, NULL)));
    else if (is_dry)
        print_plan(&session);
    int status = is_dry ? finish_output(0) : try_launches(&session, directory, as_json);
    pool_destroy(session.pool);
    return status;
}

const struct command command_try = {
    .name = "try",
    .summary = "Run a job as given and with its fixes, and say which is fastest",
    .usage = "[OPTIONS] -- COMMAND...",
    .options = "The job runs several times, and may overwrite its own outputs. Put it in front\n"
               "of the launcher, and give it a short input.\n\n"
               "  -o, --output DIR  keep each run's output and recording in DIR\n"
               "      --runs N      time the best launch and the given one N times each (3)\n"
               "      --limit TIME  end within this time; a Slurm job's own limit holds too\n"
               "      --sweep       also try other numbers of ranks and threads\n"
               "      --dry-run     show the plan, and run nothing\n"
               "      --json        everything, for scripts\n\n"
               "It exits with 2 if the job fails as given, or if one run does not fit.\n" TIME_HELP,
    .run = run,
};
