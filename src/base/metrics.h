/* metrics.h: histograms, and Prometheus' text format. Whoever counts something keeps the number, and writes it when
 * asked; there is no registry. */
#pragma once
#include "base/text.h"

enum {
    HISTOGRAM_MOST_BUCKETS = 20
};

/* Bucket bounds that start at `first` and double. */
struct buckets {
    double first;
    int count;
};

/* A zeroed struct is empty. Always use it with the same buckets. */
struct histogram {
    uint64_t in_bucket[HISTOGRAM_MOST_BUCKETS], count;
    double sum;
};

void histogram_observe(struct histogram *histogram, struct buckets buckets, double value);

/* Names and values in turn; the values may be any text. */
#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* `type` is counter, gauge or histogram. All of a family's samples must follow its head. */
void metric_head(struct text *out, const char *name, const char *type, const char *help);
/* `labels` may be NULL. */
void metric_sample(struct text *out, const char *name, const char *const *labels, double value);
void metric_histogram(struct text *out, const char *name, const char *const *labels, struct buckets buckets,
                      const struct histogram *histogram);
/* A family of one sample, without labels. */
void metric_single(struct text *out, const char *name, const char *type, const char *help, double value);
