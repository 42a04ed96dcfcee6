#include "output/printer.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const escapes[] = {[BOLD] = "\033[1m",
                                      [FAINT] = "\033[2m",
                                      [RED] = "\033[1;31m",
                                      [YELLOW] = "\033[1;33m",
                                      [CYAN] = "\033[36m"};

struct printer printer_open(FILE *stream)
{
    const char *no_colour = getenv("NO_COLOR");
    bool colour =
        isatty(fileno(stream)) && !(no_colour && *no_colour) && !same(getenv("TERM"), "dumb");
    return (struct printer){.stream = stream, .colour = colour, .pool = pool_create()};
}

void printer_close(struct printer *out)
{
    fflush(out->stream);
    pool_destroy(out->pool);
}

static int width_of(const char *text, size_t length)
{
    int width = 0;
    for (size_t i = 0; i < length; i++)
        width += (text[i] & 0xc0) != 0x80;
    return width;
}

static void write_safe(struct printer *out, enum style style, const char *text, size_t length)
{
    bool styled = out->colour && style != PLAIN;
    fprintf(out->stream, "%s%.*s%s", styled ? escapes[style] : "", (int)length, text,
            styled ? "\033[0m" : "");
    out->column += width_of(text, length);
}

static char *format_safe(const char *format, va_list args)
{
    char *text = xvasprintf(format, args);
    char *safe = printable(text);
    free(text);
    return safe;
}

void printer_put(struct printer *out, enum style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = format_safe(format, args);
    va_end(args);
    write_safe(out, style, text, strlen(text));
    free(text);
}

/* A number stays with its unit, and an exit status with its word. */
static size_t word_length(const char *text)
{
    size_t length = strcspn(text, " ");
    if (starts_with(text, "exit ") && text[length + 1] >= '0' && text[length + 1] <= '9')
        return length + 1 + strcspn(text + length + 1, " ");
    if (!length || !text[length] || text[length - 1] < '0' || text[length - 1] > '9')
        return length;
    char *unit = xstrndup(text + length + 1, strcspn(text + length + 1, " ,.;"));
    bool is_unit = listed(unit, "% s ms µs ns min h");
    free(unit);
    return is_unit ? length + 1 + strcspn(text + length + 1, " ") : length;
}

static void flow(struct printer *out, enum style style, int indent, const char *format,
                 va_list args)
{
    char *text = format_safe(format, args);
    for (const char *at = text; *at;) {
        size_t blanks = strspn(at, " ");
        size_t length = blanks + word_length(at + blanks);
        if (out->column > indent && out->column + width_of(at, length) > TEXT_WIDTH) {
            printer_newline(out);
            printer_tab(out, indent);
            at += blanks;
            length -= blanks;
        }
        write_safe(out, style, at, length);
        at += length;
    }
    free(text);
}

void printer_flow(struct printer *out, enum style style, int indent, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    flow(out, style, indent, format, args);
    va_end(args);
}

void printer_line(struct printer *out, int indent, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    printer_tab(out, indent);
    flow(out, PLAIN, indent, format, args);
    va_end(args);
    printer_newline(out);
}

void printer_heading(struct printer *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    printer_newline(out);
    flow(out, BOLD, 0, format, args);
    va_end(args);
    printer_newline(out);
}

void printer_tab(struct printer *out, int column)
{
    int blanks = column > out->column ? column - out->column : out->column > 0;
    fprintf(out->stream, "%*s", blanks, "");
    out->column += blanks;
}

void printer_right(struct printer *out, int column, const char *text)
{
    printer_tab(out, column - width_of(text, strlen(text)));
    printer_put(out, PLAIN, "%s", text);
}

void printer_newline(struct printer *out)
{
    fputc('\n', out->stream);
    out->column = 0;
}

const char *printer_command(struct printer *out, const json_t *words)
{
    struct words *list = pool_words(out->pool);
    json_to_words(words, list);
    return words_quote_in(out->pool, list);
}

int print_json(FILE *stream, const json_t *document)
{
    char *text = json_dumps(document, JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    int result = text && fputs(text, stream) >= 0 && fputc('\n', stream) >= 0 ? 0 : -1;
    free(text);
    return result;
}
