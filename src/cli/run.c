#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/executable.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/progress.h"
#include "launch/launch.h"
#include "launch/supervisor.h"
#include "output/html.h"
#include "output/html_file.h"
#include "output/json/abridge.h"
#include "output/json/report.h"
#include "output/text.h"
#include "protocol/job_settings.h"

/* The verdict holds up the job's end, and its allocation. It may take this long, or one part in so
 * many of the job's time. */
#define LEAST_BUDGET_NS (2 * SECOND)
enum { BUDGET_SHARE = 100 };

/* The verdict of a Slurm step covers so many of the steps that share its directory. */
enum { LATEST_STEPS = 3 };

/* What to make of the recording. */
struct ending {
    const char *html; /* or NULL */
    bool quiet;
    int64_t job_ns;
    size_t most_steps; /* or 0 */
};

static const char *overdue_text;

static void give_up(int signal_number)
{
    (void)signal_number;
    (void)!write(STDERR_FILENO, overdue_text, strlen(overdue_text));
    _exit(0);
}

static void set_alarm(int64_t ns)
{
    struct timeval delay = {ns / SECOND, ns % SECOND / MICROSECOND};
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = delay}, NULL);
}

static void start_budget(const char *directory, int64_t job_ns)
{
    int64_t budget_ns = MAX(LEAST_BUDGET_NS, job_ns / BUDGET_SHARE);
    char *text = NULL;
    size_t length;
    FILE *stream = allocated(open_memstream(&text, &length));
    struct printer out = printer_open(stream);
    printer_newline(&out);
    printer_line(&out, 0, "jobvet: the verdict would hold the job up for more than %s.",
                 format_duration(to_seconds(budget_ns)).text);
    print_more(&out, "jobvet report ", directory);
    printer_close(&out);
    fclose(stream);
    overdue_text = text;
    signal(SIGALRM, give_up);
    set_alarm(budget_ns);
}

static bool write_page(const char *path, json_t *report)
{
    struct error error;
    report_abridge(report, PAGE_REPORT_BYTES);
    if (html_write(path, report, &error) == 0)
        return true;
    complain("warning: %s", error.text);
    return false;
}

static int print_verdict(const char *directory, const struct ending *ending)
{
    struct error error;
    struct report_options options = {.series = ending->html != NULL,
                                     .most_nodes = ending->html ? PAGE_NODES : TEXT_NODES,
                                     .most_steps = ending->html ? 0 : ending->most_steps,
                                     .progress = ending->quiet ? NULL : show_progress};
    if (!ending->html)
        start_budget(directory, ending->job_ns);
    json_t *report = report_create(directory, &options, &error);
    set_alarm(0);
    if (!report) {
        complain("warning: %s", error.text);
        return 1;
    }
    /* In one write, so that a launcher does not weave other ranks' output into it. */
    static char buffer[1 << 16];
    setvbuf(stderr, buffer, _IOFBF, sizeof(buffer));
    struct printer out = printer_open(stderr);
    if (!ending->quiet) {
        printer_newline(&out);
        print_summary(&out, report, true);
    }
    bool has_page = ending->html && write_page(ending->html, report);
    if (!ending->quiet)
        print_more(&out, has_page ? "" : "jobvet report ", has_page ? ending->html : directory);
    printer_close(&out);
    json_decref(report);
    return 0;
}

/* In a child, so that nothing that happens to it can change the job's exit status. */
static void summarise(const char *directory, const struct ending *ending)
{
    pid_t child = fork();
    if (child == 0) {
        sigset_t interrupts;
        sigemptyset(&interrupts);
        sigaddset(&interrupts, SIGINT);
        sigaddset(&interrupts, SIGTERM);
        sigaddset(&interrupts, SIGALRM);
        sigprocmask(SIG_UNBLOCK, &interrupts, NULL);
        _exit(print_verdict(directory, ending));
    }
    /* Unreaped, it adds nothing to the CPU time and memory that `time` gives for the job. */
    if (child > 0)
        waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT);
}

/* Pass on the value of --html, or exit with a usage error while the job has not yet started. */
static const char *html_option(const struct command *command, const char *path)
{
    struct error error;
    if (!same(path, "-") && html_file_check(path, &error) < 0)
        exit(usage_error(command, "%s", error.text));
    return path;
}

static int run(const struct command *command, int argc, char **argv)
{
    enum { INTERVAL = 256, NO_PERF, NO_STACKS, NO_MPI, NO_PRELOAD, NO_AGENT, HTML };
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},        {"quiet", no_argument, NULL, 'q'},
        {"interval", required_argument, NULL, INTERVAL}, {"no-perf", no_argument, NULL, NO_PERF},
        {"no-stacks", no_argument, NULL, NO_STACKS},     {"no-mpi", no_argument, NULL, NO_MPI},
        {"no-preload", no_argument, NULL, NO_PRELOAD},   {"no-agent", no_argument, NULL, NO_AGENT},
        {"html", required_argument, NULL, HTML},         {0},
    };
    struct launch_request request = {.complain = complain, .cannot_run = cannot_run};
    struct ending ending = {0};
    for (int option; (option = next_option(command, argc, argv, "+:o:q", options)) != -1;) {
        if (option == 'o')
            request.directory = name_option(command, "-o", optarg, "directory");
        else if (option == INTERVAL)
            request.interval_ns = seconds_option(command, "--interval", optarg, 0.01, 3600);
        else if (option == HTML)
            ending.html = html_option(command, optarg);
        ending.quiet |= option == 'q';
        request.no_agent |= option == NO_AGENT;
        request.options |=
            (option == NO_PERF ? JOB_NO_PERF : 0) | (option == NO_STACKS ? JOB_NO_STACKS : 0) |
            (option == NO_MPI ? JOB_NO_MPI : 0) | (option == NO_PRELOAD ? JOB_NO_PRELOAD : 0);
    }
    if (optind == argc)
        return usage_error(command, "run needs a command, as in: jobvet run -- ./program");
    if (same(ending.html, "") || same(ending.html, "-"))
        return usage_error(command, "--html needs a file's name");
    request.quiet = ending.quiet && !ending.html;
    request.command = argv + optind;
    struct launch_result result;
    int64_t start_ns = monotonic_ns();
    /* A typing error leaves no recording. */
    if (!program_exists(request.command[0]) || launch(&request, &result, &(struct error){0}) < 0) {
        execvp(request.command[0], request.command);
        _exit(cannot_run(request.command[0], errno));
    }
    ending.job_ns = monotonic_ns() - start_ns;
    ending.most_steps = result.may_hold_other_steps ? LATEST_STEPS : 0;
    if (result.directory && !request.quiet)
        summarise(result.directory, &ending);
    end_like(result.job, result.status);
}

const struct command command_run = {
    .name = "run",
    .summary = "Run a job unchanged, record it, and print a verdict on stderr",
    .usage = "[OPTIONS] -- COMMAND...",
    .options = "Put it around a launcher (jobvet run -- mpirun ./app) or inside one\n"
               "(srun jobvet run -- ./app).\n\n"
               "  -o, --output DIR        record into DIR; an existing recording is kept\n"
               "      --interval TIME     sample at this rate, not from 0.05 s slowing to 2 s\n"
               "      --no-perf           open no perf event\n"
               "      --no-stacks         sample no call stacks\n"
               "      --no-mpi            do not time MPI calls\n"
               "      --no-preload        put nothing into the job, and watch it from outside\n"
               "      --no-agent          do not start Open MPI's ranks through jobvet, which\n"
               "                          leaves other nodes unrecorded\n"
               "      --html FILE         write the report as a web page too\n"
               "  -q, --quiet             print no verdict\n\n"
               "It exits as the job did; with 125 for bad usage, 126 if the command cannot be\n"
               "run, and 127 if it is not found.\n" TIME_HELP,
    .run = run,
};
