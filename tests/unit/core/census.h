/* census.h: the pods at one moment, and plain loops over them that owe nothing to the cache's sums and indexes. */
#pragma once
#include "api/quota.h"
#include "core/rig.h"

/* The resources that a world of gangs uses. */
enum {
    CPU,
    GPU,
    RESOURCES
};

struct head {
    const struct stored_pod *stored;
    const struct pod *pod;
    const struct pod_info *entry;
    const char *node, *nominated; /* Atoms, or NULL. */
    int64_t wants[RESOURCES];
    unsigned attempts;
    bool is_in_attempt; /* One that has paused. */
};

/* It lasts until the scheduler is next shown a change. Checks may move its pods, to ask what would be. */
struct census {
    struct rig *rig;
    const char *resources[RESOURCES]; /* Atoms. */
    VEC(struct head) heads;
};

struct census census_take(struct rig *rig);
void census_free(struct census *census);
#define cleanup_census cleanup(census_free)
/* Prints the cluster, and fails the test. */
#define census_fail(census, ...) (census_print(census), census_abort(__VA_ARGS__))
void census_print(const struct census *census);
void census_abort(const char *format, ...) PRINTF_LIKE(1, 2);

/* One of ours that is not placed, terminating or gated. */
bool head_is_waiting(const struct head *head);
bool are_siblings(const struct head *a, const struct head *b);

struct roster {
    struct gang_terms terms;
    unsigned n_members, n_placed, n_waiting, n_nominated;
};

/* Zeroed for a pod outside any gang. */
struct roster census_gang(const struct census *census, const struct head *member);
/* The value of that label on the node, or NULL. */
const char *census_domain(const struct census *census, const char *node_name, const char *key);

/* NULL if the namespace has none. */
const struct elastic_quota *census_quota(const struct census *census, const char *ns);
int64_t census_used(const struct census *census, const char *ns, int resource);

/* Of a pod that is placed, and only in the resources that it asks for. */
bool census_fits_node(const struct census *census, const struct head *head);
bool census_fits_quota(const struct census *census, const struct head *head);
bool census_is_borrowing(const struct census *census, const struct head *head);
