/* lease.h: leader election by a Lease, compatible with client-go's. It has connections of its own, so that no burst of
 * other requests delays a renewal. */
#pragma once
#include "client/client.h"

struct lease;

struct lease_options {
    const char *ns, *name; /* Borrowed. */
    int64_t duration, renew_deadline, retry_period;
};

struct lease_handlers {
    /* Whether to take the Lease if it is free. */
    bool (*is_fit)(void *context);
    /* A try has ended, well or badly. */
    void (*on_try)(void *context);
    void *context;
};

enum lease_state {
    LEASE_STANDING_BY,
    LEASE_HELD,
    LEASE_LOST, /* For good: the renew deadline passed, or another holder appeared. */
    LEASE_RELEASING,
    LEASE_RELEASED
};

/* NULL on error. */
struct lease *lease_create(struct client *client, const struct lease_options *options,
                           const struct lease_handlers *handlers, struct error *err);
void lease_destroy(struct lease *lease);

/* Reads the clock, so it is right even straight after a pause of the whole process. */
enum lease_state lease_state(struct lease *lease);
/* Stops contending, and hands the Lease back if it is held. Wait for LEASE_RELEASED, which comes even if that fails. */
void lease_release(struct lease *lease);
