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
    for (int resource = 0; resource < RESOURCES; resource++) {
        const struct request *request = requests_find(head.pod->requests, resources[resource]);
        head.wants[resource] = request ? request->amount : 0;
    }
    return head;
}

struct census census_take(struct rig *rig)
{
    struct census census = { .rig = rig, .resources = { atom_find("cpu"), atom_find("a.test/gpu") } };
    vec_for_each (stored, &rig->pods)
        if (rig_shown(*stored))
            vec_push(&census.heads, head_of(*stored, census.resources));
    return census;
}

void census_free(struct census *census)
{
    vec_free(&census->heads);
}

static void print_head(const struct census *census, const struct head *head)
{
    struct roster gang = census_gang(census, head);
    const struct pod *pod = head->pod;
    print_message("%s/%s cpu %d gpu %d priority %d%s", pod->meta.ns, pod->meta.name, (int)head->wants[CPU],
                  (int)head->wants[GPU], pod->priority, pod->meta.deleting ? " terminating" : "");
    if (gang.n_members > 0)
        print_message(" gang %s (%u in %s)", pod->constraints->membership->gang, gang.terms.minimum,
                      string_or(gang.terms.required_topology, "any"));
    if (head->nominated)
        print_message(" nominated %s (kind %d)", head->nominated,
                      head->entry->reservation ? (int)head->entry->reservation->why : -1);
    print_message(" on %s %s\n", string_or(head->node, "no node."), string_or(pod->verdict_message, ""));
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
    vec_for_each (head, &census->heads) {
        if (!are_siblings(head, member))
            continue;
        const struct gang_terms *terms = &head->pod->constraints->membership->terms;
        roster.terms.minimum = MAX(roster.terms.minimum, terms->minimum);
        roster.terms.required_topology = first_of(roster.terms.required_topology, terms->required_topology);
        roster.n_members++;
        roster.n_placed += head->node != NULL;
        roster.n_waiting += head_is_waiting(head);
        roster.n_nominated += !head->node && head->nominated;
    }
    const struct membership *membership = pod_membership(member->pod);
    const struct pod_group *group =
        membership && membership->kind == KIND_POD_GROUP
            ? cache_find_object(census->rig->cache, KIND_POD_GROUP, member->pod->meta.ns, membership->gang)
            : NULL;
    if (group) {
        roster.terms.minimum = group->terms.minimum;
        roster.terms.required_topology = string_or(group->terms.required_topology, roster.terms.required_topology);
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
        used += head->node && head->pod->meta.ns == ns ? head->wants[resource] : 0;
    return used;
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
        if (other != head && other->node == head->node &&
            constraints_share_a_port(head->pod->constraints, other->pod->constraints))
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

bool census_is_borrowing(const struct census *census, const struct head *head)
{
    const struct elastic_quota *quota = census_quota(census, head->pod->meta.ns);
    for (int resource = 0; quota && resource < RESOURCES; resource++)
        if (head->wants[resource] > 0 &&
            census_used(census, quota->meta.ns, resource) > elastic_quota_min(quota, census->resources[resource]))
            return true;
    return false;
}
