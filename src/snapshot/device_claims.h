/* device_claims.h: what the claim controller would do: make claims from templates, and release those of pods that go.
 */
#pragma once
#include "snapshot/snapshot.h"

/* Makes the claims that the snapshot's pending pods still lack. No scheduler may have seen those pods yet. */
void snapshot_add_device_claims(struct snapshot *snapshot);
/* Makes a copy of a pod, which is not shared yet, need claims of its own from its templates. */
void pod_forget_made_claims(struct pod *pod);
void snapshot_release_claims(struct snapshot *snapshot, const struct pod *pod);
/* `uids` is a set of the hashes of their pods' uids. */
void snapshot_delete_extended_claims(struct snapshot *snapshot, const struct map *uids);

/* A status that only names the claims made from templates. `status` may be NULL. */
PodStatus *status_with_claims_only(const PodStatus *status, struct arena *arena);
