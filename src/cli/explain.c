#include "analysis/audit/audit.h"
#include "analysis/findings/finding.h"
#include "analysis/metrics/catalogue.h"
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
    page_heading(page, "Checks of jobvet audit");
    for (const struct check *const *check = checks; *check; check++) {
        page_put(page, BOLD, "%s", (*check)->id);
        page_line(page, 23, "%s", (*check)->title);
    }
}

static const char *aim_words(struct page *page, const struct aim *aim)
{
    if (aim->wanted)
        return pool_printf(page->pool, "%s; otherwise %s", aim->wanted,
                           result_names[aim->otherwise]);
    return aim->otherwise == RESULT_OK ? "anything" : "it only informs";
}

static void print_aims(struct page *page, const struct check *check, const char *bullet)
{
    page_newline(page);
    page_line(page, 0, "%sFor latency: %s.", bullet, aim_words(page, &check->latency));
    page_line(page, 0, "%sFor throughput: %s.", bullet, aim_words(page, &check->throughput));
    if (check->advice)
        page_line(page, 0, "%sTo change it: %s", bullet, check->advice);
}

static void print_check(struct page *page, const struct check *check)
{
    page_flow(page, BOLD, 0, "%s: %s", check->id, check->title);
    page_newline(page);
    page_newline(page);
    page_line(page, 0, "%s", check->why);
    print_aims(page, check, "");
}

static void print_check_reference(struct page *page)
{
    page_put(page, PLAIN,
             "<!-- Made by `jobvet explain --checks`; the text is beside each check in "
             "src/analysis/audit/checks. -->");
    page_heading(page, "# Checks");
    for (const struct check *const *check = checks; *check; check++) {
        page_heading(page, "## %s", (*check)->id);
        page_newline(page);
        page_line(page, 0, "**%s.** %s", (*check)->title, (*check)->why);
        print_aims(page, *check, "- ");
    }
}

static const char *unit_words(const struct definition *definition)
{
    return same(definition->unit, "1") ? "share" : definition->unit;
}

static void print_metric(struct page *page, const struct definition *definition)
{
    page_flow(page, BOLD, 0, "%s: %s (%s)", definition->name, definition->title,
              unit_words(definition));
    page_newline(page);
    page_newline(page);
    page_line(page, 0, "%s", definition->meaning);
}

static void print_metric_reference(struct page *page)
{
    definitions_each (group, definition) {
        if (definition == (*group)->definitions) {
            page_heading(page, "## %s", (*group)->title);
            page_heading(page, "| Metric | Unit | Definition |");
            page_line(page, 0, "|---|---|---|");
        }
        page_put(page, PLAIN, "| `%s` | %s | %s. %s |", definition->name, unit_words(definition),
                 definition->title, definition->meaning);
        page_newline(page);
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
    static const struct option options[] = {{"markdown", no_argument, NULL, 'm'},
                                            {"checks", no_argument, NULL, 'c'},
                                            {"metrics", no_argument, NULL, 'M'},
                                            {0}};
    int reference = 0;
    for (int option; (option = next_option(command, argc, argv, ":", options)) != -1;)
        reference = option;
    if (argc - optind > !reference)
        return usage_error(command, "explain takes one id, or --markdown, --checks or --metrics");
    const struct check *check = optind < argc ? check_named(argv[optind]) : NULL;
    const struct rule *rule = optind < argc ? rule_named(argv[optind]) : NULL;
    const struct definition *metric = optind < argc ? definition_named(argv[optind]) : NULL;
    if (optind < argc && !rule && !check && !metric) {
        complain("there is no finding '%s', nor a check or a metric; 'jobvet explain' and its "
                 "--metrics list them",
                 argv[optind]);
        return EXIT_BAD_INPUT;
    }
    struct page page = page_open(stdout);
    if (rule)
        print_one(&page, rule);
    else if (check)
        print_check(&page, check);
    else if (metric)
        print_metric(&page, metric);
    else if (reference == 'M')
        print_metric_reference(&page);
    else if (reference == 'c')
        print_check_reference(&page);
    else if (reference)
        print_reference(&page);
    else
        print_list(&page);
    page_close(&page);
    return finish_output(0);
}

const struct command command_explain = {
    .name = "explain",
    .summary = "Say what a finding, a check or a metric means",
    .usage = "[ID]",
    .options = "With no ID, it lists the findings and the checks.\n\n"
               "      --markdown          describe every finding, as the reference page does\n"
               "      --checks            the same for every check of jobvet audit\n"
               "      --metrics           and for every metric\n",
    .run = run,
};
