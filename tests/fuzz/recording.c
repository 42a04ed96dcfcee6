/* A node's file that holds any bytes. */
#include "fuzz.h"

static void fuzz(struct pool *pool, struct input *input)
{
    empty_directory(pool, "r");
    write_file("r/node.0.db", input->at, input->left);
    show_recording("r");
}
