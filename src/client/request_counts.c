#include "client/request_counts.h"

#include "base/metrics.h"

void request_counts_add(struct request_counts *counts, const char *method, int status)
{
    vec_for_each (each, &counts->items) {
        if (each->status == status && string_equals(each->method, method)) {
            each->count++;
            return;
        }
    }
    vec_push(&counts->items, (struct request_count){ method, status, 1 });
}

void request_counts_write(const struct request_counts *counts, const char *url, struct text *out)
{
    const char *name = "rest_client_requests_total", *authority = strstr(url, "://") ? strstr(url, "://") + 3 : url;
    cleanup_free char *host = xstrndup(authority, strcspn(authority, "/"));
    metric_head(out, name, "counter", "Requests to the API server that have ended, by their status.");
    vec_for_each (each, &counts->items) {
        cleanup_free char *code = each->status ? xasprintf("%d", each->status) : xstrdup("<error>");
        metric_sample(out, name, LABELS("code", code, "host", host, "method", each->method), (double)each->count);
    }
}
