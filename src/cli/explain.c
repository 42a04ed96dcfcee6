#include "analysis/findings/finding.h"
#include "cli/cli.h"
#include "output/page.h"

static void print_reference(struct page *page)
{
    page_put(page, PLAIN,
             "<!-- Made by `jobvet explain --markdown`; the text is beside each rule in "
             "src/analysis. -->");
    page_heading(page, "# Findings");
    page_newline(page);
    page_line(page, 0,
              "Unless its entry says otherwise, a finding is a warning once it costs 5 %% of the "
              "time of the threads involved and critical from 25 %%, provided that it lasts %.1f "
              "s. The most specific cause comes first.",
              SHORTEST_JUDGED_SECONDS);
    for (const struct rule *const *rule = rules; *rule; rule++) {
        page_heading(page, "## %s", (*rule)->id);
        page_newline(page);
        page_line(page, 0, "**%s.** %s", (*rule)->title, (*rule)->explanation);
        page_newline(page);
        page_line(page, 0, "What to do: %s", (*rule)->advice);
    }
}

static void print_list(struct page *page)
{
    for (const struct rule *const *rule = rules; *rule; rule++) {
        page_put(page, BOLD, "%s", (*rule)->id);
        page_line(page, 23, "%s", (*rule)->title);
    }
}

static void print_one(struct page *page, const struct rule *rule)
{
    page_flow(page, BOLD, 0, "%s: %s", rule->id, rule->title);
    page_newline(page);
    page_newline(page);
    page_line(page, 0, "%s", rule->explanation);
    page_newline(page);
    page_line(page, 0, "What to do: %s", rule->advice);
}

static int run(const struct command *command, int argc, char **argv)
{
    static const struct option options[] = {{"markdown", no_argument, NULL, 'm'}, {0}};
    bool markdown = false;
    while (next_option(command, argc, argv, ":", options) != -1)
        markdown = true;
    if (argc - optind > !markdown)
        return usage_error(command, "explain takes one finding's id, or --markdown");
    const struct rule *rule = optind < argc ? rule_named(argv[optind]) : NULL;
    if (optind < argc && !rule) {
        complain("there is no finding '%s'; 'jobvet explain' lists them", argv[optind]);
        return EXIT_BAD_INPUT;
    }
    struct page page = page_open(stdout);
    if (rule)
        print_one(&page, rule);
    else if (markdown)
        print_reference(&page);
    else
        print_list(&page);
    page_close(&page);
    return finish_output(0);
}

const struct command command_explain = {
    .name = "explain",
    .summary = "Say what a finding means, or list them all",
    .usage = "[ID]",
    .options = "\n      --markdown          describe every finding, as the reference page does\n",
    .run = run,
};
