#include "base/metrics.h"

#include <math.h>

void histogram_observe(struct histogram *histogram, struct buckets buckets, double value)
{
    histogram->count++;
    histogram->sum += value;
    double bound = buckets.first;
    for (int i = 0; i < buckets.count; i++, bound *= 2) {
        if (value <= bound) {
            histogram->in_bucket[i]++;
            return;
        }
    }
}

void metric_head(struct text *out, const char *name, const char *type, const char *help)
{
    text_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

/* The format has three escapes, and one invalid byte would spoil the whole page, so the rest must be plain ASCII. */
static void add_label(struct text *out, bool is_first, const char *name, const char *value)
{
    text_printf(out, "%c%s=\"", is_first ? '{' : ',', name);
    for (const char *next = value; *next; next++) {
        if (strchr("\\\"\n", *next))
            text_add(out, "\\");
        text_add_bytes(out, *next == '\n' ? "n" : *next < ' ' || *next > '~' ? "?" : next, 1);
    }
    text_add(out, "\"");
}

static void add_sample(struct text *out, const char *name, const char *suffix, const char *const *labels,
                       const char *bound, double value)
{
    text_printf(out, "%s%s", name, suffix);
    for (const char *const *pair = labels; pair && *pair; pair += 2)
        add_label(out, pair == labels, pair[0], pair[1]);
    if (bound)
        add_label(out, !labels, "le", bound);
    text_printf(out, "%s %.*g\n", labels || bound ? "}" : "", value == floor(value) ? 17 : 12, value);
}

void metric_sample(struct text *out, const char *name, const char *const *labels, double value)
{
    add_sample(out, name, "", labels, NULL, value);
}

void metric_histogram(struct text *out, const char *name, const char *const *labels, struct buckets buckets,
                      const struct histogram *histogram)
{
    uint64_t so_far = 0;
    for (int i = 0; i < buckets.count; i++) {
        cleanup_free char *bound = xasprintf("%.12g", ldexp(buckets.first, i));
        so_far += histogram->in_bucket[i];
        add_sample(out, name, "_bucket", labels, bound, (double)so_far);
    }
    add_sample(out, name, "_bucket", labels, "+Inf", (double)histogram->count);
    add_sample(out, name, "_sum", labels, NULL, histogram->sum);
    add_sample(out, name, "_count", labels, NULL, (double)histogram->count);
}

void metric_single(struct text *out, const char *name, const char *type, const char *help, double value)
{
    metric_head(out, name, type, help);
    metric_sample(out, name, NULL, value);
}
