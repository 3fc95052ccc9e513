/* gang_world.h: small seeded clusters of gangs and quotas, crowded enough that they get in each other's way. */
#pragma once
#include "core/world.h"

/* The seed also decides the world's size, whether it is plain and whether it has quotas. */
struct world gang_world_create(struct rig *rig, uint64_t seed);
void gang_world_change(struct world *world);
/* Terminating pods go, and their controllers replace those that were evicted. Returns how many those were. */
unsigned gang_world_reap(struct world *world);
