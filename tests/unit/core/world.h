/* world.h: seeded random clusters, and random changes to them, for property tests. */
#pragma once
#include "core/rig.h"

struct world {
    struct rig *rig;
    uint64_t random;
    unsigned n_node_names; /* Nodes are named n0 and up; not all of them exist at any time. */
    unsigned n_pods_made;
    bool is_plain, has_quotas; /* Of a world of gangs. Plain pods ask for nothing but resources. */
    unsigned features;         /* The same: of enum world_feature. */
};

/* One of the scoring strategies, as a profile for rig_configure(). */
const char *world_profile(uint64_t seed);
/* The rig must have been started. Two worlds with one seed stay the same for as long as their schedulers agree. */
struct world world_create(struct rig *rig, uint64_t seed, unsigned n_node_names);
uint64_t world_below(struct world *world, uint64_t bound);
bool chance(struct world *world, unsigned percent);
/* `choices` ends with NULL. */
const char *world_pick(struct world *world, const char *const *choices);
#define ONE_OF(world, ...) world_pick((world), (const char *const[]){ __VA_ARGS__, NULL })
/* Adds, changes or deletes one object. */
void world_change(struct world *world);
