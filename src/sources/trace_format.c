#include "sources/trace_format.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sysroot.h"

/* Lines read "field:char prev_comm[16];\toffset:8;\tsize:16;". */
static int64_t field_offset(const char *format, const char *field, bool *indirect)
{
    int64_t offset = -1;
    struct words lines = {0};
    if (!field)
        return offset;
    words_add_split(&lines, format, "\n");
    words_each (line, &lines) {
        char *end = strchr(*line, ';');
        const char *value = strstr(*line, "offset:");
        if (!end || !value)
            continue;
        *end = '\0';
        char *name = strrchr(*line, ' ');
        if (name && strncmp(name + 1, field, strlen(field)) == 0 &&
            strchr("[", name[1 + strlen(field)])) {
            offset = strtol(value + strlen("offset:"), NULL, 10);
            *indirect = strstr(*line, "__data_loc") != NULL;
        }
    }
    words_clear(&lines);
    return offset;
}

struct trace_format trace_format_parse(const char *text, const char *number_field,
                                       const char *name_field)
{
    struct trace_format format = {.id = keyed_number(text, "ID")};
    format.number_offset = field_offset(text, number_field, &(bool){false});
    format.name_offset = field_offset(text, name_field, &format.name_is_indirect);
    return format;
}

static int number_at(struct payload payload, int64_t offset)
{
    int32_t number = -1;
    if (offset >= 0 && offset <= payload.size - 4)
        memcpy(&number, payload.at + offset, sizeof(number));
    return number;
}

void trace_format_decode(const struct trace_format *format, struct payload payload,
                         struct episode *episode)
{
    episode->number = number_at(payload, format->number_offset);
    int64_t offset = format->name_is_indirect ? number_at(payload, format->name_offset) & 0xffff
                                              : format->name_offset;
    if (offset >= 0 && offset < payload.size)
        snprintf(episode->name, sizeof(episode->name), "%.*s", (int)(payload.size - offset),
                 payload.at + offset);
}
