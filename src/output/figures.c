/* Metrics as text: a few in the summary, and all of them in the report. */
#include <string.h>

#include "base/units.h"
#include "output/text.h"

enum { LABEL_WIDTH = 8, VALUE_END = 50, PARTS_SHOWN = 16 };

/* A line of the summary shows those of its metrics that were measured and are not zero. */
static const struct line {
    const char *label;
    struct {
        const char *metric, *before, *after;
    } items[4];
} lines[] = {
    {"Compute", {{"flops_per_second", "", ""}, {"ipc", "IPC ", ""}, {"clock_hertz", "at ", ""}}},
    {"Traffic",
     {{"memory_bytes_per_second", "", " to memory"},
      {"remote_read_bytes_per_second", "", " of remote reads"},
      {"remote_memory_bytes_per_second", "", " to remote memory"},
      {"link_data_bytes_per_second", "", " over the links"}}},
    {"NUMA", {{"remote_memory_share", "", " of the memory is remote"}}},
    {"Power", {{"power_watts", "", ""}, {"job_energy_joules", "", " for the job"}}},
    {"GPU",
     {{"gpu_utilization", "", " busy"}, {"gpu_memory_bytes", "", ""}, {"gpu_power_watts", "", ""}}},
    {"Files",
     {{"fs_read_bytes", "", " read"},
      {"fs_write_bytes", "", " written"},
      {"fs_opens", "", " opens"}}},
    {"Network", {{"net_rx_bytes", "", " in"}, {"net_tx_bytes", "", " out"}}},
};

/* What users look for first, and are told of if it is missing. */
static const struct {
    const char *metric, *name;
} expected[] = {{"flops_per_second", "flops"},
                {"ipc", "IPC"},
                {"power_watts", "power"},
                {"memory_bytes_per_second", "memory bandwidth"}};

static const char *metric_text(struct page *page, const json_t *metric)
{
    return pool_copy(
        page->pool,
        format_quantity(json_get_number(metric, "value"), json_get_text(metric, "unit")).text);
}

void page_label(struct page *page, int column, const char *label)
{
    page_tab(page, column);
    page_put(page, BOLD, "%s", label);
    page_tab(page, column + LABEL_WIDTH);
}

static bool is_the_jobs(const json_t *metric)
{
    return same(json_get_text(metric, "scope"), "job");
}

static void print_line(struct page *page, const json_t *metrics, const struct line *line)
{
    struct text text = {0};
    bool any_own = false;
    for (size_t i = 0; i < COUNT_OF(line->items) && line->items[i].metric; i++) {
        const json_t *metric = json_object_get(metrics, line->items[i].metric);
        any_own |= json_get_number(metric, "value") > 0 && is_the_jobs(metric);
    }
    for (size_t i = 0; i < COUNT_OF(line->items) && line->items[i].metric; i++) {
        const json_t *metric = json_object_get(metrics, line->items[i].metric);
        if (json_get_number(metric, "value") <= 0)
            continue;
        text_separate(&text, ", ");
        text_printf(&text, "%s%s%s%s", line->items[i].before,
                    json_get_bool(metric, "estimated") ? "about " : "", metric_text(page, metric),
                    line->items[i].after);
        if (any_own && !is_the_jobs(metric))
            text_add(&text, " (whole node)");
    }
    if (!pool_take(page->pool, text.at))
        return;
    page_label(page, 0, line->label);
    page_flow(page, PLAIN, LABEL_WIDTH, "%s%s", text.at, any_own ? "" : ", for all of the node");
    page_newline(page);
}

void print_brief_figures(struct page *page, const json_t *metrics)
{
    struct text missing = {0};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        print_line(page, metrics, &lines[i]);
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        if (!json_has(json_object_get(metrics, expected[i].metric), "unavailable"))
            continue;
        text_separate(&missing, ", ");
        text_add(&missing, expected[i].name);
    }
    if (!pool_take(page->pool, missing.at))
        return;
    page_flow(page, FAINT, 14, "Not measured: %s (see jobvet doctor)", missing.at);
    page_newline(page);
}

static void print_metric(struct page *page, int indent, const json_t *definition,
                         const json_t *metric, const char *scope)
{
    page_tab(page, indent);
    page_put(page, PLAIN, "%s", json_get_text(definition, "title"));
    page_right(page, VALUE_END, metric_text(page, metric));
    if (!same(json_get_text(metric, "scope"), scope))
        page_put(page, FAINT, "  whole %s", json_get_text(metric, "scope"));
    if (json_get_bool(metric, "estimated"))
        page_put(page, FAINT, "  estimate");
    if (json_get_number(metric, "coverage") < 0.95)
        page_put(page, FAINT, "  %s seen", format_share(json_get_number(metric, "coverage")).text);
    page_newline(page);
}

static void print_job_metrics(struct page *page, const json_t *report)
{
    const char *name;
    const char *group = NULL;
    json_t *definition;
    json_object_foreach (json_object_get(report, "definitions"), name, definition) {
        const json_t *metric = json_object_get(json_object_get(report, "metrics"), name);
        if (!json_has(metric, "value"))
            continue;
        if (!same(group, json_get_text(definition, "group")))
            page_label(page, 0, group = json_get_text(definition, "group"));
        print_metric(page, 10, definition, metric, "job");
    }
}

/* Each reason once, with the groups that it took something from. */
static void print_missing(struct page *page, const json_t *report)
{
    const char *name;
    json_t *value;
    json_t *reasons = json_object();
    json_object_foreach (json_object_get(report, "definitions"), name, value) {
        const char *reason =
            json_get_text(json_object_get(json_object_get(report, "metrics"), name), "unavailable");
        if (reason && !json_object_get(reasons, reason))
            json_put(reasons, reason, json_array());
        if (reason)
            json_array_append(json_object_get(reasons, reason), json_object_get(value, "title"));
    }
    if (json_object_size(reasons))
        page_heading(page, "Not measured");
    json_object_foreach (reasons, name, value) {
        size_t more = json_array_size(value) - 1;
        page_flow(page, PLAIN, 4, "%s%s: ", json_string_value(json_array_get(value, 0)),
                  more ? pool_printf(page->pool, " and %zu more", more) : "");
        page_flow(page, FAINT, 4, "%s", name);
        page_newline(page);
    }
    json_decref(reasons);
}

/* Cores are too many for a line each, and idle devices say nothing. */
static void print_parts(struct page *page, const json_t *definitions, const json_t *node)
{
    int shown = 0;
    json_each (part, json_object_get(node, "parts")) {
        struct text text = {0};
        const char *name;
        json_t *metric;
        json_object_foreach (json_object_get(part, "metrics"), name, metric) {
            if (json_get_number(metric, "value") <= 0 ||
                same(json_get_text(part, "scope"), "core") || ends_with(name, "_idle_seconds") ||
                ends_with(name, "_steal_seconds"))
                continue;
            text_separate(&text, "; ");
            text_printf(&text, "%s %s", json_get_text(json_object_get(definitions, name), "title"),
                        metric_text(page, metric));
        }
        if (!pool_take(page->pool, text.at) || shown++ >= PARTS_SHOWN)
            continue;
        if (shown == 1)
            page_heading(page, "Parts of %s", json_get_text(node, "host"));
        page_put(page, BOLD, "%s %s", json_get_text(part, "scope"), json_get_text(part, "name"));
        page_line(page, 16, "%s", text.at);
    }
    if (shown > PARTS_SHOWN)
        page_line(page, 0, "and %d more, which --json has", shown - PARTS_SHOWN);
}

void print_metrics(struct page *page, const json_t *report)
{
    page_heading(page, "Metrics");
    print_job_metrics(page, report);
    print_parts(page, json_object_get(report, "definitions"),
                json_array_get(json_object_get(report, "nodes"), 0));
    print_missing(page, report);
}
