#include "analysis/document/section.h"

/* clang-format off */
#define SECTIONS(X) \
    X(figures) \
    X(software) \
    X(slurm) \
    X(attached) \
    X(audit) \
    X(numa) \
    X(series)
/* clang-format on */

#define DECLARE(name) extern const struct section section_##name;
SECTIONS(DECLARE)

#define ADDRESS(name) &section_##name,
static const struct section *const all[] = {SECTIONS(ADDRESS)};

struct sections {
    void *states[COUNT_OF(all)];
};

struct sections *sections_create(struct pool *pool, const struct report_options *options)
{
    struct sections *sections = pool_array(pool, 1, sizeof(*sections));
    for (size_t i = 0; i < COUNT_OF(all); i++)
        sections->states[i] = all[i]->create ? all[i]->create(pool, options) : NULL;
    return sections;
}

void sections_add_node(struct sections *sections, struct visit *visit)
{
    visit->processes = pool_map(visit->pool);
    json_each (process, json_object_get(visit->node, "processes"))
        map_put(visit->processes, json_get_int(process, "id"), process);
    for (size_t i = 0; i < COUNT_OF(all); i++)
        all[i]->add_node(sections->states[i], visit);
}

void sections_finish(struct sections *sections, json_t *report)
{
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i]->finish)
            all[i]->finish(sections->states[i], report);
}
