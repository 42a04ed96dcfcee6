#include "analysis/model/call_tree.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/model/roles.h"

/* Lists for listed(). */
#define SYSTEM_OBJECTS "libc.so* libc-* libpthread* ld-* [vdso] libjobvet-probe*"
#define RUNTIME_OBJECTS "libstdc++* libc++* libgcc* libgfortran* libifcore* libm.so* libm-*"
#define OPENMP_FUNCTIONS "GOMP_* gomp_* __kmp*" /* of a runtime that is linked in */
#define MPI_FUNCTIONS "MPI_* PMPI_* pmpi_*"

/* The code of these does nothing but wait, though they may call work. */
#define SPINNING_FUNCTIONS                                                                         \
    "sched_yield pthread_spin_lock blas_thread_server exec_blas_async_wait inner_thread "          \
    "inner_advanced_thread bli_thrcomm_barrier*"

struct call_tree *call_tree_create(struct pool *pool)
{
    struct call_tree *tree = pool_array(pool, 1, sizeof(*tree));
    *tree = (struct call_tree){.pool = pool,
                               .frames = pool_map(pool),
                               .children = pool_map(pool),
                               .strings = pool_map(pool)};
    return tree;
}

static enum code_owner owner_of(const struct code_frame *frame)
{
    if (frame->kind != FRAME_NATIVE || starts_with(frame->function, "omp_get_"))
        return CODE_OTHER;
    if (listed(frame->object, SYSTEM_OBJECTS))
        return CODE_SYSTEM;
    if (listed(frame->object, OPENMP_LIBRARIES) || listed(frame->function, OPENMP_FUNCTIONS))
        return CODE_OPENMP;
    if (listed(frame->object, MPI_LIBRARIES) || listed(frame->function, MPI_FUNCTIONS))
        return CODE_MPI;
    return listed(frame->object, BLAS_LIBRARIES) ? CODE_BLAS : CODE_OTHER;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

const struct code_frame *call_tree_frame(struct call_tree *tree, const struct code_frame *frame)
{
    struct code_frame copy = *frame;
    if (!copy.key) {
        const char *container = copy.kind == FRAME_PYTHON ? copy.file : copy.object;
        copy.function_key = hash_text(mix(hash_text(0, copy.function), copy.kind), container);
        copy.key =
            mix(hash_text(mix(copy.function_key, (uint64_t)copy.line), copy.file), copy.is_inlined);
    }
    struct code_frame *own = map_get(tree->frames, (int64_t)copy.key);
    if (own && !own->compiler)
        own->compiler = map_intern(tree->strings, tree->pool, copy.compiler);
    if (own) {
        own->slot_moves = MAX(own->slot_moves, copy.slot_moves);
        return own;
    }
    copy.compiler = map_intern(tree->strings, tree->pool, copy.compiler);
    copy.function = map_intern(tree->strings, tree->pool, copy.function);
    copy.object = map_intern(tree->strings, tree->pool, copy.object);
    copy.file = map_intern(tree->strings, tree->pool, copy.file);
    copy.owner = frame->key ? frame->owner : owner_of(&copy);
    own = pool_array(tree->pool, 1, sizeof(*own));
    *own = copy;
    map_put(tree->frames, (int64_t)copy.key, own);
    return own;
}

/* glibc's, which run only when a mutex is contended and do little but call the kernel. */
#define FUTEX_CALLERS "__lll_lock_w* __lll_unlock_wake*"

/* By the names that compilers give to the body of a parallel region. */
static bool is_region(const char *function)
{
    return function && (strstr(function, "._omp_fn") || strstr(function, "omp_outlined"));
}

/* Distributions strip the names of a runtime's inner functions. An OpenMP runtime computes nothing
 * itself, and a BLAS pool's threads wait in the function that they start in. */
static void classify(struct call_node *node)
{
    const struct call_node *caller = node->caller;
    enum code_owner owner = node->frame->owner;
    bool starts_thread = caller && caller->frame->owner == CODE_SYSTEM;
    node->is_in_mpi = owner == CODE_MPI || (caller && caller->is_in_mpi);
    node->is_in_openmp =
        owner == CODE_OPENMP || (owner == CODE_SYSTEM && caller && caller->is_in_openmp);
    node->is_in_region = owner == CODE_OPENMP || (caller && caller->is_in_region) ||
                         is_region(node->frame->function);
    node->is_spinning = node->is_in_openmp || (owner == CODE_BLAS && starts_thread) ||
                        ((owner == CODE_SYSTEM || owner == CODE_BLAS) &&
                         listed(node->frame->function, SPINNING_FUNCTIONS));
    node->calls_futex = listed(node->frame->function, FUTEX_CALLERS) ||
                        (node->frame->is_inlined && caller && caller->calls_futex);
}

struct call_node *call_tree_child(struct call_tree *tree, const struct call_node *caller,
                                  const struct code_frame *frame)
{
    frame = call_tree_frame(tree, frame);
    int64_t key = (int64_t)mix(frame->key, caller ? caller->index + 1 : 0);
    struct call_node *node = map_get(tree->children, key);
    if (node)
        return node;
    if (caller && tree->nodes.count >= MOST_CALL_NODES)
        return tree->nodes.at[caller->index];
    node = pool_array(tree->pool, 1, sizeof(*node));
    *node = (struct call_node){.caller = caller, .frame = frame, .index = tree->nodes.count};
    classify(node);
    *pool_add(tree->pool, &tree->nodes) = node;
    map_put(tree->children, key, node);
    return node;
}

struct call_node *call_tree_mark(struct call_tree *tree, const struct call_node *caller,
                                 const char *name)
{
    return call_tree_child(
        tree, caller, &(struct code_frame){.kind = FRAME_MARK, .function = name, .line = UNKNOWN});
}

struct call_node *call_tree_copy_stack(struct call_tree *tree, struct call_node *root,
                                       const struct call_node *stack)
{
    VEC(const struct code_frame *) frames = {0};
    for (; stack; stack = stack->caller)
        *vec_add(&frames) = stack->frame;
    while (frames.count)
        root = call_tree_child(tree, root, frames.at[--frames.count]);
    free(frames.at);
    return root;
}

void call_tree_merge(struct call_tree *tree, const struct call_tree *other)
{
    struct call_node **copies = xcalloc(other->nodes.count + 1, sizeof(struct call_node *));
    vec_each (each, &other->nodes) {
        const struct call_node *node = *each;
        struct call_node *copy = copies[node->index] =
            call_tree_child(tree, node->caller ? copies[node->caller->index] : NULL, node->frame);
        copy->cpu_seconds += node->cpu_seconds;
        copy->blocked_seconds += node->blocked_seconds;
    }
    free(copies);
}

/* The higher, the more likely it is the user's. */
static int familiarity_of(const struct code_frame *frame)
{
    if (frame->kind == FRAME_PYTHON)
        return frame->file && (strstr(frame->file, "/lib/python3") ||
                               strstr(frame->file, "/lib64/python3") || *frame->file == '<')
                   ? 3 + same(frame->file, "<string>")
                   : 4;
    if (frame->kind == FRAME_MARK)
        return 0;
    bool is_library = frame->owner != CODE_OTHER || listed(frame->object, RUNTIME_OBJECTS) ||
                      (frame->file && strstr(frame->file, "/include/c++/")) ||
                      starts_with(frame->file, "/usr/include/");
    return is_library ? 1 : 2;
}

const struct code_frame *call_site_of(const struct call_node *stack)
{
    const struct code_frame *best = NULL;
    for (; stack; stack = stack->caller)
        if (!best || familiarity_of(stack->frame) > familiarity_of(best))
            best = stack->frame;
    return best;
}

const char *frame_phrase(struct pool *pool, const struct code_frame *frame)
{
    const char *place = !frame->file      ? frame->object
                        : frame->line > 0 ? pool_printf(pool, "%s:%lld", base_name(frame->file),
                                                        (long long)frame->line)
                                          : base_name(frame->file);
    if (frame->function && place)
        return pool_printf(pool, "%s (%s)", frame->function, place);
    if (frame->function || starts_with(place, "["))
        return frame->function ? frame->function : place;
    return pool_printf(pool, "[%s]", place ? place : "?");
}
