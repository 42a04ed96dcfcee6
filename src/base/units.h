/* Quantities as people read them. Each result lives until the end of the full expression. */
#pragma once

struct quantity {
    char text[32];
};

/* "910 ns", "21.0 µs", "12.4 s", "3 h 20 min" */
struct quantity format_duration(double seconds);

/* "412 MiB" */
struct quantity format_bytes(double bytes);

/* "49 %" for 0.49; "0.3 %" for 0.003 */
struct quantity format_share(double share);

/* "1,000,000" */
struct quantity format_count(double count);

/* A metric's value in its unit. Of a count's unit only "/s" is shown: its title says the rest. */
struct quantity format_quantity(double value, const char *unit);
