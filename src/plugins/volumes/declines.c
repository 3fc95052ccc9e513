/* The nodes that a provisioner has declined for a claim, by removing its selected node. They are remembered until the
 * claim is bound or gone. */
#include "base/atom.h"
#include "plugins/volumes/binding.h"

struct declined_claim {
    const struct volume_claim *claim; /* A reference, as it was first declined. */
    VEC(const char *) nodes;          /* Atoms, the latest last. Never empty. */
};

static uint64_t key_of(const struct volume_claim *claim)
{
    return name_key(claim->meta.ns, claim->meta.name);
}

static void free_declined(struct declined_claim *declined)
{
    vec_for_each (name, &declined->nodes)
        atom_unref(*name);
    vec_free(&declined->nodes);
    object_unref(declined->claim);
    free(declined);
}

void declines_free(struct declines *declines)
{
    map_for_each (struct declined_claim, declined, &declines->by_claim)
        free_declined(declined);
    map_free(&declines->by_claim);
    map_free(&declines->unreleased);
}

static void add_node(const struct cache *cache, struct declined_claim *declined, const char *name)
{
    uint32_t n_kept = 0;
    vec_for_each (earlier, &declined->nodes)
        if (*earlier != name && cache_find_node(cache, *earlier))
            declined->nodes.items[n_kept++] = *earlier;
        else
            atom_unref(*earlier);
    declined->nodes.count = n_kept;
    vec_push(&declined->nodes, atom_ref(name));
}

void declines_follow_claim(struct plugin_run *self, const struct volume_claim *before, const struct volume_claim *after)
{
    struct declines *declines = &((struct volumes *)self->shared)->declines;
    uint64_t key = key_of(before);
    struct declined_claim *declined = map_get(&declines->by_claim, key);
    bool is_over = !after || after->volume_name || !string_equals(before->meta.uid, after->meta.uid);
    if (is_over || after->selected_node)
        map_remove(&declines->unreleased, key);
    if (is_over && declined)
        free_declined(map_remove(&declines->by_claim, key));
    if (is_over || after->selected_node || !before->selected_node)
        return;
    if (!declined) {
        declined = xmalloc(sizeof(*declined));
        *declined = (struct declined_claim){ .claim = object_ref(after) };
        map_put(&declines->by_claim, key, declined);
    }
    add_node(self->cache, declined, before->selected_node);
    map_put(&declines->unreleased, key, declined);
    scheduler_set_timer(self, 0);
}

/* By another claim, whose volume is being made there or admits no other node. */
static bool is_tied_to(const struct cache *cache, const struct pod *pod, const struct node_info *node)
{
    cleanup_arena struct arena scratch = { 0 };
    struct bitset others = bitset_clone(&scratch, cache->nodes);
    bitset_remove(others, node->slot);
    for (size_t i = 0; i < pod_claim_count(pod); i++) {
        const struct volume_claim *claim = pod_claim(cache, pod, i);
        const struct volume *volume = claim ? claim_volume(cache, claim) : NULL;
        if (volume)
            cache_narrow_to_selector(cache, volume->affinity, others, &scratch);
        else if (claim && claim->selected_node == node->name)
            return true;
    }
    return bitset_is_empty(others);
}

static bool uses(const struct pod_info *entry, const struct object *claim)
{
    return entry->pending && entry->pod->meta.ns == claim->ns &&
           pod_volumes_use_claim(entry->pod->common->volumes, claim->name);
}

/* False while a pod is still assumed there, since the end of its binding may yet leave it a reservation. */
static bool release_node(struct plugin_run *self, const struct declined_claim *declined)
{
    const struct node_info *node = cache_find_node(self->cache, declined->nodes.items[declined->nodes.count - 1]);
    if (!node)
        return true;
    VEC(struct pod_info *) users = { 0 };
    vec_for_each (held, &node->reservations)
        if (uses((*held)->pod, &declined->claim->meta))
            vec_push(&users, (*held)->pod);
    vec_for_each (entry, &node->volume_users)
        if (uses(*entry, &declined->claim->meta))
            vec_push(&users, *entry);
    bool is_done = true;
    vec_for_each (entry, &users) {
        is_done &= !(*entry)->assumed;
        if (!(*entry)->reservation || is_tied_to(self->cache, (*entry)->pod, node))
            continue;
        if ((*entry)->assumed)
            cache_release(self->cache, *entry);
        else
            scheduler_withdraw_reservation(self->scheduler, *entry);
    }
    vec_free(&users);
    return is_done;
}

static int compare_names(const void *first, const void *second)
{
    const struct object *a = &(*(struct declined_claim *const *)first)->claim->meta,
                        *b = &(*(struct declined_claim *const *)second)->claim->meta;
    return a->ns != b->ns ? strcmp(a->ns, b->ns) : strcmp(a->name, b->name);
}

void declines_release_nodes(struct plugin_run *self)
{
    struct map *unreleased = &((struct volumes *)self->shared)->declines.unreleased;
    if (scheduler_is_standby(self->scheduler))
        return;
    cleanup_free void **all = map_values(unreleased);
    qsort(all, unreleased->count, sizeof(*all), compare_names); /* Not in the order of addresses. */
    for (void **each = all; *each; each++)
        if (release_node(self, *each))
            map_remove(unreleased, key_of(((struct declined_claim *)*each)->claim));
}

/* The latest go first, so if all have been declined, they take turns. */
void declines_narrow_choice(struct plugin_run *self, struct cycle *cycle, struct bitset nodes)
{
    const struct map *by_claim = &((struct volumes *)self->shared)->declines.by_claim;
    const struct binding_state *state = self->state;
    for (size_t i = 0; by_claim->count > 0 && i < state->n_delayed; i++) {
        const struct declined_claim *declined = map_get(by_claim, key_of(state->delayed[i].claim));
        if (!declined || state->delayed[i].selected_node)
            continue;
        cycle->cache->work += nodes.n_words / 4 + 2 * (int64_t)declined->nodes.count;
        for (uint32_t j = declined->nodes.count, n_left = bitset_count(nodes); j-- > 0 && n_left > 1;) {
            const struct node_info *node = cache_find_node(cycle->cache, declined->nodes.items[j]);
            if (node && bitset_has(nodes, node->slot)) {
                bitset_remove(nodes, node->slot);
                n_left--;
            }
        }
    }
}
