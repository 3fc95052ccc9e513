/* gang_rest.h: leaving an audited world of gangs alone until nothing more happens in it. */
#pragma once
#include "core/world.h"

/* Past every back-off, a lost member's wait and a gang's rest. */
#define CALM (25 * SECOND)

/* Evicted pods are replaced, so this fails if pods evict each other in turn. */
void come_to_rest(struct world *world);
/* Of the pods that are terminating, and always will be. */
unsigned count_stuck(const struct rig *rig);

void check_at_rest(struct world *world);
void assert_another_try_places_nothing(struct rig *rig);
/* Comes to rest for longer than holdAfter, and then the attempts must die down. */
void assert_stays_quiet(struct world *world);
