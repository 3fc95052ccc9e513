#include "api/quota.h"

void elastic_quota_convert(struct object *object, const void *message, struct arena *arena,
                           UNUSED struct arena *scratch)
{
    struct elastic_quota *quota = (struct elastic_quota *)object;
    const ElasticQuotaSpec *spec = OR_EMPTY(((const ElasticQuota *)message)->spec);
    quota->min = amounts_from_entries(spec->min, spec->n_min, arena);
    quota->max = amounts_from_entries(spec->max, spec->n_max, arena);
    const ElasticQuotaStatus *status = OR_EMPTY(((const ElasticQuota *)message)->status);
    quota->used = amounts_from_entries(status->used, status->n_used, arena);
}

uint64_t elastic_quota_group(const struct object *object)
{
    return name_key(object->ns, NULL);
}

/* As in scheduler-plugins, a `max` that leaves out cpu, memory or ephemeral-storage allows none of it. */
int64_t elastic_quota_max(const struct elastic_quota *quota, const char *resource)
{
    const struct amount *given = amounts_find(quota->max, resource);
    return given ? given->amount : quota->max.count == 0 || resource_is_scalar(resource) ? INT64_MAX : 0;
}

bool quota_limits_equal(const struct elastic_quota *a, const struct elastic_quota *b)
{
    return a && b ? amounts_equal(a->min, b->min) && amounts_equal(a->max, b->max) : a == b;
}
