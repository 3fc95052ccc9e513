/* signature.h: the one definition of "these pods are alike". Pods with equal signatures get equal answers from a
 * caller that reads only the parts that it names. A signature hashes addresses, so it must not decide an order. */
#pragma once

#include "api/pod.h"

enum {
    SIGNATURE_REQUESTS = 1 << 0,
    SIGNATURE_RULES = 1 << 1,    /* Node rules and all other constraints. */
    SIGNATURE_PRIORITY = 1 << 2, /* With the preemption policy. */
    SIGNATURE_SCHEDULER = 1 << 3,
    SIGNATURE_DEVICES = 1 << 4,
    SIGNATURE_OWNER = 1 << 5, /* Its namespace, its controller and its time limit. */
    /* These two differ between the pods of a StatefulSet or an Indexed Job. cache/signature.h looks past that. */
    SIGNATURE_VOLUMES = 1 << 6,
    SIGNATURE_LABELS = 1 << 7,
    SIGNATURE_ALL = (1 << 8) - 1
};

uint64_t pod_signature(const struct pod *pod, unsigned parts);
