/* resource_quotas.h: the API server's ResourceQuotas, as far as they limit pods. */
#pragma once
#include "api/priority_class.h"
#include "snapshot/manifests.h"

int resource_quota_read(struct manifests *manifests, const ObjectMeta *meta, const struct value *object,
                        struct error *err);
/* Notes what a quota must know of the recipe's pods. The snapshot must not be sealed. */
void recipe_note_limits(struct manifests *manifests, struct recipe *recipe);

/* What the quotas have in use during one simulation. */
struct quota_usage {
    const struct manifests *manifests;
    const struct priority_class *default_class; /* May be NULL. */
    int64_t *used;                              /* For each line of each quota. */
};

/* Counts the pods that exist already, without those that the manifests delete. */
struct quota_usage quota_usage_start(const struct manifests *manifests);
void quota_usage_free(struct quota_usage *usage);
/* Charges a new pod and returns NULL, or else says why the API server refuses it. `recipe` may be NULL. */
const char *quota_usage_admit(struct quota_usage *usage, const struct pod *pod, const struct recipe *recipe,
                              struct arena *arena);
/* For a pod that existed before the manifests were applied. */
void quota_usage_release(struct quota_usage *usage, const struct pod *pod);
/* For such a pod too: whether the API server would refuse its like, even after it has gone. */
bool quota_usage_refuses_replacement(const struct quota_usage *usage, const struct pod *pod);
