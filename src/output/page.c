#include "output/page.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const escapes[] = {[BOLD] = "\033[1m",
                                      [FAINT] = "\033[2m",
                                      [RED] = "\033[1;31m",
                                      [YELLOW] = "\033[1;33m",
                                      [CYAN] = "\033[36m"};

struct page page_open(FILE *stream)
{
    const char *no_colour = getenv("NO_COLOR");
    bool colour =
        isatty(fileno(stream)) && !(no_colour && *no_colour) && !same(getenv("TERM"), "dumb");
    return (struct page){.stream = stream, .colour = colour, .pool = pool_create()};
}

void page_close(struct page *page)
{
    fflush(page->stream);
    pool_destroy(page->pool);
}

static int width_of(const char *text, size_t length)
{
    int width = 0;
    for (size_t i = 0; i < length; i++)
        width += (text[i] & 0xc0) != 0x80;
    return width;
}

static void write_safe(struct page *page, enum style style, const char *text, size_t length)
{
    bool styled = page->colour && style != PLAIN;
    fprintf(page->stream, "%s%.*s%s", styled ? escapes[style] : "", (int)length, text,
            styled ? "\033[0m" : "");
    page->column += width_of(text, length);
}

static char *format_safe(const char *format, va_list args)
{
    char *text = xvasprintf(format, args);
    char *safe = printable(text);
    free(text);
    return safe;
}

void page_put(struct page *page, enum style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = format_safe(format, args);
    va_end(args);
    write_safe(page, style, text, strlen(text));
    free(text);
}

/* A number stays with its unit. */
static size_t word_length(const char *text)
{
    size_t length = strcspn(text, " ");
    if (!length || !text[length] || text[length - 1] < '0' || text[length - 1] > '9')
        return length;
    char *unit = xstrndup(text + length + 1, strcspn(text + length + 1, " ,.;"));
    bool is_unit = listed(unit, "% s ms µs ns min h");
    free(unit);
    return is_unit ? length + 1 + strcspn(text + length + 1, " ") : length;
}

static void flow(struct page *page, enum style style, int indent, const char *format, va_list args)
{
    char *text = format_safe(format, args);
    for (const char *at = text; *at;) {
        size_t blanks = strspn(at, " ");
        size_t length = blanks + word_length(at + blanks);
        if (page->column > indent && page->column + width_of(at, length) > PAGE_WIDTH) {
            page_newline(page);
            page_tab(page, indent);
            at += blanks;
            length -= blanks;
        }
        write_safe(page, style, at, length);
        at += length;
    }
    free(text);
}

void page_flow(struct page *page, enum style style, int indent, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    flow(page, style, indent, format, args);
    va_end(args);
}

void page_line(struct page *page, int indent, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    page_tab(page, indent);
    flow(page, PLAIN, indent, format, args);
    va_end(args);
    page_newline(page);
}

void page_heading(struct page *page, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    page_newline(page);
    flow(page, BOLD, 0, format, args);
    va_end(args);
    page_newline(page);
}

void page_tab(struct page *page, int column)
{
    int blanks = column > page->column ? column - page->column : page->column > 0;
    fprintf(page->stream, "%*s", blanks, "");
    page->column += blanks;
}

void page_right(struct page *page, int column, const char *text)
{
    page_tab(page, column - width_of(text, strlen(text)));
    page_put(page, PLAIN, "%s", text);
}

void page_newline(struct page *page)
{
    fputc('\n', page->stream);
    page->column = 0;
}

const char *page_command(struct page *page, const json_t *words)
{
    struct words *list = pool_words(page->pool);
    json_to_words(words, list);
    return pool_take(page->pool, words_quote(list));
}

int print_json(FILE *stream, const json_t *document)
{
    char *text = json_dumps(document, JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    int result = text && fputs(text, stream) >= 0 && fputc('\n', stream) >= 0 ? 0 : -1;
    free(text);
    return result;
}
