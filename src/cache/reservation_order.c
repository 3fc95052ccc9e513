#include "cache/reservation_order.h"

reservation_list cache_order_reservations(struct cache *cache, struct claimant claimant,
                                          bool (*is_relevant)(const struct pod *pod))
{
    reservation_list ordered = { 0 }, later = { 0 };
    const struct reservation *own = NULL;
    cache->work += (int64_t)cache->reservations.count;
    list_for_each (struct reservation, held, &cache->reservations, link) {
        if (!held->node || !held->node->object || !is_relevant(held->pod->pod))
            continue;
        if (held->pod == claimant.pod)
            own = held;
        else if (!reservation_blocks(cache, held, claimant, CONTESTED_ROOM))
            continue;
        else if (own && reservation_blocks(cache, own, claimant_of_parked(held->pod), CONTESTED_ROOM))
            vec_push(&later, held);
        else
            vec_push(&ordered, held);
    }
    if (later.count > 0)
        vec_push(&ordered, own);
    vec_for_each (held, &later)
        vec_push(&ordered, *held);
    vec_free(&later);
    return ordered;
}
