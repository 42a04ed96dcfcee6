#include "analysis/audit/tuning.h"

#include <stdlib.h>

const struct settings *scene_settings(const struct scene *scene)
{
    size_t count;
    const struct setting_row *rows = store_rows(scene->reader, TABLE_SETTINGS, &count);
    struct settings *settings = count ? settings_create(scene->pool) : NULL;
    for (size_t i = 0; i < count; i++)
        if (rows[i].path)
            settings_put(settings, rows[i].path,
                         rows[i].members ? cpus_parse(scene->pool, rows[i].members) : NULL,
                         rows[i].value, (int)MIN(rows[i].error, INT16_MAX));
    return settings;
}

bool scene_is_audit(const struct scene *scene)
{
    return same(store_get_fact(scene->reader, "form"), "audit");
}

hwloc_bitmap_t scene_working_cpus(const struct scene *scene)
{
    hwloc_bitmap_t cpus = cpus_empty(scene->pool);
    vec_each (thread, &scene->threads)
        if (thread->active && thread->steady && thread->process->is_worker)
            cpus_add(cpus, thread->steady->cpus);
    return cpus;
}

static enum audit_profile profile_of(const struct scene *scene)
{
    enum audit_profile profile = profile_named(store_get_fact(scene->reader, "audit_profile"));
    return profile < PROFILES ? profile : PROFILE_THROUGHPUT;
}

struct outcomes scene_outcomes(const struct scene *scene)
{
    const struct settings *settings = scene_settings(scene);
    hwloc_const_bitmap_t cpus =
        scene_is_audit(scene) ? cpus_parse(scene->pool, store_get_fact(scene->reader, "audit_cpus"))
                              : scene_working_cpus(scene);
    return settings ? audit_settings(scene->pool, settings, profile_of(scene), cpus)
                    : (struct outcomes){0};
}

json_t *scene_audit(const struct scene *scene)
{
    struct outcomes outcomes = scene_outcomes(scene);
    return outcomes.count ? audit_document(scene->pool, &outcomes, profile_of(scene)) : json_null();
}

static size_t check_count(void)
{
    size_t count = 0;
    while (checks[count])
        count++;
    return count;
}

/* What one check found. The subject is left out where it is all the node. */
static const char *found_by(struct pool *pool, const struct outcomes *outcomes,
                            const struct check *check)
{
    struct text text = {0};
    size_t told = 0;
    bool lacks_it = false;
    vec_each (outcome, outcomes)
        told += (*outcome)->check == check;
    vec_each (each, outcomes) {
        const struct outcome *outcome = *each;
        if (outcome->check != check || outcome->transient)
            continue;
        lacks_it |= outcome->result == RESULT_NA;
        if (!outcome->found)
            continue;
        text_separate(&text, "; ");
        text_add(&text, outcome->found);
        if (told > 1 || !(outcome->cpus || same(outcome->subject, "node")))
            text_printf(&text, " (%s)", outcome->subject);
    }
    return text.length ? pool_take(pool, text.at) : lacks_it ? "absent" : NULL;
}

const struct tuning *scene_tuning(const struct scene *scene)
{
    const struct settings *settings = scene_settings(scene);
    if (!settings)
        return NULL;
    struct pool *scratch = pool_create();
    struct outcomes outcomes = audit_settings(scratch, settings, PROFILE_THROUGHPUT, NULL);
    struct tuning *tuning = pool_array(scene->pool, 1, sizeof(*tuning));
    tuning->found = pool_array(scene->pool, check_count(), sizeof(char *));
    for (size_t i = 0; checks[i]; i++) {
        tuning->found[i] = found_by(scene->pool, &outcomes, checks[i]);
        tuning->fingerprint =
            hash_text(hash_text(tuning->fingerprint, checks[i]->id), tuning->found[i]);
    }
    tuning->fingerprint |= 1;
    pool_destroy(scratch);
    return tuning;
}

const struct tuning *tuning_keep(struct pool *pool, const struct tuning *tuning)
{
    if (!tuning)
        return NULL;
    struct tuning *copy = pool_array(pool, 1, sizeof(*copy));
    copy->fingerprint = tuning->fingerprint;
    copy->found = pool_array(pool, check_count(), sizeof(char *));
    for (size_t i = 0; checks[i]; i++)
        copy->found[i] = pool_copy(pool, tuning->found[i]);
    return copy;
}

void tuning_differences(const struct tuning *usual, const struct tuning *odd, struct words *lines)
{
    for (size_t i = 0; usual && odd && checks[i]; i++) {
        if (!usual->found[i] || !odd->found[i] || same(usual->found[i], odd->found[i]))
            continue;
        char *line = xasprintf("%s: %s, not %s", checks[i]->id, odd->found[i], usual->found[i]);
        words_add(lines, line);
        free(line);
    }
}
