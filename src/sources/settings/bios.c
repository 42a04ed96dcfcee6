/* Redfish exports of the BIOS, the memory modules or the BMC. No message quotes a file's text. */
#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <string.h>

#include "base/bios_keys.h"
#include "base/json.h"
#include "sources/settings/gather.h"

enum { LARGEST_EXPORT = 32 << 20, LONGEST_VALUE = 64 };

struct export
{
    struct pool *pool;
    const char *file;
    struct settings *found; /* in all files so far */
    int known;              /* in this one */
    struct error *error;
};

static int load(struct export *export, struct text *bytes)
{
    char block[16384];
    FILE *stream = fopen(export->file, "rbe");
    for (size_t got; stream && bytes->length <= LARGEST_EXPORT &&
                     (got = fread(block, 1, sizeof(block), stream)) > 0;)
        text_append(bytes, block, got);
    int failure = !stream || ferror(stream) ? errno : bytes->length > LARGEST_EXPORT ? EFBIG : 0;
    if (stream)
        fclose(stream);
    pool_take(export->pool, bytes->at);
    if (failure)
        return error_set(export->error, "cannot read %s: %s", export->file, strerror(failure));
    return bytes->length ? 0 : error_set(export->error, "%s is empty", export->file);
}

/* PowerShell's `>` writes UTF-16 with a byte order mark. NULL on failure. */
static const char *decode(struct export *export, struct text bytes)
{
    bool is_utf16 = starts_with(bytes.at, "\xff\xfe") || starts_with(bytes.at, "\xfe\xff");
    if (!is_utf16 && strlen(bytes.at) < bytes.length) {
        error_set(export->error, "%s is not valid JSON: it has NUL bytes. Save it as UTF-8",
                  export->file);
        return NULL;
    }
    if (!is_utf16)
        return pool_take(export->pool,
                         utf8_repair(bytes.at + (starts_with(bytes.at, "\xef\xbb\xbf") ? 3 : 0)));
    size_t room = bytes.length * 2;
    char *text = pool_array(export->pool, room + 1, 1);
    char *end = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool usable = (intptr_t)converter != -1;
    bool converted =
        usable && iconv(converter, &bytes.at, &bytes.length, &end, &room) != (size_t)-1;
    if (!converted)
        error_set(export->error, "cannot read %s as UTF-16: %s. Save it as UTF-8", export->file,
                  strerror(errno));
    if (usable)
        iconv_close(converter);
    return converted ? text : NULL;
}

static const json_t *member_named(struct pool *pool, const json_t *object, const char *names)
{
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)object, name, value)
        if (listed(bios_plain(pool, name), names))
            return value;
    return NULL;
}

/* NULL for null, for empty text and for what is no single value. */
static const char *text_of(struct pool *pool, const json_t *value)
{
    if (json_is_boolean(value))
        return json_is_true(value) ? "Enabled" : "Disabled";
    if (json_is_number(value))
        return pool_printf(pool, "%.0f", json_number_value(value));
    const char *text = json_string_value(value);
    text = text ? text + strspn(text, " \t") : "";
    size_t length = MIN(strlen(text), LONGEST_VALUE);
    while (length && strchr(" \t\r\n", text[length - 1]))
        length--;
    return length ? pool_take(pool, xstrndup(text, length)) : NULL;
}

/* An East Asian input method types the letters of ASCII as U+FF01 to U+FF5E. */
static const char *narrowed(struct pool *pool, const char *text)
{
    char *copy = pool_copy(pool, text);
    unsigned char *to = (unsigned char *)copy;
    for (const unsigned char *from = to; from && *from; to++) {
        bool is_wide = from[0] == 0xef && (from[1] == 0xbc || from[1] == 0xbd) && from[2];
        int place = is_wide ? (from[1] - 0xbc) * 64 + (from[2] & 63) : 0;
        is_wide = place >= 1 && place <= '~' - ' ';
        *to = is_wide ? (unsigned char)(' ' + place) : *from;
        from += is_wide ? 3 : 1;
    }
    if (to)
        *to = '\0';
    return copy;
}

static int take_attribute(struct export *export, const char *name, const json_t *json)
{
    struct pool *pool = export->pool;
    /* A Cray's attribute is an object, which has its default and its choices too. */
    const char *value =
        text_of(pool, json_is_object(json) ? member_named(pool, json, "currentvalue") : json);
    value = narrowed(pool, value);
    name = narrowed(pool, name);
    const char *plain = bios_plain(pool, value);
    const struct bios_key *key = bios_key_named(name);
    /* Vendors name this one as they like, but its values are Intel's. */
    if (!key && listed(plain, "bwoptimized bandwidthoptimized latencyoptimized balancedprofile") &&
        strstr(bios_plain(pool, name), "perf"))
        key = bios_key_named(BIOS_PMEM_MODE);
    if (!key || !value)
        return 0;
    export->known++;
    const char *path = pool_printf(pool, BIOS_ROOT "/%s", key->name);
    const char *earlier = settings_value(export->found, path, -1);
    if (same(key->name, BIOS_PMEM_POWER)) {
        /* Each module has its own, and the lowest holds up an interleaved set. DRAM gives 0. */
        int64_t milliwatts = parse_int(value, -1);
        if (milliwatts < 0)
            return error_set(export->error, "%s: %s is not a whole number of milliwatts",
                             export->file, key->name);
        if (!milliwatts || milliwatts >= parse_int(earlier, INT64_MAX))
            return 0;
    } else if (earlier && !same(bios_plain(pool, earlier), plain)) {
        return error_set(export->error,
                         "%s gives %s as '%s', but it was already given as '%s'. Use the exports "
                         "of one node",
                         export->file, key->name, value, earlier);
    }
    settings_put(export->found, path, NULL, value, 0);
    return 0;
}

/* Attributes may be at the top, under "Attributes", in a collection's members, or be a list of
 * {"Name", "Value"}. Jansson bounds the depth. */
static int walk(struct export *export, json_t *json)
{
    struct pool *pool = export->pool;
    json_each (item, json)
        if (walk(export, item) < 0)
            return -1;
    const char *listed_name = json_string_value(member_named(pool, json, "name"));
    if (listed_name && take_attribute(export, listed_name, member_named(pool, json, "value")) < 0)
        return -1;
    const char *name;
    json_t *value;
    json_object_foreach (json, name, value)
        if (take_attribute(export, name, value) < 0 || walk(export, value) < 0)
            return -1;
    return 0;
}

static int take_document(struct export *export, json_t *document)
{
    const char *address = bios_plain(
        export->pool, json_string_value(member_named(export->pool, document, "odataid")));
    if (ends_with(address, "biossettings") || ends_with(address, "biospending") ||
        ends_with(address, "biossd"))
        return error_set(export->error,
                         "%s holds the values that are pending for the next boot. Export "
                         "/redfish/v1/Systems/ID/Bios itself",
                         export->file);
    return walk(export, document);
}

/* Jansson's message ends by quoting the text, which may be a password. */
static int refuse(struct export *export, const json_error_t *failure, const char *text,
                  const char *document)
{
    const char *quotation = strstr(failure->text, " near ");
    int line = failure->line;
    for (; text < document; text++)
        line += *text == '\n';
    return error_set(export->error,
                     "%s is not valid JSON in line %d: %.*s. --bios takes what the BMC returns for "
                     "/redfish/v1/Systems/ID/Bios, unedited",
                     export->file, line,
                     (int)(quotation ? (size_t)(quotation - failure->text) : strlen(failure->text)),
                     failure->text);
}

/* A loop over the memory modules leaves one document after another. A text may be padded with NULs.
 */
static int take_file(struct export *export)
{
    const size_t flags =
        JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL;
    struct text bytes = {0};
    const char *text = load(export, &bytes) == 0 && bytes.at ? decode(export, bytes) : NULL;
    if (!text)
        return -1;
    for (const char *at = text; *(at += strspn(at, " \t\r\n"));) {
        json_error_t failure;
        json_t *document = json_loads(at, flags, &failure);
        if (!document)
            return refuse(export, &failure, text, at);
        int result = take_document(export, document);
        json_decref(document);
        if (result < 0)
            return -1;
        at += failure.position;
    }
    return 0;
}

int settings_add_exports(struct settings *settings, const struct words *files, struct error *error)
{
    struct pool *pool = pool_create();
    struct export export = {.pool = pool, .found = settings_create(pool), .error = error};
    int result = 0;
    for (size_t i = 0; i < files->count && result == 0; i++) {
        export.file = files->at[i];
        result = take_file(&export);
    }
    /* Among a node's memory modules most have nothing to say, so the files are judged together. */
    if (result == 0 && files->count && !export.known)
        result = error_set(
            error,
            "%s has no setting that jobvet knows. --bios takes Redfish's Bios "
            "resource of a Dell, HPE, Lenovo, Supermicro or NVIDIA server, or a Memory resource",
            words_quote_in(pool, files));
    vec_each (setting, &export.found->all)
        settings_put(settings, (*setting)->path, NULL, (*setting)->readings.at[0]->value, 0);
    pool_destroy(pool);
    return result;
}
