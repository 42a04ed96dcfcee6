#include <string.h>

#include "base/units.h"
#include "output/text.h"

/* The JSON has them all. */
enum { LAUNCHES_SHOWN = 4, PROCESSES_SHOWN = 32, THREADS_SHOWN = 32, CHANGES_SHOWN = 6 };
enum { LABELS_SHOWN = 12 };

enum { ROLE_AT = 12, CPUS_AT = 28, RAN_END = 47, WAITED_END = 56, MOVES_END = 63, SETTER_AT = 65 };

static void print_variables(struct printer *out, int indent, const json_t *groups, bool with_titles)
{
    static const char *const titles[][2] = {
        {"openmp", "OpenMP"}, {"submission", "Submission"}, {"other", "Other"}};
    for (size_t i = 0; i < COUNT_OF(titles); i++) {
        struct text text = {0};
        const char *name;
        json_t *value;
        json_object_foreach (json_object_get(groups, titles[i][0]), name, value) {
            text_printf(&text, "%s%s=", text.length ? " " : "", name);
            text_add_quoted(&text, json_string_value(value));
        }
        if (text.length && with_titles) {
            printer_tab(out, 2);
            printer_put(out, PLAIN, "%s", titles[i][1]);
        }
        if (text.length)
            printer_line(out, indent, "%s", (char *)pool_take(out->pool, text.at));
    }
}

static const char *setter_word(const json_t *setter)
{
    const char *kind = json_get_text(setter, "kind");
    if (listed(kind, "wrapper openmp library") && json_has(setter, "name"))
        return json_get_text(setter, "name");
    return kind ? kind : "-";
}

static void print_changes(struct printer *out, const json_t *bindings)
{
    size_t count = json_array_size(bindings);
    for (size_t i = 1; i < MIN(count, CHANGES_SHOWN + 1); i++) {
        const json_t *binding = json_array_get(bindings, i);
        printer_line(out, ROLE_AT, "at %s from %s to %s, by %s",
                     format_duration(json_get_number(binding, "seconds")).text,
                     json_get_text(json_array_get(bindings, i - 1), "cpus"),
                     json_get_text(binding, "cpus"),
                     json_get_text(json_object_get(binding, "by"), "text"));
    }
    if (count > CHANGES_SHOWN + 1)
        printer_line(out, ROLE_AT, "and %zu more changes", count - CHANGES_SHOWN - 1);
}

static void print_thread(struct printer *out, const json_t *process, const json_t *thread)
{
    const char *name = own_thread_name(process, thread);
    const char *role = json_get_text(thread, "role");
    bool name_says_more = name && listed(role, "app unknown");
    const char *cpus = json_has(thread, "cpus") ? json_get_text(thread, "cpus") : "-";
    bool cpus_fit = strlen(cpus) <= RAN_END - CPUS_AT - 9;
    printer_right(out, ROLE_AT - 2,
                  pool_printf(out->pool, "%lld", (long long)json_get_int(thread, "tid")));
    printer_tab(out, ROLE_AT);
    printer_put(out, PLAIN, "%s", name_says_more ? name : role);
    printer_tab(out, CPUS_AT);
    printer_put(out, PLAIN, "%s", cpus_fit ? cpus : "(below)");
    printer_right(out, RAN_END, thread_seconds(out, thread, "cpu_seconds"));
    printer_right(out, WAITED_END, thread_seconds(out, thread, "wait_seconds"));
    printer_right(
        out, MOVES_END,
        json_has(thread, "migrations")
            ? pool_printf(out->pool, "%lld", (long long)json_get_int(thread, "migrations"))
            : "-");
    printer_tab(out, SETTER_AT);
    printer_put(out, PLAIN, "%.*s", TEXT_WIDTH - SETTER_AT,
                setter_word(json_object_get(thread, "bound_by")));
    printer_newline(out);
    if (name && !name_says_more)
        printer_line(out, ROLE_AT, "named %s", name);
    if (!cpus_fit)
        printer_line(out, CPUS_AT, "%s",
                     cpus_phrase(out->pool, "CPU", cpus_parse(out->pool, cpus)));
    print_changes(out, json_object_get(thread, "bindings"));
}

static void print_process(struct printer *out, const json_t *process)
{
    printer_tab(out, 2);
    if (json_has(process, "rank"))
        printer_put(out, BOLD, "Rank %lld", (long long)json_get_int(process, "rank"));
    else
        printer_put(out, BOLD, "Process %lld", (long long)json_get_int(process, "id"));
    printer_flow(out, PLAIN, 4, ", %s, pid %lld: %.400s", json_get_text(process, "name"),
                 (long long)json_get_int(process, "pid"),
                 printer_command(out, json_object_get(process, "command")));
    printer_newline(out);
    print_variables(out, 4, json_object_get(process, "variables"), false);
    size_t shown = 0;
    size_t idle = 0;
    size_t more = 0;
    struct words *idle_labels = pool_words(out->pool);
    json_each (thread, json_object_get(process, "threads")) {
        const char *role = json_get_text(thread, "role");
        if (json_get_bool(thread, "active") || same(role, "main")) {
            if (shown++ < THREADS_SHOWN)
                print_thread(out, process, thread);
            else
                more++;
        } else {
            const char *name = own_thread_name(process, thread);
            const char *label = name && listed(role, "app unknown") ? name : role;
            idle++;
            if (idle_labels->count < LABELS_SHOWN)
                words_add_once(idle_labels, label);
        }
    }
    if (more)
        printer_line(out, ROLE_AT, "and %zu more", more);
    if (idle)
        printer_line(out, ROLE_AT, "%zu idle thread%s set aside (%s)", idle, plural((int64_t)idle),
                     words_quote_in(out->pool, idle_labels));
}

static void print_processes(struct printer *out, const json_t *node)
{
    printer_newline(out);
    printer_right(out, ROLE_AT - 2, "thread");
    printer_tab(out, ROLE_AT);
    printer_put(out, PLAIN, "name or role");
    printer_tab(out, CPUS_AT);
    printer_put(out, PLAIN, "CPUs");
    printer_right(out, RAN_END, "ran");
    printer_right(out, WAITED_END, "waited");
    printer_right(out, MOVES_END, "moves");
    printer_line(out, SETTER_AT, "bound by");
    int64_t workers = 0;
    int64_t others = json_get_int(node, "processes_omitted");
    json_each (process, json_object_get(node, "processes")) {
        if (!same(json_get_text(process, "role"), "worker"))
            others++;
        else if (workers++ < PROCESSES_SHOWN)
            print_process(out, process);
    }
    if (workers > PROCESSES_SHOWN)
        printer_line(out, 2, "%lld more working processes are in --json.",
                     (long long)(workers - PROCESSES_SHOWN));
    if (others)
        printer_line(out, 2, "Set aside as launchers, idle or brief: %lld process%s.",
                     (long long)others, others == 1 ? "" : "es");
}

static void print_cpu_use(struct printer *out, const json_t *placement)
{
    static const char *const phrases[][2] = {{"granted_cpus", "Granted"},
                                             {"unreachable_cpus", "Outside every binding"},
                                             {"unused_cpus", "Within a binding, but unused"}};
    for (size_t i = 0; i < COUNT_OF(phrases); i++) {
        hwloc_const_bitmap_t cpus = cpus_parse(out->pool, json_get_text(placement, phrases[i][0]));
        if (cpus_count(cpus))
            printer_flow(out, PLAIN, 0, "%s%s: %s.", out->column ? " " : "", phrases[i][1],
                         cpus_phrase(out->pool, "CPU", cpus));
    }
    printer_newline(out);
}

static void print_node(struct printer *out, const json_t *node)
{
    const json_t *topology = json_object_get(node, "topology");
    size_t cpus = json_array_size(json_object_get(topology, "cpus"));
    printer_heading(out, "%s: %zu CPU%s%s%s", json_get_text(node, "host"), cpus,
                    plural((int64_t)cpus), json_has(topology, "model") ? ", " : "",
                    json_has(topology, "model") ? json_get_text(topology, "model") : "");
    if (json_get_bool(topology, "virtual"))
        printer_line(out, 0,
                     "This node runs under a hypervisor, so its topology may be inaccurate.");
    const json_t *placements = json_object_get(node, "placements");
    for (size_t i = 0; i < MIN(json_array_size(placements), LAUNCHES_SHOWN); i++) {
        print_cpu_use(out, json_array_get(placements, i));
        print_map(out, node, json_array_get(placements, i));
    }
    print_processes(out, node);
}

void print_placement(struct printer *out, const json_t *report)
{
    const json_t *job = json_object_get(report, "job");
    const char *command = printer_command(out, json_object_get(job, "command"));
    printer_heading(out, "Launch");
    printer_line(out, 2, "%s", command);
    json_each (line, json_object_get(job, "launch_lines"))
        if (!same(printer_command(out, line), command))
            printer_line(out, 2, "%s", printer_command(out, line));
    print_variables(out, 14, json_object_get(job, "variables"), true);
    print_groups(out, report);
    size_t shown = 0;
    json_each (node, json_object_get(report, "nodes")) {
        if (!json_get_bool(node, "folded")) {
            print_node(out, node);
            shown++;
        }
    }
    size_t rest = json_array_size(json_object_get(job, "hosts")) - shown;
    if (rest) {
        printer_newline(out);
        printer_line(out, 0, "%zu more node%s; --host chooses which are shown.", rest,
                     plural((int64_t)rest));
    }
}
