/* How each run was set up, as named sets of values that are held against the other run's. */
#include <string.h>

#include "analysis/compare/compare.h"
#include "base/hostlist.h"
#include "launchers/identity.h"

enum { VALUES_LISTED = 6 };

static const char *number(struct pool *pool, int64_t value)
{
    return pool_printf(pool, "%lld", (long long)value);
}

static struct set_table launch_of(struct pool *pool, const struct analysis *run)
{
    const struct overview *job = &run->overview;
    struct set_table table = {0};
    const char *command = words_quote_in(pool, job->command);
    set_table_add(pool, &table, "command", command);
    vec_each (words, &job->launch_lines) {
        const char *line = words_quote_in(pool, *words);
        if (!same(line, command))
            set_table_add(pool, &table, "launch line", line);
    }
    set_table_add(pool, &table, "hosts", pool_take(pool, hostlist_fold(job->hosts)));
    set_table_add(pool, &table, "ranks", number(pool, job->ranks));
    set_table_add(pool, &table, "threads per rank", number(pool, job->threads_per_rank));
    set_table_add(pool, &table, "CPUs granted", number(pool, job->granted_cpus));
    return table;
}

static struct set_table bindings_of(struct pool *pool, const struct analysis *run)
{
    (void)pool;
    return run->summary.setup.bindings;
}

static struct set_table variables_of(struct pool *pool, const struct analysis *run)
{
    struct set_table table = {0};
    for (enum variable_group group = 0; group < VARIABLE_GROUPS; group++) {
        vec_each (each, &run->summary.setup.variables) {
            const char *name = (*each)->name;
            /* Modules are compared as software. */
            if (variable_parse(pool, name).group != group || is_identity_variable(name) ||
                same(name, "LOADEDMODULES"))
                continue;
            vec_each (value, &(*each)->values)
                set_table_add(pool, &table, name, *value);
        }
    }
    return table;
}

static struct set_table machines_of(struct pool *pool, const struct analysis *run)
{
    (void)pool;
    return run->summary.setup.machines;
}

static struct set_table settings_of(struct pool *pool, const struct analysis *run)
{
    (void)pool;
    return run->summary.setup.settings;
}

static struct set_table versions_of(struct pool *pool, const struct analysis *run)
{
    struct set_table table = {0};
    vec_each (version, &run->summary.software.kernels)
        set_table_add(pool, &table, "kernel", *version);
    vec_each (version, &run->summary.software.mpi_versions)
        set_table_add(pool, &table, "MPI", *version);
    return table;
}

static struct set_table modules_of(struct pool *pool, const struct analysis *run)
{
    struct set_table table = {0};
    words_each (module, text_set_sorted(pool, &run->summary.software.modules))
        set_table_add(pool, &table,
                      pool_printf(pool, "module %.*s", (int)strcspn(*module, "/"), *module),
                      *module);
    return table;
}

static struct set_table files_of(struct pool *pool, const struct software_files *files,
                                 const char *kind)
{
    struct set_table table = {0};
    vec_each (file, files)
        set_table_add(pool, &table, pool_printf(pool, "%s %s", kind, base_name(file->path)),
                      file->build_id
                          ? pool_printf(pool, "%s (build %.12s)", file->path, file->build_id)
                          : pool_printf(pool, "%s (no build id)", file->path));
    return table;
}

static struct set_table programs_of(struct pool *pool, const struct analysis *run)
{
    return files_of(pool, &run->summary.software.programs, "program");
}

static struct set_table libraries_of(struct pool *pool, const struct analysis *run)
{
    return files_of(pool, &run->summary.software.libraries, "library");
}

static bool knows_modules(const struct analysis *run)
{
    return run->summary.software.modules_known;
}

static const struct aspect {
    enum topic topic;
    struct set_table (*describe)(struct pool *pool, const struct analysis *run);
    /* A name that one run lacks was merely not seen there, and is no change. */
    bool needs_both;
    /* If this is set, an empty table means that the run did not record the aspect, */
    const char *lack;
    bool (*is_known)(const struct analysis *run); /* unless this, which may be NULL, says it did */
} aspects[] = {
    {TOPIC_LAUNCH, .describe = launch_of},
    {TOPIC_BINDINGS, bindings_of, .needs_both = true},
    {TOPIC_VARIABLES, .describe = variables_of},
    {TOPIC_TUNING, machines_of, .needs_both = true},
    {TOPIC_TUNING, settings_of, .needs_both = true, .lack = "node settings"},
    {TOPIC_SOFTWARE, versions_of, .needs_both = true},
    {TOPIC_SOFTWARE, modules_of, .lack = "list of modules", .is_known = knows_modules},
    {TOPIC_SOFTWARE, programs_of, .lack = "build ids of programs"},
    {TOPIC_SOFTWARE, libraries_of, .lack = "list of libraries"},
};

static const char *values_phrase(struct pool *pool, const struct text_set *values)
{
    if (!values)
        return NULL;
    const struct words *sorted = text_set_sorted(pool, values);
    struct text text = {0};
    for (size_t i = 0; i < MIN(sorted->count, VALUES_LISTED); i++)
        text_printf(&text, "%s%s", i ? " | " : "", sorted->at[i]);
    if (sorted->count > VALUES_LISTED)
        text_printf(&text, " | and %zu more", sorted->count - VALUES_LISTED);
    return pool_take(pool, text_take(&text));
}

static void add_change(struct pool *pool, struct setup_changes *topic, const char *name,
                       const struct text_set *before, const struct text_set *after)
{
    *pool_add(pool, &topic->changes) =
        (struct setup_change){name, {values_phrase(pool, before), values_phrase(pool, after)}};
}

static void compare_aspect(struct pool *pool, struct comparison *comparison,
                           const struct aspect *aspect)
{
    struct setup_changes *topic = &comparison->topics[aspect->topic];
    struct set_table tables[SIDES];
    bool recorded = true;
    for (enum side side = BEFORE; side < SIDES; side++) {
        const struct analysis *run = comparison->runs[side];
        tables[side] = aspect->describe(pool, run);
        if (tables[side].count || !aspect->lack || (aspect->is_known && aspect->is_known(run)))
            continue;
        comparison_add_caveat(
            pool, comparison, side,
            pool_printf(pool, "has no %s, so they are not compared", aspect->lack));
        recorded = false;
    }
    topic->is_partial |= !recorded;
    if (!recorded)
        return;
    vec_each (before, &tables[BEFORE]) {
        const struct text_set *after = set_table_get(&tables[AFTER], (*before)->name);
        if (after ? !text_sets_equal(&(*before)->values, after) : !aspect->needs_both)
            add_change(pool, topic, (*before)->name, &(*before)->values, after);
    }
    vec_each (after, &tables[AFTER])
        if (!aspect->needs_both && !set_table_get(&tables[BEFORE], (*after)->name))
            add_change(pool, topic, (*after)->name, NULL, &(*after)->values);
}

void compare_setups(struct pool *pool, struct comparison *comparison)
{
    for (size_t i = 0; i < COUNT_OF(aspects); i++)
        compare_aspect(pool, comparison, &aspects[i]);
}
