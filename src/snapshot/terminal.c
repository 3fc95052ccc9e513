#include "snapshot/terminal.h"

#include <unistd.h>

#include "base/clock.h"

static bool is_colour_terminal(FILE *out)
{
    return string_is_empty(getenv("NO_COLOR")) && !string_equals(getenv("TERM"), "dumb") && isatty(fileno(out));
}

static void PRINTF_LIKE(3, 0) put(FILE *out, enum tone tone, const char *format, va_list arguments)
{
    static const char *const codes[] = {
        [TONE_HEADING] = "1", [TONE_GOOD] = "1;32", [TONE_BAD] = "1;31", [TONE_FAINT] = "2"
    };
    cleanup_free char *text = xvasprintf(format, arguments);
    for (unsigned char *next = (unsigned char *)text; *next; next++) {
        if (next[0] == 0xc2 && next[1] >= 0x80 && next[1] < 0xa0) /* The second range of controls. */
            next[0] = next[1] = '?';
        else if (*next < ' ' || *next == 0x7f)
            *next = '?';
    }
    if (tone != TONE_PLAIN && is_colour_terminal(out))
        fprintf(out, "\033[%sm%s\033[0m", codes[tone], text);
    else
        fputs(text, out);
}

void say(FILE *out, enum tone tone, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put(out, tone, format, arguments);
    va_end(arguments);
}

void say_line(FILE *out, enum tone tone, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put(out, tone, format, arguments);
    va_end(arguments);
    fputc('\n', out);
}

static struct {
    int64_t next_update;
    bool is_shown;
} progress;

static void show_progress(const char *activity, size_t count)
{
    int64_t now = clock_steady();
    if (now < progress.next_update)
        return;
    progress.is_shown = progress.next_update && isatty(STDERR_FILENO);
    progress.next_update = now + 200 * MILLISECOND;
    if (progress.is_shown)
        fprintf(stderr, "\r\033[K%s: %zu", activity, count);
}

void progress_reading(size_t n_objects)
{
    show_progress("Objects read", n_objects);
}

void progress_scheduling(size_t n_attempts)
{
    show_progress("Attempts made", n_attempts);
}

void progress_clear(void)
{
    if (progress.is_shown)
        fputs("\r\033[K", stderr);
    progress.is_shown = false;
}
