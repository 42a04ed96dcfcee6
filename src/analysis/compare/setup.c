/* How a run was set up, as named facts that can be held against another run's. */
#include <stdlib.h>
#include <string.h>

#include "analysis/compare/compare.h"
#include "base/hostlist.h"

/* These name the job, the rank or the nodes, or are compared as something else. */
#define INCIDENTAL_VARIABLES                                                                       \
    "SLURM_JOB_ID SLURM_STEP_ID SLURM_PROCID SLURM_LOCALID SLURM_NODEID SLURM_JOB_NODELIST "       \
    "SLURM_STEP_NODELIST PBS_JOBID FLUX_JOB_ID FLUX_TASK_* PALS_APID PALS_RANKID PALS_NODEID "     \
    "PALS_LOCAL_RANKID PMIX_NAMESPACE PMIX_RANK PMI_RANK PMI_LOCAL_RANK MPI_LOCALRANKID RANK "     \
    "LOCAL_RANK GROUP_RANK TORCHELASTIC_RUN_ID OMPI_COMM_WORLD_* MV2_COMM_WORLD_* "                \
    "MVP_COMM_WORLD_* LOADEDMODULES"

void fact_add(json_t *facts, const char *name, const char *value)
{
    if (!name || !value)
        return;
    if (!json_object_get(facts, name))
        json_put(facts, name, json_object());
    json_put(json_object_get(facts, name), value, json_null());
}

static bool is_worker(const json_t *process)
{
    return same(json_get_text(process, "role"), "worker");
}

static const char *number(struct pool *pool, int64_t value)
{
    return pool_printf(pool, "%lld", (long long)value);
}

static const char *describe_launch(struct pool *pool, const json_t *report, json_t *facts)
{
    const json_t *job = json_object_get(report, "job");
    struct words *command = pool_words(pool);
    struct words *hosts = pool_words(pool);
    json_to_words(json_object_get(job, "command"), command);
    json_to_words(json_object_get(job, "hosts"), hosts);
    fact_add(facts, "command", pool_take(pool, words_quote(command)));
    json_each (line, json_object_get(job, "launch_lines")) {
        struct words *words = pool_words(pool);
        json_to_words(line, words);
        if (!json_equal(line, json_object_get(job, "command")))
            fact_add(facts, "launch line", pool_take(pool, words_quote(words)));
    }
    fact_add(facts, "hosts", pool_take(pool, hostlist_fold(hosts)));
    fact_add(facts, "ranks", number(pool, json_get_int(job, "ranks")));
    fact_add(facts, "threads per rank", number(pool, json_get_int(job, "threads_per_rank")));
    fact_add(facts, "CPUs granted", number(pool, json_get_int(job, "granted_cpus")));
    return NULL;
}

/* "2 threads on CPU 0", "2 threads on CPUs 0-1, one each", or NULL if none has a known binding. */
static const char *binding_phrase(struct pool *pool, const json_t *process)
{
    hwloc_bitmap_t all = cpus_empty(pool);
    json_t *distinct = json_object();
    int threads = 0;
    bool any_active = false;
    json_each (thread, json_object_get(process, "threads"))
        any_active |= json_get_bool(thread, "active");
    json_each (thread, json_object_get(process, "threads")) {
        const char *cpus = json_get_text(thread, "cpus");
        if (!cpus || !(any_active ? json_get_bool(thread, "active") : thread_index == 0))
            continue;
        threads++;
        cpus_add(all, cpus_parse(pool, cpus));
        json_put(distinct, cpus, json_null());
    }
    size_t places = json_object_size(distinct);
    json_decref(distinct);
    if (!threads)
        return NULL;
    return pool_printf(pool, "%d thread%s on %s %s%s", threads, plural(threads),
                       cpus_count(all) > 1 ? "CPUs" : "CPU", cpus_list(pool, all),
                       places == 1                 ? ""
                       : places == (size_t)threads ? ", each bound apart"
                                                   : pool_printf(pool, ", in %zu groups", places));
}

static const char *describe_bindings(struct pool *pool, const json_t *report, json_t *facts)
{
    bool has_steps = json_get_int(json_object_get(report, "job"), "steps") > 1;
    json_each (node, json_object_get(report, "nodes")) {
        json_each (process, json_object_get(node, "processes")) {
            const char *name = json_get_text(process, "name");
            if (json_has(process, "rank"))
                name = pool_printf(pool, "rank %lld", (long long)json_get_int(process, "rank"));
            if (json_has(process, "rank") && has_steps)
                name = pool_printf(pool, "%s of step %lld", name,
                                   (long long)json_get_int(process, "step"));
            if (is_worker(process))
                fact_add(facts, name, binding_phrase(pool, process));
        }
    }
    return NULL;
}

static void add_variables(json_t *facts, json_t *groups)
{
    const char *group;
    const char *name;
    json_t *variables;
    json_t *value;
    json_object_foreach (groups, group, variables)
        json_object_foreach (variables, name, value)
            if (!listed(name, INCIDENTAL_VARIABLES))
                fact_add(facts, name, json_string_value(value));
}

static const char *describe_variables(struct pool *pool, const json_t *report, json_t *facts)
{
    (void)pool;
    add_variables(facts, json_object_get(json_object_get(report, "job"), "variables"));
    json_each (node, json_object_get(report, "nodes"))
        json_each (process, json_object_get(node, "processes"))
            if (is_worker(process))
                add_variables(facts, json_object_get(process, "variables"));
    return NULL;
}

static const char *describe_machines(struct pool *pool, const json_t *report, json_t *facts)
{
    json_each (node, json_object_get(report, "nodes")) {
        const json_t *topology = json_object_get(node, "topology");
        const char *isolated = json_get_text(topology, "isolated");
        size_t cpus = json_array_size(json_object_get(topology, "cpus"));
        fact_add(facts, "CPU model", json_get_text(topology, "model"));
        fact_add(facts, "online CPUs", cpus ? number(pool, (int64_t)cpus) : NULL);
        fact_add(facts, "isolated CPUs", same(isolated, "") ? "none" : isolated);
    }
    return NULL;
}

static const char *describe_settings(struct pool *pool, const json_t *report, json_t *facts)
{
    json_each (node, json_object_get(report, "nodes")) {
        json_each (check, json_object_get(json_object_get(node, "audit"), "checks")) {
            const char *found = json_get_text(check, "found");
            const char *subject = json_get_text(check, "subject");
            if (found && !json_get_bool(check, "transient") &&
                !listed(json_get_text(check, "result"), "unknown na"))
                fact_add(facts, json_get_text(check, "id"),
                         subject && *subject ? pool_printf(pool, "%s (%s)", found, subject)
                                             : found);
        }
    }
    return json_object_size(facts) ? NULL : "has no node settings, so they are not compared";
}

static const char *describe_versions(struct pool *pool, const json_t *report, json_t *facts)
{
    (void)pool;
    const json_t *software = json_object_get(report, "software");
    json_each (version, json_object_get(software, "kernels"))
        fact_add(facts, "kernel", json_string_value(version));
    json_each (version, json_object_get(software, "mpi"))
        fact_add(facts, "MPI", json_string_value(version));
    return NULL;
}

static const char *describe_modules(struct pool *pool, const json_t *report, json_t *facts)
{
    json_t *modules = json_object_get(json_object_get(report, "software"), "modules");
    json_each (module, modules) {
        const char *name = json_string_value(module);
        fact_add(facts, pool_printf(pool, "module %.*s", (int)strcspn(name, "/"), name), name);
    }
    return json_is_array(modules) ? NULL : "has no list of modules, so they are not compared";
}

static bool add_files(struct pool *pool, json_t *files, const char *kind, json_t *facts)
{
    json_each (file, files) {
        const char *id = json_get_text(file, "build_id");
        fact_add(facts, pool_printf(pool, "%s %s", kind, json_get_text(file, "name")),
                 pool_printf(pool, "%s (%s%.12s)", json_get_text(file, "path"),
                             id ? "build " : "no build id", id ? id : ""));
    }
    return json_array_size(files) > 0;
}

static const char *describe_programs(struct pool *pool, const json_t *report, json_t *facts)
{
    json_t *programs = json_object_get(json_object_get(report, "software"), "programs");
    return add_files(pool, programs, "program", facts)
               ? NULL
               : "has no build ids of programs, so they are not compared";
}

static const char *describe_libraries(struct pool *pool, const json_t *report, json_t *facts)
{
    json_t *libraries = json_object_get(json_object_get(report, "software"), "libraries");
    return add_files(pool, libraries, "library", facts)
               ? NULL
               : "has no list of libraries, so they are not compared";
}

const struct aspect aspects[] = {
    {"launch", describe_launch, false},       {"bindings", describe_bindings, true},
    {"variables", describe_variables, false}, {"tuning", describe_machines, true},
    {"tuning", describe_settings, true},      {"software", describe_versions, true},
    {"software", describe_modules, false},    {"software", describe_programs, false},
    {"software", describe_libraries, false},  {0},
};
