#include "base/units.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static struct quantity three_digits(double value, const char *unit)
{
    struct quantity result;
    int decimals = (value < 99.95) + (value < 9.995);
    snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, value, unit);
    return result;
}

struct quantity format_duration(double seconds)
{
    struct quantity result;
    if (seconds < 999.5e-9)
        snprintf(result.text, sizeof(result.text), "%.0f ns", seconds * 1e9);
    else if (seconds < 999.5e-6)
        return three_digits(seconds * 1e6, "µs");
    else if (seconds < 0.9995)
        return three_digits(seconds * 1e3, "ms");
    else if (seconds < 600)
        return three_digits(seconds, "s");
    else if (seconds < 3600)
        snprintf(result.text, sizeof(result.text), "%.0f min", floor(seconds / 60));
    else
        snprintf(result.text, sizeof(result.text), "%.0f h %.0f min", floor(seconds / 3600),
                 floor(fmod(seconds, 3600) / 60));
    return result;
}

struct quantity format_bytes(double bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB"};
    if (bytes < 1024) {
        struct quantity result;
        snprintf(result.text, sizeof(result.text), "%.0f B", bytes);
        return result;
    }
    int unit = 0;
    while ((bytes /= 1024) >= 1024 && unit < 4)
        unit++;
    return three_digits(bytes, units[unit]);
}

struct quantity format_share(double share)
{
    struct quantity result;
    snprintf(result.text, sizeof(result.text), "%.*f %%", share >= 0.0005 && share < 0.0095,
             share * 100);
    return result;
}

struct quantity format_count(double count)
{
    struct quantity result = {{0}};
    char digits[22];
    snprintf(digits, sizeof(digits), "%.0f", count);
    size_t length = strlen(digits);
    char *out = result.text;
    for (size_t i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return result;
}

static struct quantity with_prefix(double value, const char *symbol)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t prefix = 0;
    for (; value >= 999.5 && prefix + 1 < COUNT_OF(prefixes); prefix++)
        value /= 1000;
    char unit[16];
    snprintf(unit, sizeof(unit), "%s%s", prefixes[prefix], symbol);
    return three_digits(value, unit);
}

struct quantity format_quantity(double value, const char *unit)
{
    struct quantity result;
    if (same(unit, "s"))
        return format_duration(value);
    if (same(unit, "1"))
        return format_share(value);
    if (listed(unit, "B B/s")) {
        snprintf(result.text, sizeof(result.text), "%.24s%.2s", format_bytes(value).text, unit + 1);
        return result;
    }
    if (listed(unit, "Hz W J °C flop/s"))
        return with_prefix(value, unit);
    if (ends_with(unit, "/s"))
        return with_prefix(value, "/s");
    if (value >= 1000 || (value == floor(value) && !same(unit, "ratio")))
        return format_count(value);
    snprintf(result.text, sizeof(result.text), "%.2f", value);
    return result;
}
