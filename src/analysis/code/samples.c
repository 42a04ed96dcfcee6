#include "analysis/code/samples.h"

/* Loading, compiling just in time and touching memory for the first time take about this long. */
#define LEAST_LOST_SECONDS 0.7

#define STANDARD_TOOLS                                                                             \
    "sh bash dash zsh ksh csh tcsh cat tac tee head tail dd cp mv rm ls du find xargs tar cpio "   \
    "rsync scp ssh curl wget pv seq yes shuf sort uniq cut paste join comm split tr sed awk gawk " \
    "mawk grep egrep wc od base64 md5sum sha1sum sha256sum sha512sum git make"

bool hottest_add_seconds(struct pool *pool, struct hottest *hottest, const struct code_frame *frame,
                         uint64_t key, double more)
{
    if (!hottest->by_key)
        hottest->by_key = pool_map(pool);
    double *seconds = map_get(hottest->by_key, (int64_t)key);
    if (!seconds)
        map_put(hottest->by_key, (int64_t)key, seconds = pool_array(pool, 1, sizeof(*seconds)));
    *seconds += more;
    bool leads = *seconds > hottest->seconds;
    if (leads)
        *hottest = (struct hottest){NULL, frame, *seconds, hottest->by_key};
    return leads;
}

static void hottest_add(struct pool *pool, struct hottest *hottest, const struct code_frame *frame,
                        uint64_t key, const struct timed_sample *sample)
{
    if (hottest_add_seconds(pool, hottest, frame, key, sample->seconds))
        hottest->sample = sample;
}

void hottest_add_line(struct pool *pool, struct hottest *hottest, const struct code_frame *frame,
                      const struct timed_sample *sample)
{
    if (frame && frame->kind != FRAME_MARK)
        hottest_add(pool, hottest, frame, frame->key, sample);
}

void hottest_add_function(struct pool *pool, struct hottest *hottest,
                          const struct code_frame *frame, const struct timed_sample *sample)
{
    if (frame && frame->kind != FRAME_MARK)
        hottest_add(pool, hottest, frame, frame->function_key, sample);
}

void sample_group_add(struct pool *pool, struct sample_group *group,
                      const struct timed_sample *sample)
{
    const struct process *process = sample->thread->process;
    const struct call_node *stack = sample->sample->stack;
    group->seconds += sample->seconds;
    group->asleep_seconds += activity_is_wait(sample->sample->activity) ? sample->seconds : 0;
    group->samples++;
    if (!group->processes.count || group->processes.at[group->processes.count - 1] != process)
        *pool_add(pool, &group->processes) = process;
    hottest_add_function(pool, &group->function, stack ? stack->frame : NULL, sample);
    hottest_add_line(pool, &group->site, call_site_of(stack), sample);
}

struct sample_group *group_with_key(struct pool *pool, sample_groups *groups, struct map *numbers,
                                    const char *key)
{
    int64_t hash = (int64_t)hash_text(0, key);
    if (!map_get(numbers, hash)) {
        pool_add(pool, groups)->key = key;
        map_put(numbers, hash, (void *)(uintptr_t)groups->count);
    }
    return &groups->at[(uintptr_t)map_get(numbers, hash) - 1];
}

sample_groups group_samples(const struct rule_input *input,
                            const char *(*key_of)(const struct rule_input *,
                                                  const struct timed_sample *))
{
    sample_groups groups = {0};
    struct map *numbers = pool_map(input->pool);
    vec_each (process, &input->node->processes) {
        const struct process_time *time = node_time_of_process(input->time, process);
        vec_each (sample, &time->samples) {
            const char *key = key_of(input, sample);
            if (key)
                sample_group_add(input->pool, group_with_key(input->pool, &groups, numbers, key),
                                 sample);
        }
    }
    return groups;
}

struct finding finding_of_group(const struct rule_input *input, const struct sample_group *group)
{
    struct finding finding = {.cause = group->key, .weight = group->seconds};
    vec_each (process, &group->processes)
        *pool_add(input->pool, &finding.processes) = *process;
    return finding;
}

const char *site_phrase(struct pool *pool, const struct hottest *site)
{
    return site->frame ? pool_printf(pool, ", mostly at %s", frame_phrase(pool, site->frame)) : "";
}

const struct code_frame *running_frame(const struct timed_sample *sample)
{
    const struct call_node *stack = sample->sample->stack;
    return stack && !activity_is_wait(sample->sample->activity) ? stack->frame : NULL;
}

const struct call_node *stack_find(const struct call_node *stack, const char *functions, int depth)
{
    for (; stack && depth > 0; stack = stack->caller, depth--)
        if (listed(stack->frame->function, functions))
            return stack;
    return NULL;
}

struct account finding_account(const struct rule_input *input, const struct finding *finding)
{
    struct account sum = {0};
    vec_each (process, &finding->processes)
        account_add(&sum, node_time_account(input->time, *process));
    return sum;
}

double finding_seconds(const struct rule_input *input, const struct finding *finding)
{
    int64_t start_ns = input->node->end_ns;
    int64_t end_ns = 0;
    vec_each (process, &finding->processes) {
        const struct process_row *row = (*process)->row;
        start_ns = MIN(start_ns, row->start_ns);
        end_ns = MAX(end_ns, row->end_ns < 0 ? input->node->end_ns : row->end_ns);
    }
    return node_overlap_seconds(input->node, start_ns, end_ns);
}

double share_lost_to_waits(const struct rule_input *input, const struct finding *finding,
                           double running_seconds, double asleep_seconds)
{
    struct account account = finding_account(input, finding);
    double unused = MIN(asleep_seconds, input->time->spare_cpus * finding_seconds(input, finding));
    double seconds = account_total(&account) - asleep_seconds + unused;
    return seconds > 0 ? MIN(1, (running_seconds + unused) / seconds) : 0;
}

bool finding_set_loss(const struct rule_input *input, struct finding *finding, double share)
{
    struct account account = finding_account(input, finding);
    double seconds = MIN(finding_seconds(input, finding), account_total(&account));
    finding->lost_share = MIN(1, share);
    finding->severity =
        share * seconds < LEAST_LOST_SECONDS ? SEVERITY_NONE : severity_by_share(share);
    return finding->severity != SEVERITY_NONE;
}

bool is_standard_tool(const struct process *process)
{
    return listed(process->name, STANDARD_TOOLS);
}

bool suffers_shootdowns(const struct node_data *node, const struct process *process)
{
    vec_each (row, &node->delays) {
        const struct thread *thread = map_get(&node->threads_by_id, row->thread);
        if (thread && thread->process == process && row->count >= FEWEST_SHOOTDOWNS &&
            cause_named(row->cause) == CAUSE_TLB_SHOOTDOWN)
            return true;
    }
    return false;
}
