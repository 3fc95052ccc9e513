/* Upper bounds on how many members each domain could hold. They order the domains, and tell a gang that cannot fit from
 * one for which the search merely found no way. Only a placement shows that it does fit. */
#include <math.h>
#include <sys/param.h>

#include "planner/internal.h"

enum {
    NODES_PER_STEP = 64
};

void room_requests(const struct room *room, const struct pod *pod, int64_t requests[MOST_MEASURED])
{
    for (size_t i = 0; i < room->n_resources; i++)
        requests[i] = i == 0 ? 1 : requests_amount(pod->requests, room->resources[i]);
}

/* Adds (+1) or takes (-1) the pod's requests. */
static void room_add(struct room *room, const struct pod *pod, uint32_t slot, int sign)
{
    int64_t requests[MOST_MEASURED];
    room_requests(room, pod, requests);
    for (size_t i = 0; slot < room->n_slots && i < room->n_resources; i++) {
        __int128 sum = room->amounts[i][slot] + (__int128)sign * requests[i];
        if (room->amounts[i][slot] != INT64_MAX)
            room->amounts[i][slot] = (int64_t)MAX(MIN(sum, INT64_MAX), -INT64_MAX);
    }
}

void room_charge_steps(struct plan *plan, int sign)
{
    vec_for_each (step, &plan->steps)
        if (!step->victim)
            room_add(&plan->room, step->member->member->entry->pod, step->node->slot, sign);
    plan->cache->work += 2 * (int64_t)plan->group->n_placed;
}

static void add_resource(struct plan *plan, const char *resource)
{
    struct room *room = &plan->room;
    for (size_t i = 0; i < room->n_resources; i++)
        if (room->resources[i] == resource)
            return;
    room->resources[room->n_resources] = arena_atom(&plan->arena, resource);
    room->amounts[room->n_resources++] = arena_array(&plan->arena, int64_t, room->n_slots);
}

static void choose_resources(struct plan *plan)
{
    plan->room.n_slots = plan->cache->n_slots;
    add_resource(plan, plan->cache->columns.pods->resource);
    vec_for_each (class, &plan->classes) {
        const struct requests *requests = (*class)->sample->entry->pod->requests;
        for (size_t i = 0; i < requests->count && plan->room.n_resources < MOST_MEASURED; i++)
            if (requests->items[i].amount > 0)
                add_resource(plan, requests->items[i].resource);
    }
}

/* A node that lacks a resource altogether is left to the filters, which may ignore it or find devices. */
static void measure_node(struct plan *plan, const struct node_info *node)
{
    struct room *room = &plan->room;
    for (size_t i = 0; i < room->n_resources; i++) {
        const struct column *column = columns_find(&plan->cache->columns, room->resources[i]);
        room->amounts[i][node->slot] =
            column_is_offered(column, node->slot) ? column_free(column, node->slot) : INT64_MAX;
    }
    plan->cache->work += (int64_t)room->n_resources;
    if (plan->request->means != USE_FREE_ROOM && bitset_has(plan->with_victims, node->slot))
        vec_for_each (entry, &node->pods)
            if (victim_policy_allows(&plan->policy, *entry)) {
                room_add(room, (*entry)->pod, node->slot, +1);
                plan->saw_victims = true;
                plan->cache->work += (int64_t)room->n_resources;
            }
}

/* What is reserved against the member with the most rights is out of every member's reach. */
static void subtract_reserved(struct plan *plan)
{
    const struct pod_info *strongest = plan->members[0].member->entry;
    for (const struct planned_member *each = plan->members; each < plan->members + plan->n_members; each++) {
        if (nominated_node_name(each->member->entry))
            return;
        strongest = each->member->entry->pod->priority > strongest->pod->priority ? each->member->entry : strongest;
    }
    vec_for_each (held, &cache_find_blocking(plan->cache, group_cycle_claimant(plan->group, strongest))->all)
        room_add(&plan->room, (*held)->pod->pod, (*held)->node->slot, -1);
}

static struct domain_fits list_domains(struct plan *plan, const char *key)
{
    const struct label_key *topology = cache_topology(plan->cache, key);
    const struct domain *settled = topology ? gang_domain(plan->cache, plan->request->gang, key) : NULL;
    struct domain_fits fits = { .key = arena_atom(&plan->arena, key) };
    fits.items = arena_array(&plan->arena, struct domain_fit, topology ? topology->domains.count : 0);
    if (topology)
        map_for_each (const struct domain, domain, &topology->domains)
            if (!settled || domain == settled)
                fits.items[fits.count++] =
                    (struct domain_fit){ arena_atom(&plan->arena, domain->value), .least_share = INFINITY };
    return fits;
}

struct verdict estimate_measure(struct plan *plan)
{
    if (plan->cursor == 0)
        choose_resources(plan);
    for (size_t end = plan->cursor + NODES_PER_STEP; plan->cursor < end; plan->cursor++)
        if (plan->cache->by_slot[plan->cursor])
            measure_node(plan, plan->cache->by_slot[plan->cursor]);
    if (plan->cursor < plan->room.n_slots)
        return OK;
    subtract_reserved(plan);
    const struct gang *gang = plan->request->gang;
    struct domain_fit *cluster =
        arena_copy(&plan->arena, &(struct domain_fit){ .least_share = INFINITY }, sizeof(*cluster));
    plan->fits[FITS_IN_CLUSTER] = (struct domain_fits){ NULL, cluster, 1 };
    struct levels levels =
        gang ? cache_levels(plan->cache, gang_topology(&gang->root.terms), &plan->arena) : (struct levels){ 0 };
    plan->fits[FITS_IN_REQUIRED] = list_domains(plan, levels.required);
    for (size_t i = 0; i < levels.n_preferred; i++)
        plan->fits[FITS_IN_PREFERRED + i] = list_domains(plan, levels.preferred[i]);
    plan_enter(plan, PLAN_ESTIMATE);
    return OK;
}

/* Sums `by_slot` over each of the domains. The result is in `arena`. */
static double *sum_by_domain(struct plan *plan, const struct domain_fits *fits, const double *by_slot,
                             struct arena *arena)
{
    if (fits->count == 0)
        return NULL;
    double *sums = arena_array(arena, double, fits->count);
    const struct label_key *topology = cache_topology(plan->cache, fits->key);
    if (fits->key && !topology)
        return sums;
    double *by_id = arena_array(arena, double, topology ? topology->by_id.count : 1);
    for (uint32_t slot = 0; slot < plan->room.n_slots; slot++)
        by_id[topology ? topology->domain_of[slot] : 0] += by_slot[slot];
    for (size_t i = 0; i < fits->count; i++) {
        const struct domain *domain = topology ? map_get(&topology->domains, map_key(fits->items[i].value)) : NULL;
        sums[i] = !topology ? by_id[0] : domain ? by_id[domain->id] : 0;
    }
    plan->cache->work += (int64_t)(plan->room.n_slots / 4 + 2 * fits->count);
    return sums;
}

/* How many pods with those requests each of the nodes could hold. The result is in `arena`. */
static double *count_copies(struct plan *plan, const int64_t *requests, struct bitset nodes, struct arena *arena)
{
    const struct room *room = &plan->room;
    double *copies = arena_array(arena, double, room->n_slots);
    bitset_for_each (slot, nodes) {
        int64_t most = (int64_t)INT32_MAX;
        for (size_t i = 0; i < room->n_resources; i++)
            if (requests[i] > 0 && room->amounts[i][slot] != INT64_MAX)
                most = MIN(most, room->amounts[i][slot] / requests[i]);
        copies[slot] = (double)MAX(most, 0);
        plan->cache->work += (int64_t)room->n_resources;
    }
    return copies;
}

/* How many domains there are for pods that avoid each other; INFINITY if they do not. */
static double count_exclusive_domains(struct plan *plan, const struct pod *pod)
{
    double fewest = INFINITY;
    struct pod_terms repels = pod->constraints->terms[TERM_REPELS];
    for (const struct pod_term *term = repels.items; term < repels.items + repels.count; term++) {
        const struct label_key *key = map_get(&plan->cache->index.label_keys, map_key(term->topology_key));
        if (key && key->nodes.count == plan->cache->n_nodes && cache_pod_matches(plan->cache, term->matcher, pod))
            fewest = fmin(fewest, key->domains.count);
    }
    return fewest;
}

static void add_class(struct plan *plan, const struct member_class *class, struct arena *arena)
{
    const struct pod *pod = class->sample->entry->pod;
    int64_t requests[MOST_MEASURED];
    room_requests(&plan->room, pod, requests);
    double *copies = count_copies(plan, requests, class->nodes, arena), in_all = count_exclusive_domains(plan, pod);
    double on_a_node = pod->constraints->n_ports > 0 || isfinite(in_all) ? 1 : INFINITY;
    bitset_for_each (slot, class->nodes)
        copies[slot] = fmin(copies[slot], class->most_copies ? fmin(class->most_copies[slot], on_a_node) : on_a_node);
    for (struct domain_fits *fits = plan->fits; fits < plan->fits + FITS_COUNT; fits++) {
        const double *sums = sum_by_domain(plan, fits, copies, arena);
        for (size_t i = 0; i < fits->count; i++) {
            double count = fmin(sums[i], in_all);
            fits->items[i].least_share = fmin(fits->items[i].least_share, count / class->count);
            fits->items[i].n_copies += count;
            fits->items[i].n_placeable +=
                count < class->count && plan_requires(plan, class) ? -INFINITY : fmin(count, class->count);
        }
    }
}

static void add_avoided(struct plan *plan, struct bitset nodes, struct arena *arena)
{
    double *ones = arena_array(arena, double, plan->room.n_slots);
    bitset_for_each (slot, nodes)
        ones[slot] = 1;
    for (struct domain_fits *fits = plan->fits; fits < plan->fits + FITS_COUNT; fits++) {
        const double *sums = sum_by_domain(plan, fits, ones, arena);
        for (size_t i = 0; i < fits->count; i++)
            fits->items[i].n_avoided += sums[i];
    }
}

static int compare_amounts(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* A domain holds no more members than its total allows of the smallest, one after another. */
static void limit_by_totals(struct plan *plan, const int64_t *requests, const double *amounts, struct arena *arena)
{
    for (struct domain_fits *fits = plan->fits; fits < plan->fits + FITS_COUNT; fits++) {
        double *totals = sum_by_domain(plan, fits, amounts, arena);
        for (size_t i = 0; i < fits->count; i++) {
            size_t count = 0;
            while ((double)count < fits->items[i].n_placeable && (totals[i] -= (double)requests[count]) >= 0)
                count++;
            fits->items[i].n_placeable = (double)count;
            plan->cache->work += (int64_t)count / 4;
        }
    }
}

/* Nor more than the small ones, such as a launcher, and as many as its nodes hold of the least of the rest. */
static void limit_by_nodes(struct plan *plan, size_t resource, const int64_t *requests, struct bitset nodes,
                           struct arena *arena)
{
    size_t n_small = 0;
    while (requests[n_small] < requests[plan->n_members / 2] / 2)
        n_small++;
    int64_t least[MOST_MEASURED] = { 0 };
    least[resource] = requests[n_small];
    const double *copies = count_copies(plan, least, nodes, arena);
    for (struct domain_fits *fits = plan->fits; fits < plan->fits + FITS_COUNT; fits++) {
        const double *sums = sum_by_domain(plan, fits, copies, arena);
        for (size_t i = 0; i < fits->count; i++)
            fits->items[i].n_placeable = fmin(fits->items[i].n_placeable, (double)n_small + sums[i]);
    }
}

/* The classes compete for the same room, which their own bounds overlook. */
static void add_resource_bounds(struct plan *plan, size_t resource, struct arena *arena)
{
    struct bitset nodes = bitset_in(arena, plan->room.n_slots / 64);
    vec_for_each (class, &plan->classes)
        bitset_unite((struct bitset){ nodes.words, (*class)->nodes.n_words }, (*class)->nodes);
    int64_t *requests = arena_array(arena, int64_t, plan->n_members), all[MOST_MEASURED];
    for (size_t i = 0; i < plan->n_members; i++) {
        room_requests(&plan->room, plan->members[i].member->entry->pod, all);
        requests[i] = all[resource];
    }
    qsort(requests, plan->n_members, sizeof(*requests), compare_amounts);
    plan->cache->work += 20 * (int64_t)plan->n_members;
    double *amounts = arena_array(arena, double, plan->room.n_slots);
    bitset_for_each (slot, nodes)
        amounts[slot] =
            plan->room.amounts[resource][slot] < requests[0] ? 0 : (double)plan->room.amounts[resource][slot];
    limit_by_nodes(plan, resource, requests, nodes, arena);
    limit_by_totals(plan, requests, amounts, arena);
}

struct verdict estimate_domains(struct plan *plan)
{
    cleanup_arena struct arena arena = { 0 };
    size_t step = plan->cursor++, n_classes = plan->classes.count;
    if (step < n_classes && plan->classes.items[step]->avoided.words)
        add_avoided(plan, plan->classes.items[step]->avoided, &arena);
    if (step < n_classes)
        add_class(plan, plan->classes.items[step], &arena);
    else
        add_resource_bounds(plan, step - n_classes, &arena);
    if (plan->cursor < n_classes + plan->room.n_resources)
        return OK;
    plan->is_estimated = true;
    if (plan->subset)
        backtracking_begin(plan);
    else
        plan_enter(plan, PLAN_NEXT_SUBSET);
    return OK;
}
