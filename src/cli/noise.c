#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/cli.h"
#include "launch/launch.h"
#include "launch/supervisor.h"
#include "output/json/report.h"
#include "output/text.h"
#include "protocol/job_settings.h"
#include "protocol/message.h"
#include "sources/task.h"
#include "workloads/spin.h"

static int run_spin(const struct command *command, int argc, char **argv)
{
    (void)command;
    struct pool *pool = pool_create();
    int result = argc == 3 ? spin_on_each(cpus_parse(pool, argv[1]), parse_int(argv[2], 0)) : -1;
    pool_destroy(pool);
    return result < 0 ? EXIT_BAD_INPUT : 0;
}

const struct command command_spin = {.name = "noise-workload", .run = run_spin};

static hwloc_bitmap_t own_cpus(struct pool *pool)
{
    unsigned long mask[MASK_BYTES / sizeof(long)];
    return cpus_parse(
        pool, pool_take(pool, cpus_list_from_mask(mask, thread_mask(0, mask, sizeof(mask)))));
}

/* All that we could be bound to, which takes in isolated CPUs. */
static hwloc_bitmap_t reachable_cpus(struct pool *pool)
{
    unsigned long before[MASK_BYTES / sizeof(long)];
    unsigned long all[MASK_BYTES / sizeof(long)];
    size_t size = thread_mask(0, before, sizeof(before));
    memset(all, 0xff, sizeof(all));
    syscall(SYS_sched_setaffinity, 0, sizeof(all), all);
    hwloc_bitmap_t cpus = own_cpus(pool);
    syscall(SYS_sched_setaffinity, 0, size, before);
    return cpus;
}

static void remove_recording(const char *directory)
{
    struct words names = {0};
    sysroot_list(&live_system, &names, "%s", directory);
    words_each (name, &names) {
        char *path = xasprintf("%s/%s", directory, *name);
        unlink(path);
        free(path);
    }
    words_clear(&names);
    rmdir(directory);
}

static int show(json_t *report, bool json)
{
    json_t *noise = noise_document(report);
    bool measured = json_array_size(json_object_get(noise, "cpus")) > 0;
    struct printer out = printer_open(stdout);
    if (!measured)
        complain("nothing was measured, because the probe could not run: see jobvet doctor");
    else if (json)
        print_json(stdout, noise);
    else
        print_noise(&out, noise);
    printer_close(&out);
    json_decref(noise);
    json_decref(report);
    return finish_output(measured ? 0 : EXIT_BAD_INPUT);
}

static int measure(struct pool *pool, struct launch_request *request, bool json)
{
    bool keeps = request->directory != NULL;
    request->is_temporary = !keeps;
    if (!keeps)
        request->directory = mkdtemp(pool_printf(pool, "%s/jobvet-noise-XXXXXX",
                                                 getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp"));
    if (!request->directory) {
        complain("cannot create a temporary directory: %s. Set TMPDIR, or use -o", strerror(errno));
        return EXIT_BAD_INPUT;
    }
    sigset_t signals;
    sigprocmask(SIG_SETMASK, NULL, &signals);
    struct launch_result result;
    struct error error;
    if (launch(request, &result, &error) == 0)
        error_set(&error, "the measurement failed");
    json_t *report = pool_take(pool, result.directory) && result.status == 0
                         ? report_create(result.directory, &(struct report_options){0}, &error)
                         : NULL;
    if (!keeps)
        remove_recording(request->directory);
    if (WIFSIGNALED(result.status))
        end_like(result.job, result.status);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    if (report)
        return show(report, json);
    complain("%s", error.text);
    return EXIT_BAD_INPUT;
}

static int run(const struct command *command, int argc, char **argv)
{
    static const struct option options[] = {
        {"cpus", required_argument, NULL, 'c'},   {"duration", required_argument, NULL, 'd'},
        {"output", required_argument, NULL, 'o'}, {"json", no_argument, NULL, 'j'},
        {"no-perf", no_argument, NULL, 'P'},      {0},
    };
    struct launch_request request = {.options = JOB_FIXED_WORK | JOB_NO_STACKS,
                                     .interval_ns = SECOND,
                                     .no_agent = true,
                                     .own_workload = true,
                                     .complain = complain,
                                     .cannot_run = cannot_run};
    const char *list = NULL;
    int64_t duration_ns = 5 * SECOND;
    bool json = false;
    for (int option; (option = next_option(command, argc, argv, ":o:", options)) != -1;) {
        if (option == 'c')
            list = optarg;
        else if (option == 'd')
            duration_ns = seconds_option(command, "--duration", optarg, 0.1, 86400);
        else if (option == 'o')
            request.directory = name_option(command, "-o", optarg, "directory");
        json |= option == 'j';
        request.options |= option == 'P' ? JOB_NO_PERF : 0;
    }
    if (optind < argc)
        return usage_error(command, "noise takes only options, not '%s'", argv[optind]);
    struct pool *pool = pool_create();
    hwloc_const_bitmap_t cpus = list ? cpus_parse(pool, list) : own_cpus(pool);
    hwloc_const_bitmap_t reachable = reachable_cpus(pool);
    char *own = pool_take(pool, sysroot_read_link(&live_system, "/proc/self/exe"));
    char *workload[] = {own ? own : "jobvet", (char *)command_spin.name,
                        (char *)cpus_list(pool, cpus),
                        pool_printf(pool, "%lld", (long long)duration_ns), NULL};
    request.command = workload;
    int status;
    if (!cpus_count(cpus))
        status = usage_error(command, "--cpus takes a list such as 0-3,8, not '%s'", list);
    else if (!hwloc_bitmap_isincluded(cpus, reachable))
        status = usage_error(command, "cannot run on %s; this process may use %s",
                             cpus_phrase(pool, "CPU", cpus_without(pool, cpus, reachable)),
                             cpus_list(pool, reachable));
    else
        status = measure(pool, &request, json);
    pool_destroy(pool);
    return status;
}

const struct command command_noise = {
    .name = "noise",
    .summary = "Measure how often, how long and why each CPU is interrupted",
    .usage = "[OPTIONS]",
    .options = "\n"
               "      --cpus LIST         the CPUs, such as 0-3,8 (default: those inherited)\n"
               "      --duration TIME     for how long (default: 5 s)\n"
               "      --no-perf           open no perf event\n"
               "      --json              everything, for scripts\n"
               "  -o, --output DIR        keep the recording in DIR\n" TIME_HELP,
    .run = run,
};
