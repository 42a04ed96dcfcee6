#include "analysis/compare/compare.h"

#include <math.h>
#include <string.h>

enum { SCHEMA = 1, VALUES_LISTED = 6 };
enum { BEFORE, AFTER, SIDES };

/* Two runs of one job on one quiet node differ by a few per cent. */
#define NOTABLE_CHANGE 0.1

/* Below these, a ratio is one between two accidents. */
static const struct {
    const char *unit;
    double least;
} floors[] = {{"s", 0.01}, {"1", 0.01}, {"ratio", 0.01}, {"B", 1 << 20}, {"B/s", 1 << 20}};

static const char *const side_keys[SIDES] = {"before", "after"};
static const char *const side_names[SIDES] = {"The first run", "The second run"};

struct comparison {
    struct pool *pool;
    const json_t *reports[SIDES];
    json_t *document;
};

static json_t *of_side(const struct comparison *comparison, int side, const char *key)
{
    return json_object_get(comparison->reports[side], key);
}

/* An audit has no job, and so no figure of one. */
static json_t *figure_of_side(const struct comparison *comparison, int side, const char *section,
                              const char *key)
{
    return json_get_bool(of_side(comparison, side, "job"), "audit_only")
               ? NULL
               : json_object_get(of_side(comparison, side, section), key);
}

static void add_caveat(const struct comparison *comparison, int side, const char *text)
{
    json_add_once(json_object_get(comparison->document, "caveats"),
                  json_text(pool_printf(comparison->pool, "%s %s.", side_names[side], text)));
}

/* Add two figures, either of which may be unknown, and their ratio. Returns `object`. */
static json_t *with_figures(json_t *object, json_t *before, json_t *after, double least)
{
    double from = json_number_value(before);
    double to = json_number_value(after);
    bool known = json_is_number(before) && json_is_number(after);
    json_object_set(object, "before", json_is_number(before) ? before : json_null());
    json_object_set(object, "after", json_is_number(after) ? after : json_null());
    json_put(object, "ratio", known && isfinite(to / from) ? json_real(to / from) : json_null());
    json_put(object, "notable",
             json_boolean(known && fabs(to - from) > MAX(least, NOTABLE_CHANGE * fabs(from))));
    return object;
}

static json_t *run_document(const struct comparison *comparison, int side)
{
    static const char *const keys[] = {
        "name",   "slurm",    "attached",         "command",     "exit_status",
        "signal", "complete", "judged",           "audit_only",  "ranks",
        "hosts",  "steps",    "threads_per_rank", "wall_seconds"};
    const json_t *job = of_side(comparison, side, "job");
    json_t *run = json_object();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set(run, keys[i], json_object_get(job, keys[i]));
    if (json_get_bool(job, "audit_only"))
        add_caveat(comparison, side, "is an audit of nodes, with no job");
    else if (!json_get_bool(job, "judged"))
        add_caveat(comparison, side, "was too short to be judged");
    if (!json_get_bool(job, "complete"))
        add_caveat(comparison, side, "was not recorded in full");
    if (json_get_int(job, "exit_status") || json_has(job, "signal"))
        add_caveat(comparison, side, "failed, so it may have done less work");
    if (json_integer_value(of_side(comparison, side, "nodes_omitted")))
        add_caveat(comparison, side,
                   "has many nodes: calls, bindings, variables and tuning are compared for its "
                   "exemplars and odd nodes only");
    return run;
}

/* One rule can raise a finding for each of several things. */
static const json_t *same_finding(json_t *findings, const json_t *wanted)
{
    static const char *const keys[] = {"id", "cause", "check", "mount"};
    json_each (finding, findings) {
        bool alike = true;
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            alike &= !json_has(wanted, keys[i]) || json_equal(json_object_get(finding, keys[i]),
                                                              json_object_get(wanted, keys[i]));
        if (alike)
            return finding;
    }
    return NULL;
}

static json_t *finding_brief(const json_t *finding)
{
    return json_pack("{s:O, s:O, s:O}", "id", json_object_get(finding, "id"), "severity",
                     json_object_get(finding, "severity"), "summary",
                     json_object_get(finding, "summary"));
}

static json_t *compare_findings(const struct comparison *comparison)
{
    json_t *before = of_side(comparison, BEFORE, "findings");
    json_t *after = of_side(comparison, AFTER, "findings");
    json_t *result = json_pack("{s:[], s:[], s:[], s:[]}", "fixed", "new", "remaining", "unjudged");
    const char *gone = json_get_bool(of_side(comparison, AFTER, "job"), "judged") ||
                               json_get_bool(of_side(comparison, AFTER, "job"), "audit_only")
                           ? "fixed"
                           : "unjudged";
    json_each (finding, before)
        if (!same_finding(after, finding))
            json_array_append_new(json_object_get(result, gone), finding_brief(finding));
    json_each (finding, after) {
        const json_t *earlier = same_finding(before, finding);
        json_t *brief = finding_brief(finding);
        if (earlier)
            json_object_set(brief, "severity_before", json_object_get(earlier, "severity"));
        json_array_append_new(json_object_get(result, earlier ? "remaining" : "new"), brief);
    }
    return result;
}

static json_t *compare_metrics(const struct comparison *comparison)
{
    json_t *result = json_object();
    const char *name;
    json_t *unused;
    json_object_foreach (of_side(comparison, BEFORE, "metrics"), name, unused) {
        json_t *before = figure_of_side(comparison, BEFORE, "metrics", name);
        json_t *after = figure_of_side(comparison, AFTER, "metrics", name);
        if (!json_has(before, "value") && !json_has(after, "value"))
            continue;
        const json_t *known = json_has(before, "value") ? before : after;
        const json_t *definition = json_object_get(of_side(comparison, AFTER, "definitions"), name);
        const char *unit = json_get_text(known, "unit");
        const char *title = json_get_text(definition, "title");
        double least = 0;
        for (size_t i = 0; i < COUNT_OF(floors); i++)
            least = same(unit, floors[i].unit) ? floors[i].least : least;
        json_t *change =
            with_figures(json_pack("{s:s, s:s?, s:s?, s:s?}", "title", title ? title : name,
                                   "group", json_get_text(definition, "group"), "unit", unit,
                                   "scope", json_get_text(known, "scope")),
                         json_object_get(before, "value"), json_object_get(after, "value"), least);
        json_object_set(change, "unavailable",
                        json_object_get(known == before ? after : before, "unavailable"));
        json_put(result, name, change);
    }
    return result;
}

static const char *const call_sums[] = {"count", "total_ns"};
static const char *const call_peaks[] = {"p50_ns", "p99_ns", "p999_ns", "max_ns"};

/* By function: sums over its ranks, and for each percentile that of the worst rank. */
static json_t *fold_calls(json_t *calls)
{
    json_t *folded = json_object();
    json_each (call, calls) {
        const char *name = json_get_text(call, "name");
        if (!json_object_get(folded, name))
            json_put(folded, name, json_object());
        json_t *entry = json_object_get(folded, name);
        for (const char *const *key = call_sums; key < call_sums + COUNT_OF(call_sums); key++)
            json_put(entry, *key,
                     json_integer(
                         MIN(json_get_int(entry, *key) + json_get_int(call, *key), INT64_MAX / 2)));
        for (const char *const *key = call_peaks; key < call_peaks + COUNT_OF(call_peaks); key++)
            if (json_has(call, *key) && json_get_int(call, *key) >= json_get_int(entry, *key))
                json_object_set(entry, *key, json_object_get(call, *key));
    }
    return folded;
}

static json_t *compare_keys(json_t *result, const json_t *before, const json_t *after,
                            const char *const *keys, size_t count)
{
    for (size_t i = 0; i < count; i++)
        json_put(result, keys[i],
                 with_figures(json_object(), json_object_get(before, keys[i]),
                              json_object_get(after, keys[i]), 0));
    return result;
}

static double longer_total(const json_t *call)
{
    const json_t *total = json_object_get(call, "total_ns");
    return MAX(json_get_number(total, "before"), json_get_number(total, "after"));
}

static int by_total(const json_t *a, const json_t *b)
{
    return ORDER(longer_total(b), longer_total(a));
}

/* An object with the keys of both. */
static json_t *keys_of_both(json_t *const sides[SIDES])
{
    json_t *both = json_copy(sides[BEFORE]);
    json_object_update_missing(both, sides[AFTER]);
    return both;
}

static json_t *compare_calls(const struct comparison *comparison)
{
    json_t *sides[SIDES] = {fold_calls(of_side(comparison, BEFORE, "calls")),
                            fold_calls(of_side(comparison, AFTER, "calls"))};
    json_t *names = keys_of_both(sides);
    json_t *result = json_array();
    const char *name;
    json_t *unused;
    json_object_foreach (names, name, unused) {
        const json_t *before = json_object_get(sides[BEFORE], name);
        const json_t *after = json_object_get(sides[AFTER], name);
        json_t *call = json_pack("{s:s}", "name", name);
        compare_keys(call, before, after, call_sums, COUNT_OF(call_sums));
        compare_keys(call, before, after, call_peaks, COUNT_OF(call_peaks));
        json_array_append_new(result, call);
    }
    json_sort(result, by_total);
    /* Sums over different selections of nodes would show a change where there is none. */
    if (json_integer_value(of_side(comparison, BEFORE, "nodes_omitted")) ||
        json_integer_value(of_side(comparison, AFTER, "nodes_omitted")))
        json_each (call, result)
            compare_keys(call, NULL, NULL, call_sums, COUNT_OF(call_sums));
    json_decref(names);
    json_decref(sides[BEFORE]);
    json_decref(sides[AFTER]);
    return result;
}

static json_t *values_phrase(struct pool *pool, json_t *values)
{
    if (!values)
        return json_null();
    struct words *sorted = pool_words(pool);
    const char *value;
    json_t *unused;
    json_object_foreach (values, value, unused)
        words_add(sorted, value);
    words_sort_naturally(sorted);
    struct text text = {0};
    for (size_t i = 0; i < MIN(sorted->count, VALUES_LISTED); i++)
        text_printf(&text, "%s%s", i ? " | " : "", sorted->at[i]);
    if (sorted->count > VALUES_LISTED)
        text_printf(&text, " | and %zu more", sorted->count - VALUES_LISTED);
    return json_text(pool_take(pool, text_take(&text)));
}

static void compare_aspect(const struct comparison *comparison, const struct aspect *aspect)
{
    json_t *sides[SIDES] = {json_object(), json_object()};
    const char *gaps[SIDES];
    for (int side = BEFORE; side < SIDES; side++)
        if ((gaps[side] =
                 aspect->describe(comparison->pool, comparison->reports[side], sides[side])))
            add_caveat(comparison, side, gaps[side]);
    if (!json_object_get(comparison->document, aspect->key))
        json_put(comparison->document, aspect->key, json_array());
    if (gaps[BEFORE] || gaps[AFTER])
        json_add_once(json_object_get(comparison->document, "partial"), json_string(aspect->key));
    json_t *names = keys_of_both(sides);
    const char *name;
    json_t *unused;
    json_object_foreach (names, name, unused) {
        json_t *before = json_object_get(sides[BEFORE], name);
        json_t *after = json_object_get(sides[AFTER], name);
        if (gaps[BEFORE] || gaps[AFTER] || json_equal(before, after) ||
            (aspect->needs_both && !(before && after)))
            continue;
        json_array_append_new(json_object_get(comparison->document, aspect->key),
                              json_pack("{s:s, s:o, s:o}", "name", name, "before",
                                        values_phrase(comparison->pool, before), "after",
                                        values_phrase(comparison->pool, after)));
    }
    json_decref(names);
    json_decref(sides[BEFORE]);
    json_decref(sides[AFTER]);
}

json_t *compare_reports(const json_t *before, const json_t *after)
{
    json_t *document = json_pack(
        "{s:i, s:[], s:[s]}", "schema", SCHEMA, "partial", "caveats",
        "One pair of runs is no proof: times vary from run to run. Repeat both before you rely on "
        "a difference.");
    struct comparison comparison = {pool_create(), {before, after}, document};
    for (int side = BEFORE; side < SIDES; side++)
        json_put(document, side_keys[side], run_document(&comparison, side));
    json_put(document, "wall_seconds",
             with_figures(json_object(), figure_of_side(&comparison, BEFORE, "job", "wall_seconds"),
                          figure_of_side(&comparison, AFTER, "job", "wall_seconds"), 0));
    json_put(document, "findings", compare_findings(&comparison));
    json_put(document, "metrics", compare_metrics(&comparison));
    json_put(document, "calls", compare_calls(&comparison));
    for (const struct aspect *aspect = aspects; aspect->key; aspect++)
        compare_aspect(&comparison, aspect);
    pool_destroy(comparison.pool);
    return document;
}
