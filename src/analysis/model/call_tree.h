/* Call stacks as a tree: a node is a frame together with all of its callers. */
#pragma once

#include "base/map.h"
#include "store/rows.h"

enum frame_kind {
    FRAME_NATIVE,
    FRAME_PYTHON,
    FRAME_MARK, /* no code: a program's name, "[kernel]" or "[unknown callers]" */
};

enum code_owner { CODE_OTHER, CODE_SYSTEM, CODE_OPENMP, CODE_BLAS, CODE_MPI };

/* A line of a function. What is not known is NULL or UNKNOWN. */
struct code_frame {
    enum frame_kind kind;
    const char *function;
    const char *object; /* the file's name, without its directory */
    const char *file;
    int64_t line;
    bool is_inlined;
    /* Of an innermost frame: see struct frame_row. They are no part of its identity. */
    const char *compiler;
    int64_t slot_moves;

    /* Set by the tree. */
    uint64_t key, function_key; /* hashes of the frame, and of its function whatever the line */
    enum code_owner owner;
};

struct call_node {
    const struct call_node *caller; /* or NULL */
    const struct code_frame *frame;
    size_t index; /* in the tree; callers come first */
    bool is_in_mpi;
    bool is_in_openmp; /* in the runtime's own code, and not in a region that it runs */
    bool is_in_region; /* in a parallel region, or in the runtime */
    bool is_spinning;
    bool calls_futex;                    /* for a contended mutex */
    double cpu_seconds, blocked_seconds; /* with this as the innermost frame */
};

struct call_tree {
    struct pool *pool;
    VEC(struct call_node *) nodes;
    struct map *frames, *children, *strings;
};

/* Past this many nodes, time goes to the deepest caller that the tree has. */
enum { MOST_CALL_NODES = 1000000 };

struct call_tree *call_tree_create(struct pool *pool);

/* The tree's own copy of a frame. */
const struct code_frame *call_tree_frame(struct call_tree *tree, const struct code_frame *frame);

/* `caller` is a node of this tree, or NULL. The frame may be anybody's. */
struct call_node *call_tree_child(struct call_tree *tree, const struct call_node *caller,
                                  const struct code_frame *frame);
struct call_node *call_tree_mark(struct call_tree *tree, const struct call_node *caller,
                                 const char *name);

/* Copy another tree's stack to below `root`. Both may be NULL. */
struct call_node *call_tree_copy_stack(struct call_tree *tree, struct call_node *root,
                                       const struct call_node *stack);

/* Add all of another tree, with its times. */
void call_tree_merge(struct call_tree *tree, const struct call_tree *other);

/* The innermost frame that is the user's own and not a library's, as far as that can be told. NULL
 * for NULL. */
const struct code_frame *call_site_of(const struct call_node *stack);

/* "solve (grid.c:31)", "dgemm_ (libblas.so.3)" or, without a symbol, "[libblas.so.3]" */
const char *frame_phrase(struct pool *pool, const struct code_frame *frame);
