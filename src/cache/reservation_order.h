/* reservation_order.h: who chooses first among volumes and devices. A reservation names none, so a plugin works out
 * what each reserved pod would take, in this order, and keeps that from the claimant. */
#pragma once
#include "cache/cache.h"

typedef VEC(const struct reservation *) reservation_list;

/* The reservations on nodes that block the claimant, of the pods that `is_relevant` accepts, oldest first. If its own
 * reservation blocks some later ones in turn, then it comes next, and they come last: otherwise two equals would each
 * leave the same thing to the other. The caller frees the list. */
reservation_list cache_order_reservations(struct cache *cache, struct claimant claimant,
                                          bool (*is_relevant)(const struct pod *pod));
