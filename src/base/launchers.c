#include "base/launchers.h"

const char *program_of(const struct words *command)
{
    if (!command->count)
        return NULL;
    const char *program = base_name(command->at[0]);
    bool python = listed(program, "python python2* python3* pypy*");
    if (!python && !listed(program, "sh bash dash"))
        return program;
    for (size_t i = 1; i < command->count; i++) {
        const char *word = command->at[i];
        if (python && same(word, "-m") && i + 1 < command->count) {
            /* These modules run the script that follows them. */
            if (!listed(command->at[++i], "mpi4py mpi4py.futures cProfile pdb"))
                return same(command->at[i], "torch.distributed.run") ? "torchrun" : command->at[i];
        } else if (listed(word, python ? "-X -W" : "-o -O")) {
            i++;
        } else if (word[0] != '-') {
            return base_name(word);
        } else if (!word[1] || (word[1] != '-' && ends_with(word, "c"))) {
            break; /* The code is on standard input or on the command line. */
        }
    }
    return program;
}
