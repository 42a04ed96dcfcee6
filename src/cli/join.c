/* The two commands through which a job's processes on other nodes join its recording. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/words.h"
#include "cli/cli.h"
#include "record/descriptors.h"
#include "record/environment.h"
#include "record/recorder.h"
#include "record/supervisor.h"

static bool read_ticket(const char *text, struct recorder_setup *setup)
{
    static char directory[PATH_MAX];
    *setup = (struct recorder_setup){.directory = directory, .detach = true};
    reserve_standard_descriptors();
    return ticket_parse(text, &setup->ticket) &&
           ticket_path(text, TICKET_DIRECTORY, directory, sizeof(directory));
}

/* A probe runs this. It says nothing: the report names the node that is missing. */
static int run_recorder(const struct command *command, int argc, char **argv)
{
    struct recorder_setup setup;
    (void)command;
    return argc == 2 && read_ticket(argv[1], &setup) &&
                   recorder_join(&setup, false, &(struct error){0})
               ? 0
               : EXIT_BAD_INPUT;
}

const struct command command_recorder = {.name = "recorder", .run = run_recorder};

static void join_as_rank(char *ticket, char *const *program)
{
    struct recorder_setup setup;
    struct ticket inherited;
    if (!read_ticket(ticket, &setup))
        return;
    /* In an allocation the variables arrive by inheritance too, and our own probe has joined. */
    if (ticket_parse(getenv(TICKET_VARIABLE), &inherited) && inherited.key == setup.ticket.key)
        setup.ticket = inherited;
    if (setup.ticket.host != ticket_this_host()) {
        struct channel *channel = recorder_join(&setup, true, &(struct error){0});
        if (!channel)
            return;
        announce_root(channel, program, 0, false);
        setup.ticket.host = ticket_this_host();
        setup.ticket.root = (uint64_t)getpid();
    }
    ticket_stamp(ticket, &setup.ticket);
    environment_enter(ticket);
}

static int run_agent(const struct command *command, int argc, char **argv)
{
    (void)command;
    if (argc < 3)
        return EXIT_BAD_INPUT;
    char *const *program = argv + 2;
    join_as_rank(argv[1], program);
    /* Open MPI looks for a bare name in its --path, then in PATH, then in the working directory. */
    struct words directories = {0};
    words_add_split(&directories, strchr(program[0], '/') ? NULL : getenv("OMPI_exec_path"), ":");
    words_each (directory, &directories)
        execvp(xasprintf("%s/%s", *directory, program[0]), program);
    execvp(program[0], program);
    if (errno == ENOENT && !strchr(program[0], '/'))
        execvp(xasprintf("./%s", program[0]), program);
    _exit(cannot_run(program[0], errno));
}

const struct command command_agent = {.name = AGENT_COMMAND, .run = run_agent};
