/* claim_update.h: a change to a ResourceClaim as a whole update, for when its patch is refused. No I/O.
 *
 * The API server lets no byte of a claim's opaque parameters change, yet respells them when it applies any patch. So a
 * claim that was sent with spaces or unsorted keys in them can only be updated, and only protobuf shows those bytes. */
#pragma once
#include "api/wire.h"
#include "client/bodies.h"

/* Reads the claim of an action that has a `claim_edit`. */
struct write write_for_claim_read(const struct action *action);
/* From the reply to that. False if the claim cannot be written back whole. */
bool write_for_claim_update(const struct action *action, struct span envelope, struct write *write);
