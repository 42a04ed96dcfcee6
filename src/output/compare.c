#include "output/compare.h"

#include <string.h>

#include "base/units.h"
#include "output/text.h"

enum { INDENT = 10, BEFORE_END = 52, AFTER_END = 67, CHANGES_SHOWN = 12, CALLS_SHOWN = 5 };

static void print_run(struct page *page, const char *label, const json_t *run)
{
    page_put(page, BOLD, "%s", label);
    page_line(page, INDENT, "%s: %s", json_get_text(run, "directory"), job_phrase(page, run));
}

static void print_findings_of(struct page *page, const char *label, enum style style,
                              json_t *findings)
{
    json_each (finding, findings) {
        const char *severity = json_get_text(finding, "severity");
        const char *earlier = json_get_text(finding, "severity_before");
        page_put(page, style, "%s", label);
        page_tab(page, INDENT);
        page_put(page, BOLD, "%s", json_get_text(finding, "id"));
        if (earlier && !same(earlier, severity))
            page_put(page, PLAIN, " (%s, was %s)", severity, earlier);
        else
            page_put(page, PLAIN, " (%s)", severity);
        page_newline(page);
        page_line(page, INDENT, "%s", json_get_text(finding, "summary"));
    }
}

static void print_verdicts(struct page *page, const json_t *findings)
{
    static const struct {
        const char *key, *label;
        enum style style;
    } lists[] = {{"fixed", "FIXED", CYAN},
                 {"new", "NEW", RED},
                 {"remaining", "REMAINS", YELLOW},
                 {"unjudged", "UNJUDGED", PLAIN}};
    size_t count = 0;
    page_newline(page);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        json_t *list = json_object_get(findings, lists[i].key);
        count += json_array_size(list);
        print_findings_of(page, lists[i].label, lists[i].style, list);
    }
    if (!count)
        page_line(page, 0, "Neither run has a finding.");
}

static const char *figure(struct page *page, const json_t *change, const char *side,
                          const char *unit)
{
    double value = json_get_number(change, side);
    if (!json_has(change, side))
        return "-";
    return pool_copy(page->pool, same(unit, "ns") ? format_duration(value / 1e9).text
                                                  : format_quantity(value, unit).text);
}

static void print_change(struct page *page, const char *title, const json_t *change,
                         const char *unit)
{
    double ratio = json_get_number(change, "ratio");
    page_tab(page, 2);
    page_put(page, PLAIN, "%s", title);
    page_right(page, BEFORE_END, figure(page, change, "before", unit));
    page_right(page, AFTER_END, figure(page, change, "after", unit));
    if (json_has(change, "ratio"))
        page_right(page, PAGE_WIDTH,
                   ratio >= 3 ? pool_printf(page->pool, "x %.*f", ratio < 100, ratio)
                              : pool_printf(page->pool, "%+.0f %%", (ratio - 1) * 100));
    page_newline(page);
}

static void print_columns(struct page *page, const char *title)
{
    page_newline(page);
    page_put(page, BOLD, "%s", title);
    page_right(page, BEFORE_END, "before");
    page_right(page, AFTER_END, "after");
    page_right(page, PAGE_WIDTH, "change");
    page_newline(page);
}

static const char *title_of(struct page *page, const json_t *metric)
{
    const char *title = json_get_text(metric, "title");
    bool is_unclear = same(json_get_text(metric, "scope"), "node") && !strstr(title, "node");
    return is_unclear ? pool_printf(page->pool, "%s (whole node)", title) : title;
}

static void print_figures(struct page *page, const json_t *comparison)
{
    const char *name;
    json_t *change;
    int others = 0;
    print_columns(page, "Figures");
    print_change(page, "Wall time", json_object_get(comparison, "wall_seconds"), "s");
    json_object_foreach (json_object_get(comparison, "metrics"), name, change) {
        if (json_get_bool(change, "notable"))
            print_change(page, title_of(page, change), change, json_get_text(change, "unit"));
        else
            others++;
    }
    if (others)
        page_line(page, 2, "%d other%s changed little, or %s measured in one run only.", others,
                  plural(others), others == 1 ? "was" : "were");
}

static void print_calls(struct page *page, const json_t *calls)
{
    static const char *const rows[][3] = {{"count", "  calls", "count"},
                                          {"p50_ns", "  median", "ns"},
                                          {"p99_ns", "  99 %", "ns"},
                                          {"p999_ns", "  99.9 %", "ns"},
                                          {"max_ns", "  longest", "ns"}};
    size_t count = json_array_size(calls);
    if (count)
        print_columns(page, "Latency (percentiles of the worst rank)");
    for (size_t i = 0; i < MIN(count, CALLS_SHOWN); i++) {
        const json_t *call = json_array_get(calls, i);
        print_change(page, pool_printf(page->pool, "%s, in all", json_get_text(call, "name")),
                     json_object_get(call, "total_ns"), "ns");
        for (size_t row = 0; row < COUNT_OF(rows); row++) {
            const json_t *change = json_object_get(call, rows[row][0]);
            if (json_has(change, "ratio") && (row || json_get_number(change, "ratio") != 1))
                print_change(page, rows[row][1], change, rows[row][2]);
        }
    }
    if (count > CALLS_SHOWN)
        page_line(page, 2, "and %zu more that took less time; --json has them all",
                  count - CALLS_SHOWN);
}

static void print_side(struct page *page, const json_t *change, const char *side)
{
    const char *value = json_get_text(change, side);
    page_tab(page, 4);
    page_put(page, FAINT, "%s", side);
    page_line(page, 12, "%s", !value ? "(none)" : *value ? value : "(empty)");
}

static void print_setup(struct page *page, const json_t *comparison)
{
    static const char *const sections[][2] = {{"launch", "Launch"},
                                              {"bindings", "Bindings"},
                                              {"variables", "Variables"},
                                              {"tuning", "Node tuning"},
                                              {"software", "Software"}};
    struct text unchanged = {0};
    struct words *partial = pool_words(page->pool);
    json_to_words(json_object_get(comparison, "partial"), partial);
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        const json_t *changes = json_object_get(comparison, sections[i][0]);
        size_t count = json_array_size(changes);
        if (count) {
            page_heading(page, "%s", sections[i][1]);
        } else if (!words_have(partial, sections[i][0])) {
            text_separate(&unchanged, ", ");
            text_add(&unchanged, sections[i][0]);
        }
        for (size_t row = 0; row < MIN(count, CHANGES_SHOWN); row++) {
            const json_t *change = json_array_get(changes, row);
            page_line(page, 2, "%s", json_get_text(change, "name"));
            print_side(page, change, "before");
            print_side(page, change, "after");
        }
        if (count > CHANGES_SHOWN)
            page_line(page, 2, "and %zu more; --json has them all", count - CHANGES_SHOWN);
    }
    if (pool_take(page->pool, unchanged.at)) {
        page_newline(page);
        page_line(page, 0, "No change seen in: %s.", unchanged.at);
    }
}

void print_comparison(struct page *page, const json_t *comparison)
{
    print_run(page, "Before", json_object_get(comparison, "before"));
    print_run(page, "After", json_object_get(comparison, "after"));
    print_verdicts(page, json_object_get(comparison, "findings"));
    print_figures(page, comparison);
    print_calls(page, json_object_get(comparison, "calls"));
    print_setup(page, comparison);
    page_newline(page);
    json_each (caveat, json_object_get(comparison, "caveats")) {
        page_put(page, YELLOW, "Note");
        page_line(page, INDENT, "%s", json_string_value(caveat));
    }
}
