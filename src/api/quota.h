/* quota.h: ElasticQuota, a namespace's guarantee and ceiling. */
#pragma once
#include "api/object.h"
#include "api/resources.h"

#define QUOTA_KINDS (KIND_BIT(KIND_ELASTIC_QUOTA) | KIND_BIT(KIND_QUEUE))

struct elastic_quota {
    struct object meta;
    struct amounts min, max;
    struct amounts used; /* As its status shows. */
};

object_converter elastic_quota_convert;
/* Files it under its namespace. */
object_grouper elastic_quota_group;

/* `resource` is an atom. A ceiling of INT64_MAX is none. */
int64_t elastic_quota_max(const struct elastic_quota *quota, const char *resource);
/* Either may be NULL. */
bool quota_limits_equal(const struct elastic_quota *a, const struct elastic_quota *b);
