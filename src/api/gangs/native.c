#include "api/gangs/native.h"

#include "base/text.h"

/* The pods of a basic group are placed one by one, as those of any gang with a minimum of 1. */
struct gang_terms native_terms_from_policy(const GroupPolicy *policy)
{
    if (!policy || (!policy->basic && !policy->gang))
        return (struct gang_terms){ .minimum = 1, .problem = "its policy is neither basic nor gang" };
    int32_t count = OR_EMPTY(policy->gang)->min_count;
    return (struct gang_terms){ .minimum = count > 1 ? (uint32_t)count : 1 };
}

void native_read_member(const PodSpec *spec, MembershipShape *shape)
{
    shape->scheduler_name = (char *)string_or(spec->scheduler_name, "default-scheduler");
    shape->never_preempts = string_equals(spec->preemption_policy, "Never");
}
