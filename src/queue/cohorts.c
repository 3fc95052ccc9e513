#include "queue/cohorts.h"

#include "base/bitset.h"

static uint64_t key_of(const struct queued_pod *item)
{
    const struct pod *pod = item->pod;
    const uint64_t parts[] = { item->blocked_by,
                               item->place,
                               map_key(pod->requests),
                               map_key(pod->constraints),
                               map_key(pod->node_rules),
                               map_key(pod->volumes),
                               pod_claims_likeness(pod->claims),
                               map_key(pod->meta.labels),
                               map_key(pod->meta.ns),
                               map_key(pod->scheduler_name),
                               map_key(pod->owner_name),
                               (uint64_t)pod->priority,
                               pod->never_preempts,
                               item->distinction };
    return hash_bytes(parts, sizeof(parts));
}

static void count_blockers(struct cohorts *cohorts, uint64_t plugins, int delta)
{
    struct bitset bits = { &plugins, 1 }, blocking = { &cohorts->blocking_plugins, 1 };
    bitset_for_each (bit, bits) {
        cohorts->n_blocked_by[bit] += delta;
        (cohorts->n_blocked_by[bit] > 0 ? bitset_add : bitset_remove)(blocking, bit);
    }
}

void cohorts_add(struct cohorts *cohorts, struct queued_pod *item)
{
    uint64_t key = key_of(item);
    struct cohort *cohort = map_get(&cohorts->by_key, key);
    if (!cohort) {
        cohort = xmalloc(sizeof(*cohort));
        *cohort = (struct cohort){ .key = key, .index = cohorts->all.count };
        map_put(&cohorts->by_key, key, cohort);
        vec_push(&cohorts->all, (struct cohort_entry){ item->blocked_by, cohort });
        count_blockers(cohorts, item->blocked_by, +1);
    }
    item->cohort = cohort;
    list_append(&cohort->members, &item->cohort_link);
}

void cohorts_remove(struct cohorts *cohorts, struct queued_pod *item)
{
    struct cohort *cohort = take_ptr(&item->cohort);
    list_remove(&cohort->members, &item->cohort_link);
    if (cohort->members.count > 0)
        return;
    count_blockers(cohorts, cohorts->all.items[cohort->index].blocked_by, -1);
    vec_swap_remove(&cohorts->all, cohort->index);
    cohorts->all.items[cohort->index].cohort->index = cohort->index;
    free(map_remove(&cohorts->by_key, cohort->key));
}

void cohorts_free(struct cohorts *cohorts)
{
    vec_for_each (entry, &cohorts->all)
        free(entry->cohort);
    vec_free(&cohorts->all);
    map_free(&cohorts->by_key);
}
