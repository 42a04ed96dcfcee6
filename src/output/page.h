/* Text for a terminal, 80 columns wide. Whatever goes through here is shown, never acted on. */
#pragma once

#include <stdio.h>

#include "base/json.h"

enum { PAGE_WIDTH = 80 };

enum style { PLAIN, BOLD, FAINT, RED, YELLOW, CYAN };

struct page {
    FILE *stream;
    bool colour;
    int column;
    struct pool *pool; /* for the strings of whoever writes */
};

/* Colour is for a terminal, unless NO_COLOR is set or TERM is "dumb". */
struct page page_open(FILE *stream);
void page_close(struct page *page);

/* Write with no wrapping. */
void page_put(struct page *page, enum style style, const char *format, ...) PRINTF_LIKE(3);

/* Write, wrapping at blanks; further lines start at `indent`. */
void page_flow(struct page *page, enum style style, int indent, const char *format, ...)
    PRINTF_LIKE(4);

/* Pad to a column, or write one blank if it has been passed. */
void page_tab(struct page *page, int column);

/* Write so that the text ends at a column. */
void page_right(struct page *page, int column, const char *text);
void page_newline(struct page *page);

/* A wrapped line of its own, all of it indented. */
void page_line(struct page *page, int indent, const char *format, ...) PRINTF_LIKE(3);

/* An empty line, then a title. */
void page_heading(struct page *page, const char *format, ...) PRINTF_LIKE(2);

/* An array of strings as a shell command. */
const char *page_command(struct page *page, const json_t *words);

/* Print a document, with every control character escaped. Returns 0 or -1. */
int print_json(FILE *stream, const json_t *document);
