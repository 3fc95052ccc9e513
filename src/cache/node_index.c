#include "cache/node_index.h"

#include "base/atom.h"
#include "base/hash.h"

void node_index_add_label(struct node_index *index, uint32_t slot, struct label label)
{
    struct label_key *key = map_get(&index->label_keys, map_key(label.key));
    if (!key) {
        key = xmalloc(sizeof(*key));
        *key = (struct label_key){ .key = atom_ref(label.key) };
        vec_push(&key->by_id, NULL);
        map_put(&index->label_keys, map_key(label.key), key);
    }
    struct domain *domain = map_get(&key->domains, map_key(label.value));
    if (!domain) {
        if (key->free_ids.count == 0)
            vec_push(&key->by_id, NULL);
        uint32_t id = key->free_ids.count > 0 ? key->free_ids.items[--key->free_ids.count] : key->by_id.count - 1;
        domain = key->by_id.items[id] = xmalloc(sizeof(*domain));
        *domain = (struct domain){ .value = atom_ref(label.value), .id = id };
        map_put(&key->domains, map_key(label.value), domain);
    }
    slot_set_add(&key->nodes, slot);
    slot_set_add(&domain->nodes, slot);
    if (key->domain_of)
        key->domain_of[slot] = domain->id;
}

static void remove_label(struct node_index *index, uint32_t slot, struct label label)
{
    struct label_key *key = map_get(&index->label_keys, map_key(label.key));
    struct domain *domain = map_get(&key->domains, map_key(label.value));
    slot_set_remove(&key->nodes, slot);
    slot_set_remove(&domain->nodes, slot);
    if (key->domain_of)
        key->domain_of[slot] = 0;
    if (domain->nodes.count == 0) {
        vec_push(&key->free_ids, domain->id);
        map_remove(&key->domains, map_key(label.value));
        atom_unref(domain->value);
        free(domain);
    }
    if (key->nodes.count == 0) {
        map_remove(&index->label_keys, map_key(label.key));
        atom_unref(key->key);
        vec_free(&key->free_ids);
        vec_free(&key->by_id);
        free(key->domain_of);
        free(key);
    }
}

void node_index_remove_labels(struct node_index *index, uint32_t slot)
{
    for (uint32_t i = index->label_keys.count; i-- > 0;) {
        const struct label_key *key = index->label_keys.entries[i].value;
        uint32_t id = node_index_topology(index, key->key)->domain_of[slot];
        if (id)
            remove_label(index, slot, (struct label){ key->key, key->by_id.items[id]->value });
    }
}

void node_index_clear_labels(struct node_index *index)
{
    for (uint32_t slot = 0; slot < index->n_slots && index->label_keys.count > 0; slot++)
        node_index_remove_labels(index, slot);
}

static bool is_taint(const void *tainted, const void *taint)
{
    return memcmp(&((const struct tainted_nodes *)tainted)->taint, taint, sizeof(struct taint)) == 0;
}

static void index_taint(struct node_index *index, uint32_t slot, const struct taint *taint, bool present)
{
    uint64_t hash = hash_bytes(taint, sizeof(*taint));
    struct tainted_nodes *tainted = map_find(&index->taints, hash, is_taint, taint);
    if (!tainted) {
        tainted = xmalloc(sizeof(*tainted));
        *tainted = (struct tainted_nodes){ .taint = *taint }; /* Its nodes keep the atoms alive. */
        map_add(&index->taints, hash, tainted);
    }
    (present ? slot_set_add : slot_set_remove)(&tainted->nodes, slot);
    if (tainted->nodes.count == 0) {
        map_drop(&index->taints, hash, tainted);
        free(tainted);
    }
}

static void index_image(struct node_index *index, uint32_t slot, struct image image, bool present)
{
    struct image_holders *holders = map_get(&index->images, map_key(image.name));
    if (!holders) {
        holders = xmalloc(sizeof(*holders));
        *holders = (struct image_holders){ .image = image };
        map_put(&index->images, map_key(image.name), holders);
    }
    (present ? slot_set_add : slot_set_remove)(&holders->nodes, slot);
    if (holders->nodes.count == 0)
        free(map_remove(&index->images, map_key(image.name)));
}

/* Adds or removes those parts of `node` that `other`, its next or previous version, does not share. */
static void index_node(struct node_index *index, uint32_t slot, const struct node *node, const struct node *other,
                       bool present)
{
    if (!other || node->meta.labels != other->meta.labels)
        for (size_t i = 0; i < node->meta.labels->count; i++)
            (present ? node_index_add_label : remove_label)(index, slot, node->meta.labels->items[i]);
    if (!other || node->taints != other->taints)
        for (size_t i = 0; i < node->taints->count; i++)
            index_taint(index, slot, &node->taints->items[i], present);
    if (!other || node->images != other->images)
        for (size_t i = 0; i < node->images->count; i++)
            index_image(index, slot, node->images->items[i], present);
    if (node->unschedulable)
        (present ? slot_set_add : slot_set_remove)(&index->cordoned, slot);
}

void node_index_update(struct node_index *index, uint32_t slot, const struct node *before, const struct node *after)
{
    if (before)
        index_node(index, slot, before, after, false);
    if (after)
        index_node(index, slot, after, before, true);
}

void node_index_grow(struct node_index *index, uint32_t n_slots)
{
    map_for_each (struct label_key, key, &index->label_keys)
        if (key->domain_of)
            key->domain_of = xgrow(key->domain_of, index->n_slots, n_slots, sizeof(*key->domain_of));
    index->n_slots = n_slots;
}

const struct label_key *node_index_topology(struct node_index *index, const char *key)
{
    struct label_key *found = map_get(&index->label_keys, map_key(key));
    if (found && !found->domain_of) {
        cleanup_free int64_t *ids = xcalloc(index->n_slots, sizeof(*ids));
        map_for_each (const struct domain, domain, &found->domains)
            slot_set_credit(&domain->nodes, ids, domain->id);
        found->domain_of = xcalloc(index->n_slots, sizeof(*found->domain_of));
        for (uint32_t slot = 0; slot < index->n_slots; slot++)
            found->domain_of[slot] = (uint32_t)ids[slot];
    }
    return found;
}

/* The nodes that the requirement names; for the two negative operators, those that it rules out. */
static void add_named(const struct label_key *key, const struct requirement *requirement, struct bitset named)
{
    if (requirement->op == MATCH_EXISTS || requirement->op == MATCH_DOES_NOT_EXIST) {
        slot_set_add_to(&key->nodes, named);
    } else if (requirement->op == MATCH_IN || requirement->op == MATCH_NOT_IN) {
        for (size_t i = 0; i < requirement->listed.count; i++) {
            const struct domain *domain = map_get(&key->domains, map_key(requirement->listed.items[i]));
            if (domain)
                slot_set_add_to(&domain->nodes, named);
        }
    } else {
        map_for_each (const struct domain, domain, &key->domains)
            if (requirement_admits(requirement, domain->value))
                slot_set_add_to(&domain->nodes, named);
    }
}

void node_index_narrow(const struct node_index *index, const struct requirement *requirement, struct bitset nodes,
                       struct bitset spare)
{
    const struct label_key *key = map_get(&index->label_keys, map_key(requirement->key));
    bitset_clear(spare);
    if (key)
        add_named(key, requirement, spare);
    if (requirement->op == MATCH_NOT_IN || requirement->op == MATCH_DOES_NOT_EXIST)
        bitset_subtract(nodes, spare);
    else
        bitset_intersect(nodes, spare);
}

void node_index_add_untolerated(const struct node_index *index, struct tolerations tolerations, unsigned effects,
                                struct bitset nodes)
{
    map_for_each (const struct tainted_nodes, tainted, &index->taints)
        if ((tainted->taint.effect & effects) && !tolerates(tolerations, &tainted->taint))
            slot_set_add_to(&tainted->nodes, nodes);
}
