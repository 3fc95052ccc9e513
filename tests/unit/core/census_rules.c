/* Where the pods of a census may be, by the few rules that worlds of gangs use. */
#include <sys/param.h>

#include "base/atom.h"
#include "core/census.h"

static bool was_placed(const struct census *census, const struct census *before, const struct head *head)
{
    return before->heads.items[head - census->heads.items].node != NULL;
}

/* Every term in these worlds selects app=a in its own namespace. */
static bool selects(const struct head *head, const struct head *other)
{
    return head->pod->meta.ns == other->pod->meta.ns &&
           string_equals(labels_get(other->pod->meta.labels, atom_find("app")), "a");
}

bool census_keeps_rules(const struct census *census, const struct census *before, const struct head *head)
{
    const char *key = atom_find("zone"), *zone = census_domain(census, head->node, key);
    bool has_matching_pods = false, is_first = selects(head, head);
    vec_for_each (other, &census->heads) {
        const char *its = other != head && other->node ? census_domain(census, other->node, key) : NULL;
        if (its && other->node == head->node &&
            ((head_has_rule(head, "podAntiAffinity") && selects(head, other)) ||
             (head_has_rule(other, "podAntiAffinity") && selects(other, head))))
            return false;
        has_matching_pods |= its == zone && selects(head, other);
        is_first &= !(its && was_placed(census, before, other) && selects(head, other));
    }
    return (!head_has_rule(head, "podAffinity") || has_matching_pods || is_first) &&
           (!head_has_rule(head, "nodeSelector") || string_equals(zone, "x"));
}

/* Members that were there before may have been scattered by a change of labels; then any of their domains will do. */
bool census_keeps_domain(const struct census *census, const struct census *before, const struct head *head)
{
    const char *key = census_gang(census, head).terms.required_topology;
    if (!key)
        return true;
    const char *domain = census_domain(census, head->node, key);
    bool is_apart = !domain, has_matching_pods = false, could_have = false;
    vec_for_each (other, &census->heads) {
        const char *its = are_siblings(head, other) && other->node ? census_domain(census, other->node, key) : NULL;
        if (its && !was_placed(census, before, other)) {
            is_apart |= its != domain;
        } else if (its) {
            could_have = true;
            has_matching_pods |= its == domain;
        }
    }
    return !is_apart && has_matching_pods == could_have;
}

struct packing {
    struct census *census;
    const struct head *member;
    const char *key;
    bool goes_by_priority;
};

static bool is_candidate(const struct packing *packing, const struct head *head)
{
    return head_is_waiting(head) && !head->is_set_aside &&
           (head->pod == packing->member->pod || are_siblings(head, packing->member));
}

static bool passes_over_a_better_member(const struct packing *packing)
{
    int32_t lowest_placed = INT32_MAX, highest_left = INT32_MIN;
    vec_for_each (head, &packing->census->heads) {
        if (is_candidate(packing, head))
            highest_left = MAX(highest_left, head->pod->priority);
        else if (head->node && !head->entry->node && are_siblings(head, packing->member))
            lowest_placed = MIN(lowest_placed, head->pod->priority);
    }
    return packing->goes_by_priority && highest_left > lowest_placed;
}

static bool keeps_to_domain(const struct packing *packing, const struct head *head)
{
    const char *domain = census_domain(packing->census, head->node, packing->key);
    vec_for_each (other, &packing->census->heads)
        if (other->node && are_siblings(head, other) &&
            census_domain(packing->census, other->node, packing->key) != domain)
            return false;
    return domain != NULL;
}

static bool can_pack(const struct packing *packing, struct head *head, unsigned need)
{
    struct census *census = packing->census;
    if (need == 0 || head == census->heads.items + census->heads.count)
        return need == 0 && !passes_over_a_better_member(packing);
    if (is_candidate(packing, head)) {
        bitset_for_each (slot, census->rig->cache->nodes) {
            head->node = census->rig->cache->by_slot[slot]->name;
            if (census_fits_node(census, head) && census_fits_quota(census, head) &&
                (!packing->key || keeps_to_domain(packing, head)) && can_pack(packing, head + 1, need - 1))
                return true;
        }
        head->node = NULL;
    }
    return can_pack(packing, head + 1, need);
}

bool census_can_pack(struct census *census, const struct head *member, unsigned need)
{
    struct roster gang = census_gang(census, member);
    struct packing packing = { census, member, gang.terms.required_topology,
                               roster_shortfall(gang) > 0 && !roster_is_ordinary(gang) };
    return can_pack(&packing, census->heads.items, need);
}

bool census_depends_on_company(const struct census *census, const struct head *member)
{
    vec_for_each (head, &census->heads)
        if ((head == member || are_siblings(head, member)) &&
            (head_has_rule(head, "podAffinity") || head_has_rule(head, "topologySpread")))
            return true;
    return false;
}
