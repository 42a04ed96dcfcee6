/* What the rules about a program's code have in common: picking samples, and weighing them. */
#pragma once

#include "analysis/findings/finding.h"
#include "analysis/time/node_time.h"

/* Findings after which spinning and sleeping say nothing about the code. For listed(). */
#define SHORTAGES_OF_CPUS                                                                          \
    "threads-share-cpus ranks-share-cpus pools-multiply busy-helper stacked-on-isolated "          \
    "inherited-narrow-mask quota-throttled foreign-load"

/* The place in the code that has had the most time so far. All zeroes is the empty one. */
struct hottest {
    const struct timed_sample *sample; /* one from there, or NULL */
    const struct code_frame *frame;
    double seconds;
    struct map *by_key;
};

/* Count time that is no single sample under `key`. Returns whether that is now the hottest. */
bool hottest_add_seconds(struct pool *pool, struct hottest *hottest, const struct code_frame *frame,
                         uint64_t key, double more);

/* These count by line and by function. They ignore NULL, and a frame that is no code. */
void hottest_add_line(struct pool *pool, struct hottest *hottest, const struct code_frame *frame,
                      const struct timed_sample *sample);
void hottest_add_function(struct pool *pool, struct hottest *hottest,
                          const struct code_frame *frame, const struct timed_sample *sample);

/* Samples that a rule has picked. All zeroes is the empty group. */
struct sample_group {
    const char *key;
    double seconds;
    double asleep_seconds; /* of those */
    int samples;
    VEC(const struct process *) processes;
    struct hottest function; /* by their innermost frames */
    struct hottest site;     /* by call_site_of() */
};

/* A process's samples must be added together. */
void sample_group_add(struct pool *pool, struct sample_group *group,
                      const struct timed_sample *sample);

typedef VEC(struct sample_group) sample_groups;

/* The group with this key, which is added if need be. `numbers` is its index, and starts empty. */
struct sample_group *group_with_key(struct pool *pool, sample_groups *groups, struct map *numbers,
                                    const char *key);

/* The node's samples, grouped by what `key_of` returns. NULL leaves a sample out. */
sample_groups group_samples(const struct rule_input *input,
                            const char *(*key_of)(const struct rule_input *,
                                                  const struct timed_sample *));

/* A finding about the group's processes. */
struct finding finding_of_group(const struct rule_input *input, const struct sample_group *group);

/* ", mostly at solve (grid.c:31)", or "" if no place is known. */
const char *site_phrase(struct pool *pool, const struct hottest *site);

/* The innermost frame of a sample of a running thread; otherwise NULL. */
const struct code_frame *running_frame(const struct timed_sample *sample);

/* The innermost frame that is one of these functions, among the `depth` innermost; or NULL. */
const struct call_node *stack_find(const struct call_node *stack, const char *functions, int depth);

/* Whether the process unmaps memory so often that its timed threads feel it. That delay is then
 * what its user asks about, more than the kernel's time. */
bool suffers_shootdowns(const struct node_data *node, const struct process *process);

/* The sum of the accounts of a finding's processes. */
struct account finding_account(const struct rule_input *input, const struct finding *finding);

/* From the first start of a finding's processes to their last end. */
double finding_seconds(const struct rule_input *input, const struct finding *finding);

/* The share of their time that a finding's processes lost to a cause that kept them running for
 * some seconds and asleep for others. Sleep counts only as far as CPUs were free for them. */
double share_lost_to_waits(const struct rule_input *input, const struct finding *finding,
                           double running_seconds, double asleep_seconds);

/* Set `lost_share`, and the severity that goes with it. A loss that is too brief to be told from a
 * program's start gets none. Returns whether there is any. */
bool finding_set_loss(const struct rule_input *input, struct finding *finding, double share);

/* Whether it is a shell or a tool such as cat, tar or sort, whose code its user cannot change. */
bool is_standard_tool(const struct process *process);
