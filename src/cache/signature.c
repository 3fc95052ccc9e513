#include "cache/signature.h"

#include "api/signature.h"
#include "api/storage.h"
#include "base/atom.h"
#include "base/pool.h"
#include "base/text.h"

struct filed_selector {
    const struct selector *selector;
    struct filing filing;
};

/* A sum of hashes, so that the order of the matches does not matter. */
struct matches {
    struct cache *cache;
    const struct pod *pod;
    uint64_t sum;
};

static void add_selector(struct selectors_in_use *selectors, const struct selector *selector)
{
    if (!selector || map_get(&selectors->filings, map_key(selector)))
        return;
    struct filed_selector *filed = arena_new(&selectors->arena, struct filed_selector);
    arena_defer(&selectors->arena, pool_unref, filed->selector = pool_ref(selector));
    filed->filing = selector_index_add(&selectors->index, NULL, selector, filed);
    map_put(&selectors->filings, map_key(selector), filed);
}

void selectors_in_use_add(struct selectors_in_use *selectors, const struct pod *pod)
{
    const struct constraints *constraints = pod->constraints;
    for (enum term_role role = TERM_ATTRACTS; role <= TERM_REPELS; role++)
        for (size_t i = 0; i < constraints->terms[role].count; i++)
            add_selector(selectors, constraints->terms[role].items[i].matcher->selector);
    for (size_t i = 0; i < constraints->spread.count; i++)
        add_selector(selectors, constraints->spread.items[i].selector);
    for (size_t i = 0; pod->common->volumes && i < pod->common->volumes->n_claims; i++)
        map_count(&selectors->claim_users, name_key(pod->meta.ns, pod->common->volumes->claims[i].name), +1);
}

void selectors_in_use_free(struct selectors_in_use *selectors)
{
    map_for_each (struct filed_selector, filed, &selectors->filings)
        selector_index_remove(&selectors->index, filed->filing, filed);
    map_free(&selectors->filings);
    map_free(&selectors->claim_users);
    arena_free(&selectors->arena);
}

static void add_if_matched(struct matches *matches, const struct selector *selector)
{
    matches->cache->work += 2;
    if (selector_matches(selector, matches->pod->meta.labels))
        matches->sum += hash_mix(map_key(selector));
}

static void visit_selector(void *context, void *item)
{
    add_if_matched(context, ((const struct filed_selector *)item)->selector);
}

static void visit_term(void *context, const struct term_holders *holders)
{
    ((struct matches *)context)->sum += hash_mix(map_key(holders->matcher));
}

static void add_reserved_pods(struct matches *matches)
{
    const struct constraints *last = NULL;
    matches->cache->work += (int64_t)matches->cache->reservations.count;
    list_for_each (struct reservation, held, &matches->cache->reservations, link) {
        const struct constraints *constraints = held->pod->pod->constraints;
        for (size_t i = 0; constraints != last && i < constraints->terms[TERM_REPELS].count; i++)
            add_if_matched(matches, constraints->terms[TERM_REPELS].items[i].matcher->selector);
        for (size_t i = 0; constraints != last && i < constraints->spread.count; i++)
            add_if_matched(matches, constraints->spread.items[i].selector);
        last = constraints;
    }
}

static uint64_t hash_labels(struct cache *cache, const struct pod *pod, const struct selectors_in_use *selectors)
{
    struct matches matches = { cache, pod, 0 };
    selector_index_visit(&selectors->index, pod->meta.ns, pod->meta.labels, visit_selector, &matches);
    cache_visit_terms(cache, TERM_REPELS, pod, visit_term, &matches);
    add_reserved_pods(&matches);
    selecting_list services = cache_find_selecting(cache, KIND_SERVICE, pod); /* Default spread selects by them. */
    vec_for_each (service, &services)
        matches.sum += hash_mix(map_key((*service)->selector));
    vec_free(&services);

    uint64_t hash = matches.sum + !string_is_empty(labels_get(pod->meta.labels, atom_find(LABEL_APP_GROUP)));
    struct spread_constraints spread = pod->constraints->spread;
    for (const struct spread_constraint *each = spread.items; each < spread.items + spread.count; each++)
        for (size_t i = 0; i < each->n_match_label_keys; i++)
            hash = hash_combine(hash, map_key(labels_get(pod->meta.labels, each->match_label_keys[i])));
    return hash;
}

/* A claim that is tied to nothing and nobody is as good as any other with its terms. */
static uint64_t hash_claim(const struct cache *cache, const struct pod *pod, const struct claim_use *use,
                           const struct selectors_in_use *selectors)
{
    uint64_t key = name_key(pod->meta.ns, use->name);
    const struct volume_claim *claim = cache_find_object(cache, KIND_VOLUME_CLAIM, pod->meta.ns, use->name);
    if (!claim || claim->meta.deleting || claim->is_lost || claim->volume_name || claim->selected_node ||
        (use->is_ephemeral && !string_equals(claim->controller_uid, pod->meta.uid)) ||
        (uintptr_t)map_get(&selectors->claim_users, key) > 1 || cache_claim_is_used(cache, pod->meta.ns, use->name) ||
        cache_find_group(cache, KIND_VOLUME, key)->count > 0)
        return key;
    const struct storage_terms *terms = &claim->terms;
    const uint64_t parts[] = { map_key(terms->class_name),
                               map_key(terms->attributes_class),
                               (uint64_t)terms->bytes,
                               terms->access_modes,
                               terms->is_block,
                               map_key(claim->selector) };
    return hash_bytes(parts, sizeof(parts));
}

uint64_t cache_pod_signature(struct cache *cache, const struct pod *pod, const struct selectors_in_use *selectors)
{
    bool has_only_claims = pod->common->volumes && pod->common->volumes->n_disks == 0;
    uint64_t hash = pod_signature(pod, SIGNATURE_ALL & ~SIGNATURE_LABELS & ~(has_only_claims ? SIGNATURE_VOLUMES : 0));
    for (size_t i = 0; has_only_claims && i < pod->common->volumes->n_claims; i++)
        hash = hash_combine(hash, hash_claim(cache, pod, &pod->common->volumes->claims[i], selectors));
    cache->work += WORK_MICROSECOND / 2;
    return hash_combine(hash, hash_labels(cache, pod, selectors));
}
