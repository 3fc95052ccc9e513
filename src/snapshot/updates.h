/* updates.h: what applying a workload's manifest does to the pods that it has already. */
#pragma once
#include "api/pod.h"
#include "base/vec.h"

struct manifests;
struct recipe;

typedef VEC(const struct pod *) pod_vec;

/* A number of pods, or a share of the replicas. */
struct pod_share {
    int64_t number;
    bool is_percentage;
};

enum update_type {
    UPDATE_NONE, /* A new template is only for pods that are made later. */
    UPDATE_RECREATE,
    UPDATE_ROLLING
};

struct update_strategy {
    enum update_type type;
    struct pod_share surge, unavailable;
    bool keeps_old_pods; /* Until all the new ones are available. */
    bool is_ordered;     /* A StatefulSet replaces no pod while any other is pending. */
    int64_t partition;   /* A StatefulSet's lowest ordinal to update. */
};

/* Pods that replace others a few at a time. All but `successors` are in the snapshot, and it holds references to all.
 */
struct rollout {
    const struct recipe *recipe;
    int64_t replicas, surge, unavailable;
    pod_vec outgoing, incoming;
    size_t n_existing;     /* So many at the start of `incoming` were made before. */
    struct map successors; /* Of a StatefulSet's outgoing pods, by the hash of the name that they share. */
};

void rollout_destroy(struct rollout *rollout);

/* `spec` is that of a workload of this kind. */
int update_strategy_read(const char *kind, const struct value *spec, struct update_strategy *strategy,
                         struct error *err);

/* In a dump, a workload's spec has this member, with the hash of the whole template in hexadecimal. */
#define DUMPED_TEMPLATE_HASH "berthTemplateHash"

/* Equal for pod templates that differ only in spelling, or by the API server's defaults. */
uint64_t template_hash(const struct value *template);
/* Whether it is as an API server gives it, and not cut down to the fields that Berth reads. */
bool template_is_whole(const struct value *template);

/* Deletes the pods that go at once, and starts a rollout for those that go in turn. */
void manifests_plan_updates(struct manifests *manifests);
/* Puts first the pods that a ReplicaSet would delete first. */
void pods_sort_for_deletion(pod_vec *pods);
