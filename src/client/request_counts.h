/* request_counts.h: how many requests ended with each status. A zeroed struct is empty. */
#pragma once
#include "base/text.h"
#include "base/vec.h"

struct request_counts {
    VEC(struct request_count {
        const char *method; /* Static. */
        int status;
        uint64_t count;
    })
    items;
};

void request_counts_add(struct request_counts *counts, const char *method, int status);
/* As client-go's rest_client_requests_total. */
void request_counts_write(const struct request_counts *counts, const char *url, struct text *out);
