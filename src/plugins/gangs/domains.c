/* Keeping a gang within one rack, zone or other domain. An estimate from the nodes' free room orders the domains, and
 * only a plan decides. */
#include <math.h>
#include <sys/param.h>

#include "plugins/gangs/gangs.h"

enum {
    LONG_SHOTS = 3 /* Domains that are tried although they seem too small. */
};

const struct domain *gang_domain(struct cache *cache, const struct gang *gang, const char *key)
{
    const struct label_key *topology = key && gang->n_placed > 0 ? node_index_topology(&cache->index, key) : NULL;
    const struct pod_info *first = NULL;
    if (topology)
        map_for_each (const struct pod_info, entry, &gang->members)
            if (entry->node && entry->node->object && topology->domain_of[entry->node->slot] &&
                (!first || strcmp(entry->pod->meta.name, first->pod->meta.name) < 0))
                first = entry;
    return first ? topology->by_id.items[topology->domain_of[first->node->slot]] : NULL;
}

static bool is_alone_on_its_node(const struct pod *pod)
{
    struct pod_terms repels = pod->constraints->terms[TERM_REPELS];
    for (size_t i = 0; i < repels.count; i++)
        if (string_equals(repels.items[i].topology_key, LABEL_HOSTNAME) &&
            selector_matches(repels.items[i].matcher->selector, pod->meta.labels))
            return true;
    return pod->constraints->n_ports > 0;
}

static double copies_on(const struct cache *cache, const struct pod *pod, uint32_t slot, bool if_empty)
{
    const struct column *pods = cache->columns.pods;
    int64_t copies = if_empty ? pods->allocatable[slot] : column_free(pods, slot);
    for (const struct request *each = pod->requests->items; each < pod->requests->items + pod->requests->count;
         each++) {
        const struct column *column = each->amount > 0 ? columns_find(&cache->columns, each->resource) : NULL;
        if (column)
            copies = MIN(copies, (if_empty ? column->allocatable[slot] : column_free(column, slot)) / each->amount);
    }
    return (double)MAX(is_alone_on_its_node(pod) ? MIN(copies, 1) : copies, 0);
}

/* Those that hold the gang, tightest first; then the others, largest first. */
static int compare_sites(const void *first, const void *second)
{
    const struct site *a = first, *b = second;
    if ((a->room >= 1) != (b->room >= 1))
        return a->room >= 1 ? -1 : 1;
    if (a->room != b->room)
        return (a->room < b->room) == (a->room >= 1) ? -1 : 1;
    return strcmp(a->domain->value, b->domain->value);
}

/* By domain: the smallest share of any shape that there is room for; or, if not every member is needed, the share of
 * those that are. */
static double *estimate(struct lineup *lineup, const struct label_key *topology, size_t need, bool if_empty)
{
    const struct cache *cache = lineup->first_pod->cache;
    uint32_t n_ids = topology->by_id.count;
    bool needs_all = need == lineup->group_cycle->members.count;
    double *rooms = arena_array(lineup->first_pod->scratch, double, n_ids),
           *copies = arena_array(lineup->first_pod->scratch, double, n_ids);
    for (const struct shape *shape = lineup->shapes; shape < lineup->shapes + lineup->n_shapes; shape++) {
        const struct pod *pod = lineup->group_cycle->members.items[shape->first]->entry->pod;
        memset(copies, 0, n_ids * sizeof(*copies));
        bool is_surveyed = !if_empty && !bitset_is_empty(shape->options);
        bitset_for_each (slot, is_surveyed ? shape->options : cache->nodes)
            copies[topology->domain_of[slot]] +=
                fmin(copies_on(cache, pod, slot, if_empty),
                     is_surveyed && shape->device_copies ? (double)shape->device_copies[slot] : INFINITY);
        for (uint32_t id = 1; id < n_ids; id++)
            rooms[id] = !needs_all                ? rooms[id] + copies[id] / (double)need
                        : shape == lineup->shapes ? copies[id] / shape->count
                                                  : fmin(rooms[id], copies[id] / shape->count);
    }
    return rooms;
}

struct site *find_sites(struct lineup *lineup, const char *key, size_t need, bool if_empty)
{
    struct cycle *first_pod = lineup->first_pod;
    const struct label_key *topology = node_index_topology(&first_pod->cache->index, key);
    const struct domain *settled = gang_domain(first_pod->cache, lineup->gang, key);
    struct site *sites = arena_array(first_pod->scratch, struct site, (topology ? topology->domains.count : 0) + 1);
    if (!topology)
        return sites;
    const double *rooms = estimate(lineup, topology, need, if_empty);
    size_t count = 0;
    map_for_each (const struct domain, domain, &topology->domains)
        if (!settled || domain == settled)
            sites[count++] = (struct site){ domain, rooms[domain->id] };
    qsort(sites, count, sizeof(*sites), compare_sites);
    return sites;
}

struct area site_area(struct lineup *lineup, const char *key, const struct domain *domain)
{
    struct area area = { cycle_node_set(lineup->first_pod),
                         arena_printf(lineup->first_pod->scratch, "node(s) were outside %s=%s", key, domain->value) };
    slot_set_add_to(&domain->nodes, area.nodes);
    return area;
}

/* Narrows a preferred area to one required domain. False if it has no node in any that the gang may use. */
static bool confine(struct lineup *lineup, struct area *area)
{
    struct cache *cache = lineup->first_pod->cache;
    const char *key = lineup->terms.required_topology;
    const struct label_key *topology = key ? node_index_topology(&cache->index, key) : NULL;
    const struct domain *domain = gang_domain(cache, lineup->gang, key);
    if (topology && !domain)
        bitset_for_each (slot, area->nodes)
            if (topology->domain_of[slot] &&
                (!domain || strcmp(topology->by_id.items[topology->domain_of[slot]]->value, domain->value) < 0))
                domain = topology->by_id.items[topology->domain_of[slot]];
    if (domain)
        bitset_intersect(area->nodes, site_area(lineup, key, domain).nodes);
    return !key || domain;
}

/* Members past the minimum can only follow into a domain that has room for them, so such a one is looked for first. */
static struct verdict pack_in_one(struct lineup *lineup, const char *key, size_t n_long_shots)
{
    struct group_cycle *group_cycle = lineup->group_cycle;
    for (size_t need = group_cycle->members.count;; need = lineup->need) {
        size_t long_shots = need == lineup->need ? n_long_shots : 0;
        for (const struct site *site = find_sites(lineup, key, need, false); site->domain; site++) {
            if (site->room < 1 && long_shots-- == 0)
                break;
            struct area area = site_area(lineup, key, site->domain);
            struct verdict verdict = key == lineup->terms.required_topology || confine(lineup, &area)
                                         ? pack(lineup, area, need)
                                         : UNSCHEDULABLE(NULL);
            if (!verdict_rejects(verdict))
                return verdict;
        }
        if (need == lineup->need)
            return UNSCHEDULABLE(NULL);
    }
}

/* No one domain holds it, so it takes as few as seem to. */
static struct verdict pack_in_few(struct lineup *lineup, const char *key)
{
    struct area area = { cycle_node_set(lineup->first_pod), "node(s) were outside the preferred domains" };
    double room = 0;
    for (const struct site *site = find_sites(lineup, key, lineup->need, false); site->domain && room < 1; site++) {
        slot_set_add_to(&site->domain->nodes, area.nodes);
        room += site->room;
    }
    return room >= 1 ? pack(lineup, area, lineup->need) : UNSCHEDULABLE(NULL);
}

struct verdict pack_by_topology(struct lineup *lineup)
{
    const char *required = lineup->terms.required_topology, *preferred = lineup->terms.preferred_topology;
    struct verdict verdict = preferred ? pack_in_one(lineup, preferred, 0) : UNSCHEDULABLE(NULL);
    if (verdict_rejects(verdict) && preferred && !required)
        verdict = pack_in_few(lineup, preferred);
    if (!verdict_rejects(verdict))
        return verdict;
    lineup->miss = NULL; /* A preference is never why it does not fit. */
    lineup->most_placed = 0;
    if (!required)
        return pack(lineup, (struct area){ 0 }, lineup->need);
    verdict = pack_in_one(lineup, required, LONG_SHOTS);
    if (verdict_rejects(verdict) && !lineup->miss)
        lineup->miss = arena_printf(lineup->first_pod->scratch, "No node has the label %s.", required);
    return verdict;
}
