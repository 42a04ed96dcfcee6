#include "cli/cli.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

static void complain_with(const char *format, va_list args)
{
    char *text = xvasprintf(format, args);
    char *safe = printable(text);
    fprintf(stderr, "jobvet: %s\n", safe);
    free(safe);
    free(text);
}

void complain(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    complain_with(format, args);
    va_end(args);
}

int usage_error(const struct command *command, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    complain_with(format, args);
    va_end(args);
    fprintf(stderr, "Try 'jobvet %s --help'.\n", command->name);
    return command == &command_run ? EXIT_RUN_USAGE : EXIT_BAD_INPUT;
}

int next_option(const struct command *command, int argc, char **argv, const char *letters,
                const struct option *options)
{
    opterr = 0;
    int before = optind;
    int option = getopt_long(argc, argv, letters, options, NULL);
    if (option != '?' && option != ':')
        return option;
    const char *word = argv[MAX(before, optind - 1)];
    if (listed(word, "-h --help")) {
        printf("Usage: jobvet %s %s\n\n%s.\n%s", command->name, command->usage, command->summary,
               command->options);
        exit(finish_output(0));
    }
    exit(usage_error(command, option == ':' ? "%s needs a value" : "unknown option %s", word));
}

int64_t seconds_option(const struct command *command, const char *name, const char *text,
                       double least, double most)
{
    char *end;
    double seconds = strtod(text, &end);
    if (end == text || *end || !(seconds >= least && seconds <= most))
        exit(usage_error(command, "%s takes seconds from %g to %g, not '%s'", name, least, most,
                         text));
    return (int64_t)(seconds * 1e9);
}

static bool is_executable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool program_exists(const char *program)
{
    if (strchr(program, '/'))
        return is_executable(program);
    bool found = false;
    for (const char *path = getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin"; path && !found;) {
        int length = (int)strcspn(path, ":");
        char *candidate = xasprintf("%.*s%s%s", length, path, length ? "/" : "", program);
        found = is_executable(candidate);
        free(candidate);
        path = path[length] ? path + length + 1 : NULL;
    }
    return found;
}

int cannot_run(const char *program, int number)
{
    complain("cannot run '%s': %s", program, strerror(number));
    return number == ENOENT ? 127 : 126;
}

int finish_output(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    complain("cannot write the output: %s", strerror(errno));
    return EXIT_BAD_INPUT;
}
