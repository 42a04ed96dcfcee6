/* The whole terminal, for `jobvet top`: lines that can be scrolled, under the first, which stays.
 */
#pragma once

#include <stdbool.h>

struct screen;

/* NULL unless stdin and stdout are a terminal that can do this, and jobvet was built with ncurses.
 */
struct screen *screen_open(void);

/* Gives the terminal back as it was. Accepts NULL. */
void screen_close(struct screen *screen);

/* What a page wrote, with its styles. */
void screen_show(struct screen *screen, const char *text);

/* Act on the keys that wait, and on a new size. Returns false to quit. */
bool screen_take_keys(struct screen *screen);
