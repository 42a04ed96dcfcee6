#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/document/report.h"
#include "cli/cli.h"
#include "cli/launch.h"
#include "cli/progress.h"
#include "output/text.h"
#include "protocol/ticket.h"
#include "record/supervisor.h"

static int print_verdict(const char *directory)
{
    struct error error;
    json_t *report = report_create(
        directory, &(struct report_options){.most_nodes = TEXT_NODES, .progress = show_progress},
        &error);
    if (!report) {
        complain("warning: %s", error.text);
        return 1;
    }
    /* In one write, so that a launcher does not weave other ranks' output into it. */
    static char buffer[1 << 16];
    setvbuf(stderr, buffer, _IOFBF, sizeof(buffer));
    struct page page = page_open(stderr);
    struct text more = {0};
    text_add_quoted(&more,
                    directory[0] == '-' ? pool_printf(page.pool, "./%s", directory) : directory);
    page_newline(&page);
    print_summary(&page, report, true);
    page_newline(&page);
    page_put(&page, PLAIN, "More: jobvet report %s", (char *)pool_take(page.pool, more.at));
    page_newline(&page);
    page_close(&page);
    json_decref(report);
    return 0;
}

/* In a child, so that nothing that happens to it can change the job's exit status. */
static void summarise(const char *directory)
{
    pid_t child = fork();
    if (child == 0) {
        sigset_t interrupts;
        sigemptyset(&interrupts);
        sigaddset(&interrupts, SIGINT);
        sigaddset(&interrupts, SIGTERM);
        sigprocmask(SIG_UNBLOCK, &interrupts, NULL);
        _exit(print_verdict(directory));
    }
    if (child > 0)
        waitpid(child, NULL, 0);
}

static int run(const struct command *command, int argc, char **argv)
{
    enum { INTERVAL = 256, NO_PERF, NO_MPI, NO_PRELOAD, NO_AGENT };
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"quiet", no_argument, NULL, 'q'},
        {"interval", required_argument, NULL, INTERVAL},
        {"no-perf", no_argument, NULL, NO_PERF},
        {"no-mpi", no_argument, NULL, NO_MPI},
        {"no-preload", no_argument, NULL, NO_PRELOAD},
        {"no-agent", no_argument, NULL, NO_AGENT},
        {0},
    };
    struct launch_request request = {0};
    bool quiet = false;
    for (int option; (option = next_option(command, argc, argv, "+:o:q", options)) != -1;) {
        if (option == 'o')
            request.directory = optarg;
        else if (option == INTERVAL)
            request.interval_ns = seconds_option(command, "--interval", optarg, 0.01, 3600);
        quiet |= option == 'q';
        request.no_agent |= option == NO_AGENT;
        request.options |= (option == NO_PERF ? TICKET_NO_PERF : 0) |
                           (option == NO_MPI ? TICKET_NO_MPI : 0) |
                           (option == NO_PRELOAD ? TICKET_NO_PRELOAD : 0);
    }
    if (optind == argc)
        return usage_error(command, "run needs a command, as in: jobvet run -- ./program");
    if (same(request.directory, ""))
        return usage_error(command, "-o needs a directory's name");
    request.command = argv + optind;
    struct launch_result result = launch(&request);
    if (result.directory && !quiet)
        summarise(result.directory);
    end_like(result.status);
}

const struct command command_run = {
    .name = "run",
    .summary = "Run a job unchanged, record it, and print a verdict on stderr",
    .usage = "[OPTIONS] -- COMMAND...",
    .options = "Put it around a launcher (jobvet run -- mpirun ./app) or inside one\n"
               "(srun jobvet run -- ./app).\n\n"
               "  -o, --output DIR        record into DIR; an existing recording is kept\n"
               "      --interval SECONDS  sample at this rate, not from 0.05 s slowing to 2 s\n"
               "      --no-perf           open no perf event\n"
               "      --no-mpi            do not time MPI calls\n"
               "      --no-preload        put nothing into the job, and watch it from outside\n"
               "      --no-agent          do not start Open MPI's ranks through jobvet; for\n"
               "                          clusters whose other nodes lack it at this path\n"
               "  -q, --quiet             print no verdict\n\n"
               "It exits as the job did; with 125 for bad usage, 126 if the command cannot be\n"
               "run, and 127 if it is not found.\n",
    .run = run,
};
