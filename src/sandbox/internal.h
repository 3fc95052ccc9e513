/* internal.h: what the sandbox's files share. */
#pragma once
#include "sandbox/sandbox.h"

enum {
    REPLY_OK = 200,
    REPLY_BAD_REQUEST = 400
};

/* Takes over an object other than a pod, gives it a new version, and shows it to the scheduler. */
void sandbox_store(struct sandbox *sandbox, struct object *object);
void sandbox_remove(struct sandbox *sandbox, const struct object *object);

/* Each understands the patches that the scheduler makes of its kind, and returns the HTTP status. */
int patch_resource_claim(struct sandbox *sandbox, const struct resource_claim *claim, const struct value *patch,
                         struct arena *scratch);
int patch_volume_claim(struct sandbox *sandbox, const struct volume_claim *claim, const struct value *patch);
int patch_volume(struct sandbox *sandbox, const struct volume *volume, const struct value *patch);

void bind_due_claims(struct sandbox *sandbox);
/* For claims whose node or volume was chosen before the copy was made, so that no write sets the provisioner off.
 * False if no placed pod waits for one. */
bool bind_awaited_claims(struct sandbox *sandbox);

static inline const char *member_text(const struct value *map, const char *key)
{
    const struct value *member = value_get(map, key);
    return member ? member->text : NULL;
}
