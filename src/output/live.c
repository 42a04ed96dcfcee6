#include "output/live.h"

#include <string.h>

#include "base/hostlist.h"
#include "base/units.h"
#include "output/text.h"

enum { NAME_AT = 10, CPU_END = 32, WAIT_END = 38, CPUS_AT = 40, FAR_END = 56, LOCAL_END = 68 };

static const json_t *metric_of(const json_t *owner, const char *name)
{
    const json_t *metric = json_object_get(json_object_get(owner, "metrics"), name);
    return json_has(metric, "value") ? metric : NULL;
}

static const char *rate_text(struct page *page, const json_t *metric)
{
    return metric ? pool_printf(page->pool, "%.2f", json_get_number(metric, "value") / 1e9) : "-";
}

static const char *percent_text(struct page *page, const json_t *metric, double per)
{
    return metric && per > 0
               ? pool_printf(page->pool, "%.0f", 100 * json_get_number(metric, "value") / per)
               : "-";
}

static double seconds_of(const json_t *report)
{
    const json_t *window = json_object_get(json_object_get(report, "job"), "window");
    return json_get_number(window, "to_seconds") - json_get_number(window, "from_seconds");
}

static void print_headline(struct page *page, const json_t *recent, const json_t *whole,
                           bool own_jobs)
{
    const json_t *job = json_object_get(whole, "job");
    struct words *hosts = pool_words(page->pool);
    json_to_words(json_object_get(job, "hosts"), hosts);
    int64_t ranks = own_jobs ? 0 : json_get_int(job, "ranks");
    page_put(page, BOLD, "jobvet top: %s", own_jobs ? "your jobs" : json_get_text(job, "name"));
    if (ranks)
        page_put(page, BOLD, ", %lld rank%s", (long long)ranks, plural(ranks));
    page_put(page, BOLD, " on %s", (char *)pool_take(page->pool, hostlist_fold(hosts)));
    const json_t *busy = metric_of(recent, "cpus_busy");
    const json_t *memory = metric_of(recent, "memory_bytes");
    if (busy)
        page_put(page, PLAIN, ", %.2f CPUs busy", json_get_number(busy, "value"));
    if (memory)
        page_put(page, PLAIN, ", %s", format_bytes(json_get_number(memory, "value")).text);
    page_newline(page);
}

static void print_findings_briefly(struct page *page, const json_t *whole)
{
    json_each (finding, json_object_get(whole, "findings")) {
        const char *severity = json_get_text(finding, "severity");
        page_put(page, severity_style(severity), "%-10s", severity);
        page_flow(page, PLAIN, NAME_AT, "%s (%s)", json_get_text(finding, "summary"),
                  json_get_text(finding, "id"));
        page_newline(page);
    }
}

static void print_part(struct page *page, const json_t *part)
{
    static const struct {
        const char *name, *format;
        double factor;
    } figures[] = {
        {"memory_bytes_per_second", "memory # GB/s", 1e-9},
        {"memory_local_share", "# % local", 100},
        {"power_watts", "# W", 1},
        {"temperature_celsius", "# °C", 1},
        {"link_data_bytes_per_second", "data in # GB/s", 1e-9},
        {"link_data_utilization", "(# %)", 100},
        {"link_wire_bytes_per_second", "all out # GB/s", 1e-9},
        {"link_wire_utilization", "(# %)", 100},
    };
    struct text text = {0};
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        const json_t *metric = metric_of(part, figures[i].name);
        const char *format = figures[i].format;
        const char *mark = strchr(format, '#');
        if (metric)
            text_printf(&text, "%s%.*s%.*f%s",
                        !text.length     ? ""
                        : *format == '(' ? " "
                                         : ", ",
                        (int)(mark - format), format, figures[i].factor < 1 ? 2 : 0,
                        json_get_number(metric, "value") * figures[i].factor, mark + 1);
    }
    if (!pool_take(page->pool, text.at))
        return;
    page_put(page, PLAIN, "%s %s", json_get_text(part, "scope"), json_get_text(part, "name"));
    page_line(page, 14, "%s", text.at);
}

static void print_use(struct page *page, const json_t *task, double seconds)
{
    page_right(page, CPU_END, percent_text(page, metric_of(task, "cpu_seconds"), seconds));
    page_right(page, WAIT_END, percent_text(page, metric_of(task, "wait_seconds"), seconds));
}

/* Core counters where there are any, and otherwise resctrl's. */
static void print_traffic(struct page *page, const json_t *task)
{
    bool by_core = metric_of(task, "remote_read_bytes_per_second");
    page_right(page, LOCAL_END,
               rate_text(page, metric_of(task, by_core ? "local_read_bytes_per_second"
                                                       : "local_memory_bytes_per_second")));
    page_right(page, PAGE_WIDTH,
               rate_text(page, metric_of(task, by_core ? "remote_read_bytes_per_second"
                                                       : "remote_memory_bytes_per_second")));
    page_newline(page);
}

/* At most `width` characters of a text that may be in UTF-8. */
static const char *cut(struct page *page, const char *text, int width)
{
    char *safe = pool_take(page->pool, printable(text ? text : "?"));
    int seen = 0;
    for (char *at = safe, *last = safe; *at; at++) {
        if ((*at & 0xc0) == 0x80)
            continue;
        if (seen++ == width) {
            memcpy(last, "+", 2);
            break;
        }
        last = at;
    }
    return safe;
}

static void print_cpus(struct page *page, hwloc_const_bitmap_t cpus)
{
    page_tab(page, CPUS_AT);
    page_put(page, PLAIN, "%s",
             cpus_count(cpus) ? cut(page, cpus_list(page->pool, cpus), FAR_END - CPUS_AT - 4)
                              : "-");
}

static void print_process(struct page *page, const json_t *process, double seconds)
{
    json_t *threads = json_object_get(process, "threads");
    hwloc_bitmap_t bound = cpus_empty(page->pool);
    json_each (thread, threads)
        if (json_get_bool(thread, "active") || same(json_get_text(thread, "role"), "main"))
            cpus_add(bound, cpus_parse(page->pool, json_get_text(thread, "cpus")));
    const char *name = json_get_text(process, "name");
    if (json_has(process, "rank"))
        name = pool_printf(page->pool, "%lld:%s", (long long)json_get_int(process, "rank"), name);
    page_put(page, BOLD, "%8lld  %s", (long long)json_get_int(process, "pid"),
             cut(page, name, CPU_END - NAME_AT - 6));
    print_use(page, process, seconds);
    print_cpus(page, bound);
    page_right(page, FAR_END, percent_text(page, metric_of(process, "remote_memory_share"), 1));
    print_traffic(page, process);
    json_each (thread, threads) {
        if (json_array_size(threads) == 1 || !json_get_bool(thread, "active"))
            continue;
        page_put(page, PLAIN, "%8lld    %s", (long long)json_get_int(thread, "tid"),
                 cut(page, json_get_text(thread, "name"), CPU_END - NAME_AT - 8));
        print_use(page, thread, seconds);
        print_cpus(page, cpus_parse(page->pool, json_get_text(thread, "cpus")));
        print_traffic(page, thread);
    }
}

/* Ranks in order, then the rest by pid, so that rows stay where they are. */
static int by_rank(const json_t *a, const json_t *b)
{
    if (json_has(a, "rank") != json_has(b, "rank"))
        return json_has(a, "rank") ? -1 : 1;
    int order = ORDER(json_get_int(a, "rank"), json_get_int(b, "rank"));
    return order ? order : ORDER(json_get_int(a, "pid"), json_get_int(b, "pid"));
}

static void print_node(struct page *page, const json_t *node, double seconds, bool named)
{
    page_newline(page);
    if (named)
        page_line(page, 0, "%s", json_get_text(node, "host"));
    json_each (part, json_object_get(node, "parts"))
        if (listed(json_get_text(part, "scope"), "socket link"))
            print_part(page, part);
    page_put(page, FAINT, "%8s  %-16s%6s%6s  %-11s%5s%12s%12s", "pid", "rank:name", "CPU %",
             "wait%", "bound to", "far %", "local GB/s", "remote GB/s");
    page_newline(page);
    json_t *shown = json_array();
    int idle = 0;
    json_each (process, json_object_get(node, "processes")) {
        if (json_has(process, "end_seconds"))
            continue;
        if (json_has(process, "rank") || same(json_get_text(process, "role"), "worker"))
            json_array_append(shown, process);
        else
            idle++;
    }
    json_sort(shown, by_rank);
    json_each (process, shown)
        print_process(page, process, seconds);
    if (idle)
        page_line(page, NAME_AT, "and %d idle", idle);
    else if (!json_array_size(shown))
        page_line(page, NAME_AT, "Nothing is running.");
    json_decref(shown);
}

static void print_absence(struct page *page, const json_t *report, const char *name,
                          const char *what)
{
    const char *why =
        json_get_text(json_object_get(json_object_get(report, "metrics"), name), "unavailable");
    if (why) {
        page_flow(page, FAINT, 2, "No %s: %s.", what, why);
        page_newline(page);
    }
}

void print_live(struct page *page, const json_t *recent, const json_t *whole, bool own_jobs)
{
    json_t *nodes = json_object_get(recent, "nodes");
    print_headline(page, recent, whole, own_jobs);
    print_findings_briefly(page, whole);
    json_each (node, nodes)
        print_node(page, node, seconds_of(recent), json_array_size(nodes) > 1);
    if (json_get_int(recent, "nodes_omitted"))
        page_line(page, 0, "%lld more nodes are not shown.",
                  (long long)json_get_int(recent, "nodes_omitted"));
    if (!metric_of(recent, "cpu_seconds"))
        return;
    page_newline(page);
    print_absence(page, recent, "remote_memory_share", "far %");
    if (!metric_of(recent, "remote_memory_bytes_per_second"))
        print_absence(page, recent, "remote_read_bytes_per_second", "traffic");
    print_absence(page, recent, "link_data_bytes_per_second", "links");
}
