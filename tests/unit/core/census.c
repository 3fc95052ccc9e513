#include "core/census.h"

#include <sys/param.h>

#include "base/atom.h"
#include "framework/internal.h"

static struct head head_of(const struct stored_pod *stored, const char *const *resources)
{
    const struct pod_info *entry = stored->entry;
    struct head head = { .stored = stored,
                         .pod = entry->pod,
                         .entry = entry,
                         .node = entry->assumed ? entry->node->name : entry->pod->node_name,
                         .nominated = !entry->reservation        ? NULL
                                      : entry->reservation->node ? entry->reservation->node->name
                                                                 : "(quota)",
                         .attempts = entry->pending ? entry->pending->queued.attempts : 0 };
    const struct pending *pending = entry->pending;
    head.is_in_attempt = pending && !entry->node && (pending->member || pending->cycle);
    head.is_apart =
        pending && pending->member && gang_of(pending->member->group_cycle->first_pod->entry) != gang_of(entry);
    for (int resource = 0; resource < RESOURCES; resource++) {
        const struct request *request = requests_find(head.pod->requests, resources[resource]);
        head.wants[resource] = request ? request->amount : 0;
    }
    return head;
}

struct census census_take(struct rig *rig)
{
    struct census census = { .rig = rig,
                             .n_reservations = rig->cache->reservations.count,
                             .resources = { atom_find("cpu"), atom_find("a.test/gpu") } };
    int64_t now = sandbox_wall_time(&rig->sandbox);
    for (uint32_t i = 0; i < rig->pods.count; i++) {
        const struct stored_pod *stored = rig->pods.items[i];
        const struct finished_member *finished = (const struct finished_member *)stored->finished;
        if (rig_shown(stored)) {
            struct head head = head_of(stored, census.resources);
            head.number = i;
            head.is_overdue = head.pod->meta.deleting && now >= head.pod->common->gone_by + EXIT_MARGIN;
            vec_push(&census.heads, head);
        } else if (finished && finished->succeeded) {
            vec_push(&census.succeeded, finished);
        }
    }
    return census;
}

void census_free(struct census *census)
{
    vec_free(&census->heads);
    vec_free(&census->succeeded);
}

static void print_head(const struct census *census, const struct head *head)
{
    struct roster gang = census_gang(census, head);
    const struct pod *pod = head->pod;
    print_message("%s/%s cpu %d gpu %d priority %d%s", pod->meta.ns, pod->meta.name, (int)head->wants[CPU],
                  (int)head->wants[GPU], pod->priority,
                  head->is_overdue     ? " overdue"
                  : pod->meta.deleting ? " terminating"
                                       : "");
    for (const char *const *rule =
             (const char *const[]){ "Never", "podAffinity", "podAntiAffinity", "nodeSelector", "topologySpread",
                                    "hostPort", "tolerations", "schedulingGates", NULL };
         *rule; rule++)
        if (head_has_rule(head, *rule))
            print_message(" %s", *rule);
    if (pod->common->volumes)
        print_message(" claim %s", pod->common->volumes->claims[0].name);
    if (gang.n_members > 0)
        print_message(" gang %s (%u in %s, %u succeeded)", pod->constraints->membership->gang, gang.terms.minimum,
                      string_or(gang.terms.required_topology, "any"), gang.n_succeeded);
    if (gang.min_cpu > 0)
        print_message(" minResources %d", (int)gang.min_cpu);
    if (head->nominated)
        print_message(" nominated %s (kind %d)", head->nominated,
                      head->entry->reservation ? (int)head->entry->reservation->why : -1);
    print_message(" on %s %s\n", string_or(head->node, "no node."), string_or(pod->common->verdict_message, ""));
}

static int64_t elastic_quota_min(const struct elastic_quota *quota, const char *resource)
{
    const struct amount *given = amounts_find(quota->min, resource);
    return given ? given->amount : 0;
}

void census_print(const struct census *census)
{
    const struct cache *cache = census->rig->cache;
    bitset_for_each (slot, cache->nodes) {
        const struct node *node = cache->by_slot[slot]->object;
        print_message("%s cpu %d gpu %d zone %s rack %s\n", node->meta.name,
                      (int)allocatable_amount(node->allocatable, census->resources[CPU]),
                      (int)allocatable_amount(node->allocatable, census->resources[GPU]),
                      string_or(labels_get(node->meta.labels, atom_find("zone")), "-"),
                      string_or(labels_get(node->meta.labels, atom_find("rack")), "-"));
    }
    map_for_each (const struct quota, quota, &cache->quotas)
        print_message("quota %s cpu %d to %d gpu %d\n", quota->object->meta.ns,
                      (int)elastic_quota_min(quota->object, census->resources[CPU]),
                      (int)elastic_quota_max(quota->object, census->resources[CPU]),
                      (int)elastic_quota_min(quota->object, census->resources[GPU]));
    vec_for_each (head, &census->heads)
        print_head(census, head);
    list_for_each (struct reservation, held, &cache->reservations, link)
        if (cache_find_pod(cache, held->pod->pod->meta.uid) != held->pod)
            print_message("a copy of %s reserves cpu %d on %s (kind %d)\n", held->pod->pod->meta.name,
                          (int)held->pod->pod->requests->items[REQUEST_CPU].amount,
                          held->node ? held->node->name : "no node", (int)held->why);
    const struct text *events = &census->rig->events;
    fprintf(stderr, "The last events: %s\n", text_string(events) + events->length - MIN(events->length, 2500));
}

void census_abort(const char *format, ...)
{
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    fail_msg("%s", message);
}

bool head_is_waiting(const struct head *head)
{
    return !head->node && !head->pod->meta.deleting && head->entry->pending &&
           !pending_gate_reason(head->entry->pending);
}

bool are_siblings(const struct head *a, const struct head *b)
{
    return pods_share_a_gang(a->pod, b->pod);
}

static const char *first_of(const char *a, const char *b)
{
    return !a || (b && strcmp(b, a) < 0) ? b : a;
}

struct roster census_gang(const struct census *census, const struct head *member)
{
    struct roster roster = { 0 };
    const struct membership *membership = pod_membership(member->pod);
    if (!membership)
        return roster;
    int64_t used_cpu = 0;
    vec_for_each (head, &census->heads) {
        if (!are_siblings(head, member))
            continue;
        const struct gang_terms *terms = &head->pod->constraints->membership->terms;
        roster.terms.minimum = MAX(roster.terms.minimum, terms->minimum);
        roster.terms.required_topology = first_of(roster.terms.required_topology, terms->required_topology);
        roster.terms.preferred_topology = first_of(roster.terms.preferred_topology, terms->preferred_topology);
        roster.lowest_priority =
            roster.n_members++ > 0 ? MIN(roster.lowest_priority, head->pod->priority) : head->pod->priority;
        used_cpu += head->node ? head->wants[CPU] : 0;
        roster.n_placed += head->node != NULL;
        roster.n_waiting += head_is_waiting(head);
        roster.n_nominated += !head->node && head->nominated;
    }
    const struct pod_group *group =
        membership->kind == KIND_POD_GROUP
            ? cache_find_object(census->rig->cache, KIND_POD_GROUP, member->pod->meta.ns, membership->gang)
            : NULL;
    vec_for_each (finished, &census->succeeded)
        roster.n_succeeded += membership->kind == KIND_POD_GROUP && (*finished)->gang == membership->gang &&
                              (*finished)->meta.ns == member->pod->meta.ns;
    if (group) {
        const struct amount *cpu = amounts_find(group->terms.room, census->resources[CPU]);
        roster.min_cpu = cpu && roster.n_succeeded == 0 ? cpu->amount : 0;
        roster.unused_cpu = MAX(roster.min_cpu - used_cpu, 0);
        roster.terms.minimum = group->terms.minimum;
        roster.terms.required_topology = string_or(group->terms.required_topology, roster.terms.required_topology);
        roster.terms.preferred_topology = string_or(group->terms.preferred_topology, roster.terms.preferred_topology);
    }
    return roster;
}

const char *census_domain(const struct census *census, const char *node_name, const char *key)
{
    const struct node_info *node = cache_find_node(census->rig->cache, node_name);
    return node ? labels_get(node->object->meta.labels, key) : NULL;
}

/* These quotas have no creation time, so the first by name is in force. */
const struct elastic_quota *census_quota(const struct census *census, const char *ns)
{
    const struct elastic_quota *first = NULL, *quota;
    for (uint32_t cursor = 0; (quota = cache_next_object(census->rig->cache, KIND_ELASTIC_QUOTA, &cursor));)
        if (quota->meta.ns == ns && (!first || strcmp(quota->meta.name, first->meta.name) < 0))
            first = quota;
    return first;
}

int64_t census_used(const struct census *census, const char *ns, int resource)
{
    int64_t used = 0;
    vec_for_each (head, &census->heads)
        used += head->node && !head->is_overdue && head->pod->meta.ns == ns ? head->wants[resource] : 0;
    return used;
}

const struct volume_claim *census_unbound_claim(const struct census *census, const struct head *head)
{
    const struct pod *pod = head->pod;
    const struct volume_claim *claim = pod->common->volumes
                                           ? cache_find_object(census->rig->cache, KIND_VOLUME_CLAIM, pod->meta.ns,
                                                               pod->common->volumes->claims[0].name)
                                           : NULL;
    return claim && !claim->is_bound ? claim : NULL;
}

int64_t census_free_cpu(const struct census *census)
{
    int64_t sum = 0;
    bitset_for_each (slot, census->rig->cache->nodes) {
        const struct node_info *node = census->rig->cache->by_slot[slot];
        int64_t left = allocatable_amount(node->object->allocatable, census->resources[CPU]);
        vec_for_each (head, &census->heads)
            left -= head->node == node->name ? head->wants[CPU] : 0;
        sum += MAX(left, 0);
    }
    return sum;
}

/* In these worlds, the claims that are ReadWriteOncePod are named "exclusive". */
static bool exclude_each_other(const struct head *a, const struct head *b)
{
    if (a->pod->common->volumes && a->pod->common->volumes == b->pod->common->volumes &&
        a->pod->meta.ns == b->pod->meta.ns && head_has_rule(a, "exclusive"))
        return true;
    return a->node == b->node && constraints_share_a_port(a->pod->constraints, b->pod->constraints);
}

bool census_fits_node(const struct census *census, const struct head *head)
{
    const struct node_info *node = cache_find_node(census->rig->cache, head->node);
    for (int resource = 0; node && resource < RESOURCES; resource++) {
        int64_t used = 0;
        vec_for_each (other, &census->heads)
            used += other->node == head->node ? other->wants[resource] : 0;
        if (head->wants[resource] > 0 &&
            used > allocatable_amount(node->object->allocatable, census->resources[resource]))
            return false;
    }
    vec_for_each (other, &census->heads)
        if (other != head && other->node && exclude_each_other(head, other))
            return false;
    return node != NULL;
}

static int64_t idle(const struct census *census, int resource)
{
    int64_t sum = 0;
    const struct elastic_quota *quota;
    for (uint32_t cursor = 0; (quota = cache_next_object(census->rig->cache, KIND_ELASTIC_QUOTA, &cursor));)
        if (quota == census_quota(census, quota->meta.ns))
            sum +=
                elastic_quota_min(quota, census->resources[resource]) - census_used(census, quota->meta.ns, resource);
    return sum;
}

bool census_fits_quota(const struct census *census, const struct head *head)
{
    const struct elastic_quota *quota = census_quota(census, head->pod->meta.ns);
    for (int resource = 0; quota && resource < RESOURCES; resource++)
        if (head->wants[resource] > 0 &&
            (census_used(census, quota->meta.ns, resource) > elastic_quota_max(quota, census->resources[resource]) ||
             idle(census, resource) < 0))
            return false;
    return true;
}

bool census_borrows(const struct census *census, const struct head *head, int resource)
{
    const struct elastic_quota *quota = census_quota(census, head->pod->meta.ns);
    return quota && head->wants[resource] > 0 &&
           census_used(census, quota->meta.ns, resource) > elastic_quota_min(quota, census->resources[resource]);
}

bool census_is_borrowing(const struct census *census, const struct head *head)
{
    return census_borrows(census, head, CPU) || census_borrows(census, head, GPU);
}

bool census_is_entitled(const struct census *census, const struct head *head, int resource)
{
    return census_quota(census, head->pod->meta.ns) && !census_borrows(census, head, GPU) &&
           ((resource == GPU && head->wants[GPU] > 0) || !census_borrows(census, head, CPU));
}

bool census_would_be_entitled(const struct census *census, const struct head *head)
{
    const struct elastic_quota *quota = census_quota(census, head->pod->meta.ns);
    int resource = head->wants[GPU] > 0 ? GPU : CPU;
    return quota && census_used(census, quota->meta.ns, resource) + head->wants[resource] <=
                        elastic_quota_min(quota, census->resources[resource]);
}

bool census_is_guaranteed(const struct census *census, const struct head *nominee)
{
    struct head all = *nominee;
    vec_for_each (head, &census->heads)
        for (int each = 0;
             head != nominee && !head->node && head->nominated && are_siblings(head, nominee) && each < RESOURCES;
             each++)
            all.wants[each] += head->wants[each];
    struct roster gang = census_gang(census, nominee);
    if (gang.n_placed == 0 && gang.min_cpu > all.wants[CPU])
        all.wants[CPU] = gang.min_cpu;
    return census_would_be_entitled(census, nominee) && census_would_be_entitled(census, &all);
}

bool head_has_rule(const struct head *head, const char *rule)
{
    return strstr(head->stored->spec, rule) != NULL;
}
