#include "base/clock.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/text.h"

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

int64_t clock_steady(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

int64_t clock_processor(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

int64_t clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

static struct timestamp format_time(int64_t wall, bool with_fraction)
{
    struct timestamp stamp;
    struct tm parts;
    gmtime_r(&(time_t){ wall / SECOND }, &parts);
    size_t length = strftime(stamp.text, sizeof(stamp.text), "%Y-%m-%dT%H:%M:%SZ", &parts);
    if (with_fraction)
        snprintf(stamp.text + length - 1, sizeof(stamp.text) - length, ".%06dZ", (int)(wall % SECOND));
    return stamp;
}

struct timestamp timestamp_format(int64_t wall)
{
    return format_time(wall, false);
}

struct timestamp timestamp_format_micro(int64_t wall)
{
    return format_time(wall, true);
}

bool timestamp_parse(const char *text, int64_t *wall)
{
    struct tm parts = { 0 };
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
    if (!rest)
        return false;
    int64_t fraction = 0;
    if (*rest == '.')
        for (int64_t scale = SECOND / 10; isdigit((unsigned char)*++rest); scale /= 10)
            fraction += (*rest - '0') * scale;
    rest = strptime(rest, "%z", &parts);
    if (!rest || *rest)
        return false;
    int64_t offset = parts.tm_gmtoff;
    *wall = (timegm(&parts) - offset) * SECOND + fraction;
    return true;
}

bool duration_parse(const char *text, int64_t *duration)
{
    static const struct {
        const char *suffix;
        double microseconds;
    } units[] = { { "ns", 1e-3 }, { "us", 1 }, { "µs", 1 }, { "ms", 1e3 }, { "s", 1e6 }, { "m", 6e7 }, { "h", 36e8 } };
    const double longest = 9.2e15; /* Go's limit of 292 years. */
    double total = 0, sign = *text == '-' ? -1 : 1;
    text += *text == '-' || *text == '+';
    if (string_equals(text, "0"))
        text = "0s";
    do {
        size_t digits = strspn(text, "0123456789."), unit = 0;
        char *end;
        double amount = strtod(text, &end);
        while (unit < ARRAY_LEN(units) && !string_starts_with(end, units[unit].suffix))
            unit++;
        if (digits == 0 || end != text + digits || unit == ARRAY_LEN(units))
            return false;
        total += amount * units[unit].microseconds;
        text = end + strlen(units[unit].suffix);
    } while (*text);
    if (total > longest)
        return false;
    *duration = (int64_t)(sign * (total + 0.5));
    return true;
}

struct timestamp duration_format(int64_t duration)
{
    struct timestamp spelled;
    if (duration % SECOND == 0)
        snprintf(spelled.text, sizeof(spelled.text), "%" PRId64 "s", duration / SECOND);
    else if (duration % MILLISECOND == 0)
        snprintf(spelled.text, sizeof(spelled.text), "%" PRId64 "ms", duration / MILLISECOND);
    else
        snprintf(spelled.text, sizeof(spelled.text), "%" PRId64 "us", duration);
    return spelled;
}
