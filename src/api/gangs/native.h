/* native.h: Kubernetes' own gangs, in scheduling.k8s.io. */
#pragma once
#include "api/gangs.h"

struct native_pod_group {
    struct gang_object base;
    int64_t generation;
    const NativePodGroupStatus *status; /* Never NULL. */
};

struct workload_part {
    const char *name; /* An atom. */
    struct gang_terms terms;
};

struct native_workload {
    struct object meta;
    struct workload_part *parts;
    size_t n_parts;
};

object_converter native_pod_group_convert, native_workload_convert;

/* The type of the condition that says whether it has started, in the version that it was read in. */
const char *native_pod_group_condition(const struct native_pod_group *group);

/* What both kinds share. */
struct gang_terms native_terms_from_policy(const GroupPolicy *policy);
void native_read_member(const PodSpec *spec, MembershipShape *shape);
