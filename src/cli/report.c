#include "analysis/document/report.h"
#include "analysis/findings/finding.h"
#include "cli/cli.h"
#include "output/text.h"

static void print_text(const json_t *report)
{
    struct page page = page_open(stdout);
    print_summary(&page, report, false);
    print_placement(&page, report);
    print_latency(&page, report);
    page_close(&page);
}

static int run(const struct command *command, int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"host", required_argument, NULL, 'H'},
                                            {"fail-on", required_argument, NULL, 'f'},
                                            {0}};
    struct report_options wanted = {0};
    enum severity fail_on = SEVERITY_NONE;
    bool json = false;
    for (int option; (option = next_option(command, argc, argv, ":", options)) != -1;) {
        json |= option == 'j';
        if (option == 'H')
            wanted.hosts = optarg;
        if (option == 'f' && !(fail_on = severity_named(optarg)))
            return usage_error(command, "--fail-on takes info, warning or critical, not '%s'",
                               optarg);
    }
    if (argc - optind != 1)
        return usage_error(command,
                           "report needs one recording: the directory that jobvet run made");
    struct error error;
    json_t *report = report_create(argv[optind], &wanted, &error);
    if (!report) {
        complain("%s", error.text);
        return EXIT_BAD_INPUT;
    }
    if (json)
        print_json(stdout, report);
    else
        print_text(report);
    enum severity worst = severity_named(
        json_get_text(json_array_get(json_object_get(report, "findings"), 0), "severity"));
    json_decref(report);
    return finish_output(fail_on && worst >= fail_on ? EXIT_THRESHOLD_MET : 0);
}

const struct command command_report = {
    .name = "report",
    .summary = "Show a recording, finished or not",
    .usage = "DIR [OPTIONS]",
    .options = "\n"
               "      --json              everything, for scripts\n"
               "      --host LIST         the nodes to show in detail, such as n[01-04]\n"
               "      --fail-on SEVERITY  exit with 1 if there is a finding of at least this\n"
               "                          severity: info, warning or critical\n",
    .run = run,
};
