#include "base/map.h"
#include "output/export/export.h"

static void visit_parts(const json_t *owner, struct export_subject subject, export_visitor *visit,
                        void *state)
{
    json_each (part, json_object_get(owner, "parts")) {
        subject.scope = json_get_text(part, "scope");
        subject.name = json_get_text(part, "name");
        visit(state, &subject, json_object_get(part, "metrics"));
    }
}

void export_each_total(const json_t *node, export_visitor *visit, void *state)
{
    struct export_subject subject = {.host = json_get_text(node, "host"), .scope = "node"};
    visit(state, &subject, json_object_get(node, "metrics"));
    visit_parts(node, subject, visit, state);
    json_each (process, json_object_get(node, "processes")) {
        subject = (struct export_subject){subject.host, "process", process, NULL};
        visit(state, &subject, json_object_get(process, "metrics"));
        visit_parts(process, subject, visit, state);
        json_each (thread, json_object_get(process, "threads")) {
            char tid[24];
            snprintf(tid, sizeof(tid), "%lld", (long long)json_get_int(thread, "tid"));
            visit(state, &(struct export_subject){subject.host, "thread", process, tid},
                  json_object_get(thread, "metrics"));
        }
    }
}

void export_each_line(const json_t *node, export_visitor *visit, void *state)
{
    struct map by_id = {0};
    struct map by_tid = {0};
    json_each (process, json_object_get(node, "processes")) {
        map_put(&by_id, json_get_int(process, "id"), process);
        json_each (thread, json_object_get(process, "threads"))
            if (json_get_bool(thread, "active"))
                map_put(&by_tid, json_get_int(thread, "tid"), process);
    }
    json_each (line, json_object_get(json_object_get(node, "series"), "lines")) {
        const char *name = json_get_text(line, "subject");
        struct export_subject subject = {json_get_text(node, "host"), json_get_text(line, "scope"),
                                         NULL, NULL};
        if (same(subject.scope, "process"))
            subject.process = map_get(&by_id, parse_int(name, -1));
        else if (!same(subject.scope, "node"))
            subject.name = name;
        if (same(subject.scope, "thread"))
            subject.process = map_get(&by_tid, parse_int(name, -1));
        visit(state, &subject, line);
    }
    map_clear(&by_id);
    map_clear(&by_tid);
}
