#include <sys/param.h>

#include "api/priority_class.h"
#include "base/atom.h"
#include "cache/internal.h"

static uint64_t key_of(const struct pod *pod)
{
    return gang_key(pod->meta.ns, pod->constraints->membership->gang, pod->constraints->membership->kind);
}

const struct gang *cache_find_gang(const struct cache *cache, uint64_t key)
{
    return map_get(&cache->gangs, key);
}

const struct gang *cache_gang_of(const struct cache *cache, const struct pod *pod)
{
    return pod_membership(pod) ? cache_find_gang(cache, key_of(pod)) : NULL;
}

void gangs_follow_run(struct cache *cache, uint64_t key)
{
    struct gang *gang = map_get(&cache->gangs, key);
    if (!gang)
        return;
    gang->n_succeeded = cache_count_finished(cache, key, gang_minimum(gang)).succeeded;
    gang_runs_count_in_parts(cache, gang, key);
}

static struct gang_terms terms_of(const struct cache *cache, const struct object *object, const char *part)
{
    const struct gang_terms *given = gang_terms_in(object, part);
    struct gang_terms terms = given ? *given : (struct gang_terms){ 0 };
    const struct priority_class *class = terms.priority_class && !terms.has_priority
                                             ? cache_find_object(cache, KIND_PRIORITY_CLASS, NULL, terms.priority_class)
                                             : NULL;
    if (class) {
        terms.has_priority = true;
        terms.priority = class->value;
        terms.never_preempts |= class->never_preempts;
    }
    return terms;
}

struct gang_terms cache_terms_named_by(const struct cache *cache, const struct pod *member)
{
    const struct membership *membership = member->constraints->membership;
    return terms_of(cache, cache_find_object(cache, membership->kind, member->meta.ns, membership->object),
                    membership->part);
}

static struct gang_terms own_terms(const struct cache *cache, const struct gang *gang)
{
    return terms_of(cache, cache_find_object(cache, gang->kind, gang->ns, gang->object), gang->part);
}

static void settle_parts(struct gang *gang)
{
    const struct gang_terms *terms = &gang->root.terms;
    gang->has_parts = terms->roles.count + terms->subgroups.count > 0;
    gang->confines_parts = false;
    gang->uses_tiers = terms->network.mode != TIERS_UNUSED;
    for (size_t i = 0; i < terms->subgroups.count; i++) {
        gang->confines_parts |= terms->subgroups.items[i].network.mode == TIERS_HARD;
        gang->uses_tiers |= terms->subgroups.items[i].network.mode != TIERS_UNUSED;
    }
    map_for_each (struct gang_part, role, &gang->parts[PART_ROLE]) {
        role->minimum = role_minimum(terms->roles, role->name);
        role->topology = (struct topology){ 0 };
    }
    vec_for_each (child, &gang->root.children) {
        struct gang_part *role = (*child)->parts[PART_ROLE];
        struct topology asked = (*child)->source->constraints->membership->role_topology;
        if (!role || !topology_is_given(asked))
            continue;
        role->topology = topology_merge(role->topology, asked);
        gang->has_parts = true;
        gang->confines_parts |= topology_is_required(asked);
    }
}

/* Each member may know only of its own role. */
static struct role_minimums merge_roles(struct gang *gang)
{
    gang->stated_roles.count = 0;
    vec_for_each (child, &gang->root.children)
        for (size_t i = 0; i < (*child)->terms.roles.count; i++)
            vec_push(&gang->stated_roles, (*child)->terms.roles.items[i]);
    return role_minimums_in_order(gang->stated_roles.items, gang->stated_roles.count);
}

/* By the first resource in which they differ, so that the order of arrival does not decide. */
static bool asks_for_more(struct amounts a, struct amounts b)
{
    for (size_t i = 0; i < MIN(a.count, b.count); i++) {
        if (a.items[i].resource != b.items[i].resource)
            return strcmp(a.items[i].resource, b.items[i].resource) < 0;
        if (a.items[i].amount != b.items[i].amount)
            return a.items[i].amount > b.items[i].amount;
    }
    return a.count > b.count;
}

static void settle_terms(struct cache *cache, struct gang *gang)
{
    struct gang_terms terms = { 0 };
    struct topology topology = { 0 };
    vec_for_each (child, &gang->root.children) {
        terms.minimum = MAX(terms.minimum, (*child)->terms.minimum);
        topology = topology_merge(topology, gang_topology(&(*child)->terms));
        terms.size = MAX(terms.size, (*child)->terms.size);
        if (asks_for_more((*child)->terms.room, terms.room))
            terms.room = (*child)->terms.room;
        terms.never_preempts |= (*child)->terms.never_preempts;
        if ((*child)->terms.scheduler_name != gang->root.children.items[0]->terms.scheduler_name)
            terms.problem = "its members differ in spec.schedulerName";
    }
    terms.roles = merge_roles(gang);
    terms.minimum = MAX(terms.minimum, (uint32_t)MIN(role_minimums_sum(terms.roles), INT32_MAX));
    struct gang_terms own = own_terms(cache, gang);
    if (own.is_created_at_once)
        terms.minimum = MAX(terms.minimum, terms.size);
    gang->root.terms = own.minimum > 0 ? own : terms;
    gang->root.terms.problem = string_or(own.problem, terms.problem);
    gang->root.terms.never_preempts |= terms.never_preempts;
    gang->root.terms.required_topology = string_or(gang->root.terms.required_topology, topology.required);
    gang->root.terms.preferred_topology = string_or(gang->root.terms.preferred_topology, topology.preferred);
    gang->root.terms.network = own.network.mode != TIERS_UNUSED ? own.network : topology.network;
    settle_parts(gang);
    gangs_follow_run(cache, gang_key(gang->ns, gang->name, gang->kind));
}

const struct map *cache_gangs_of_object(const struct cache *cache, const struct object *object)
{
    static const struct map none;
    const struct map *gangs = map_get(&cache->gangs_by_object, gang_key(object->ns, object->name, object->kind));
    return gangs ? gangs : &none;
}

static void file_by_object(struct cache *cache, struct gang *gang)
{
    uint64_t key = gang_key(gang->ns, gang->object, gang->kind);
    struct map *gangs = map_get(&cache->gangs_by_object, key);
    if (!gangs)
        map_put(&cache->gangs_by_object, key, gangs = xcalloc(1, sizeof(*gangs)));
    map_put(gangs, map_key(gang), gang);
}

static void unfile_by_object(struct cache *cache, const struct gang *gang)
{
    uint64_t key = gang_key(gang->ns, gang->object, gang->kind);
    struct map *gangs = map_get(&cache->gangs_by_object, key);
    map_remove(gangs, map_key(gang));
    if (gangs->count == 0)
        free(map_remove(&cache->gangs_by_object, key));
}

void gangs_count_placed(struct pod_info *entry, int delta)
{
    struct gang *gang = CONTAINER_OF(entry->group->parent, struct gang, root);
    entry->group->n_placed += delta;
    gang->root.n_placed += delta;
    for (enum part_kind kind = 0; kind < PART_KINDS; kind++)
        if (entry->group->parts[kind])
            gang_part_count(gang, entry->group->parts[kind], delta, 0);
}

static bool is_leaf_for(const struct group *leaf, const struct membership *membership, struct gang_part *const *parts)
{
    const struct membership *own = leaf->source->constraints->membership;
    return memcmp(leaf->parts, parts, sizeof(leaf->parts)) == 0 &&
           (own == membership || (gang_terms_equal(&own->terms, &membership->terms) &&
                                  topology_hash(own->role_topology) == topology_hash(membership->role_topology)));
}

/* True if its leaf is new, so that the gang's terms have to be settled. */
static bool join_leaf(struct gang *gang, struct pod_info *entry)
{
    const struct membership *membership = pod_membership(entry->pod);
    struct gang_part *parts[PART_KINDS];
    gang_parts_find(gang, membership->role, entry->pod->meta.labels, parts);
    struct group *leaf = NULL;
    vec_for_each (child, &gang->root.children)
        leaf = !leaf && is_leaf_for(*child, membership, parts) ? *child : leaf;
    if (!leaf) {
        leaf = xmalloc(sizeof(*leaf));
        *leaf = (struct group){ .source = object_ref(entry->pod), .parent = &gang->root, .terms = membership->terms };
        memcpy(leaf->parts, parts, sizeof(parts));
        vec_push(&gang->root.children, leaf);
    }
    entry->group = leaf;
    for (enum part_kind kind = 0; kind < PART_KINDS; kind++)
        if (parts[kind])
            map_put(&parts[kind]->members, map_key(entry), entry);
    gang->root.n_members++;
    return leaf->n_members++ == 0;
}

/* True if its leaf has gone, with the same consequence. */
static bool leave_leaf(struct gang *gang, struct pod_info *entry)
{
    struct group *leaf = take_ptr(&entry->group);
    for (enum part_kind kind = 0; kind < PART_KINDS; kind++) {
        if (!leaf->parts[kind])
            continue;
        map_remove(&leaf->parts[kind]->members, map_key(entry));
        gang_part_drop_if_unused(gang, leaf->parts[kind]);
    }
    gang->root.n_members--;
    if (--leaf->n_members > 0)
        return false;
    vec_remove_value(&gang->root.children, leaf);
    object_unref(leaf->source);
    free(leaf);
    return true;
}

/* Sorts the members into subgroups afresh. */
static void regroup(struct cache *cache, struct gang *gang, struct subgroup_policies policies)
{
    gang_runs_forget_parts(cache, gang);
    map_for_each (struct pod_info, entry, &gang->members) {
        if (entry->node)
            gangs_count_placed(entry, -1);
        leave_leaf(gang, entry);
    }
    gang->root.terms = (struct gang_terms){ .subgroups = policies };
    map_for_each (struct pod_info, entry, &gang->members) {
        join_leaf(gang, entry);
        if (entry->node)
            gangs_count_placed(entry, +1);
    }
}

void gangs_follow_object(struct cache *cache, const struct object *object)
{
    map_for_each (struct gang, gang, cache_gangs_of_object(cache, object)) {
        struct subgroup_policies policies = own_terms(cache, gang).subgroups;
        if (subgroup_policies_hash(policies) != subgroup_policies_hash(gang->root.terms.subgroups))
            regroup(cache, gang, policies);
        settle_terms(cache, gang);
        quotas_follow_gang(cache, gang);
    }
}

void gangs_join(struct cache *cache, struct pod_info *entry)
{
    const struct membership *membership = pod_membership(entry->pod);
    if (!membership)
        return;
    struct gang *gang = map_get(&cache->gangs, key_of(entry->pod));
    if (!gang) {
        gang = xmalloc(sizeof(*gang));
        *gang = (struct gang){ .ns = atom_ref(entry->pod->meta.ns),
                               .name = atom_ref(membership->gang),
                               .kind = membership->kind,
                               .object = atom_ref(membership->object),
                               .part = atom_ref(membership->part) };
        gang->root.terms.subgroups = own_terms(cache, gang).subgroups;
        file_by_object(cache, gang);
        map_put(&cache->gangs, key_of(entry->pod), gang);
    }
    map_put(&gang->members, map_key(entry), entry);
    if (join_leaf(gang, entry))
        settle_terms(cache, gang);
}

void gangs_leave(struct cache *cache, struct pod_info *entry)
{
    struct gang *gang = (struct gang *)gang_of(entry);
    if (!gang)
        return;
    map_remove(&gang->members, map_key(entry));
    if (leave_leaf(gang, entry))
        settle_terms(cache, gang);
    if (gang->members.count > 0)
        return;
    gang_runs_forget_parts(cache, gang);
    map_remove(&cache->gangs, key_of(entry->pod));
    vec_free(&gang->root.children);
    vec_free(&gang->stated_roles);
    unfile_by_object(cache, gang);
    atom_unref(gang->object);
    atom_unref(gang->part);
    atom_unref(gang->ns);
    atom_unref(gang->name);
    free(gang);
}
