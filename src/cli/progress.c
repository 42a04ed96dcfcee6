#include "cli/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

/* Fewer files than this are read before anybody wonders. */
enum { FEWEST_FILES = 16, WIDTH = 40 };

void show_progress(size_t done, size_t total)
{
    static size_t drawn = SIZE_MAX;
    size_t percent = total ? done * 100 / total : 0;
    if (total < FEWEST_FILES || percent == drawn || !isatty(STDERR_FILENO) ||
        same(getenv("TERM"), "dumb"))
        return;
    drawn = percent;
    char bar[WIDTH + 1] = {0};
    for (size_t i = 0; i < WIDTH; i++)
        bar[i] = i < percent * WIDTH / 100 ? '#' : '.';
    if (done < total)
        fprintf(stderr, "\rReading %zu files [%s] %3zu %%", total, bar, percent);
    else
        fputs("\r\033[K", stderr);
    fflush(stderr);
}
