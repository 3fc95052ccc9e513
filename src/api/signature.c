#include "api/signature.h"

uint64_t pod_signature(const struct pod *pod, unsigned parts)
{
    const struct {
        unsigned part;
        uint64_t value;
    } fields[] = {
        { SIGNATURE_REQUESTS, map_key(pod->requests) },
        { SIGNATURE_RULES, map_key(pod->common->node_rules) },
        { SIGNATURE_RULES, map_key(pod->constraints) },
        { SIGNATURE_PRIORITY, (uint64_t)pod->priority * 2 + pod->never_preempts },
        { SIGNATURE_PRIORITY, (uint64_t)pod->rank },
        { SIGNATURE_SCHEDULER, map_key(pod->common->scheduler_name) },
        { SIGNATURE_DEVICES, pod_claims_likeness(pod->common->claims) },
        { SIGNATURE_OWNER, map_key(pod->meta.ns) },
        { SIGNATURE_OWNER, map_key(pod->common->owner_name) },
        { SIGNATURE_OWNER, (uint64_t)pod->common->deadline_seconds << 32 | (uint32_t)pod->common->grace_seconds },
        { SIGNATURE_VOLUMES, map_key(pod->common->volumes) },
        { SIGNATURE_LABELS, map_key(pod->meta.labels) },
    };
    uint64_t values[ARRAY_LEN(fields)];
    for (size_t i = 0; i < ARRAY_LEN(fields); i++)
        values[i] = parts & fields[i].part ? fields[i].value : 0;
    return hash_bytes(values, sizeof(values));
}
