#include "analysis/load/source.h"
#include "base/units.h"

/* Nanoseconds since 1970 exceed LARGEST_STORED. This reaches the year 2116. */
#define LATEST_UNIX_NS (INT64_MAX / 2)

static int64_t number(const struct store_reader *reader, const char *name, int64_t largest)
{
    int64_t value = store_get_fact_int(reader, name);
    return value > largest ? UNKNOWN : value;
}

static bool is_set(const struct store_reader *reader, const char *name)
{
    return store_get_fact_int(reader, name) > 0;
}

static enum recording_form form_of(const struct store_reader *reader)
{
    static const char *const names[FORM_UNKNOWN] = {"outer", "inner", "joined", "attached",
                                                    "audit"};
    enum recording_form form = 0;
    while (form < FORM_UNKNOWN && !same(names[form], store_get_fact(reader, "form")))
        form++;
    return form;
}

static struct slurm_facts slurm_facts_of(const struct store_reader *reader)
{
    return (struct slurm_facts){
        .elapsed_seconds = parse_seconds(store_get_fact(reader, "slurm_elapsed")),
        .limit_seconds = parse_seconds(store_get_fact(reader, "slurm_limit")),
        .answered_ns = number(reader, "slurm_answered_ns", LARGEST_STORED),
        .last_state = store_get_fact(reader, "slurm_last_state"),
        .last_reason = store_get_fact(reader, "slurm_last_reason"),
        .sharing = store_get_fact(reader, "slurm_sharing"),
        .other_commands = number(reader, "slurm_other_commands", LARGEST_STORED),
    };
}

struct facts load_facts(struct store_reader *reader)
{
    return (struct facts){
        .form = form_of(reader),
        .closed = store_get_fact(reader, "closed") != NULL,
        .unix_start_ns = number(reader, "unix_start_ns", LATEST_UNIX_NS),
        .monotonic_start_ns = number(reader, "monotonic_start_ns", LARGEST_STORED),
        .command = store_get_fact_words(reader, "command"),
        .variables = store_get_fact_words(reader, "variables"),
        .command_cut = is_set(reader, "command_cut"),
        .launcher_command = store_get_fact_words(reader, "launcher_command"),
        .launcher_executable = store_get_fact(reader, "launcher_executable"),
        .named_hosts = store_get_fact_words(reader, "named_hosts"),
        .allowed_cpus = store_get_fact(reader, "allowed_cpus"),
        .start_cpus = store_get_fact(reader, "start_cpus"),
        .launcher_cpus = store_get_fact(reader, "launcher_cpus"),
        .kernel = store_get_fact(reader, "kernel"),
        .cpu_model = store_get_fact(reader, "cpu_model"),
        .vector_extension = store_get_fact(reader, "vector_extension"),
        .system_openblas = store_get_fact(reader, "system_openblas"),
        .topology_failure = store_get_fact(reader, "topology_failure"),
        .numa_balancing = number(reader, "numa_balancing", LARGEST_STORED),
        .smi_count = number(reader, "smi_count", LARGEST_STORED),
        .vain_close_ns = number(reader, "vain_close_ns", LARGEST_STORED),
        .ticks_per_second = number(reader, "ticks_per_second", LARGEST_STORED),
        .shares_process_table = is_set(reader, "shares_process_table"),
        .stacks_source = store_get_fact(reader, "stacks_source"),
        .stacks_unavailable = store_get_fact(reader, "stacks_unavailable"),
        .stacks_omit_kernel = is_set(reader, "stacks_omit_kernel"),
        .preloaded = is_set(reader, "preloaded"),
        .mpi_timed = is_set(reader, "mpi_timed"),
        .fixed_work = is_set(reader, "fixed_work"),
        .dropped_messages = is_set(reader, "dropped_messages"),
        .too_many_tasks = is_set(reader, "too_many_tasks"),
        .children_discarded = is_set(reader, "children_discarded"),
        .hidden_gpus = is_set(reader, "gpus.hidden"),
        .uncounted_hbm = is_set(reader, "uncounted_hbm"),
        .terminated_by = store_get_fact(reader, "terminated_by"),
        .slurm = slurm_facts_of(reader),
        .audit_profile = store_get_fact(reader, "audit_profile"),
        .audit_cpus = store_get_fact(reader, "audit_cpus"),
    };
}
