/* The checks of holds, for a scheduler that has nothing left to do at the moment. */
#include "core/audit_holds.h"

#include <sys/param.h>

struct idle_record {
    int64_t checked_at, idled;
    double fraction;
};

/* From the pod's own fields. The world's kubelets start a pod at once, and do not say so. */
int64_t head_latest_end(const struct head *head)
{
    const struct pod *pod = head->pod;
    int64_t end = pod->common->deadline_seconds > 0 && pod->node_name
                      ? head->entry->bound_at * SECOND + START_ALLOWANCE +
                            (pod->common->deadline_seconds + pod->common->grace_seconds) * SECOND
                      : NEVER;
    return pod->meta.deleting ? MIN(end, pod->common->gone_by) : end;
}

static int64_t held_on(const struct census *census, const struct reservation *held, int resource)
{
    int64_t sum = 0;
    vec_for_each (other, &census->heads) {
        const struct reservation *each = other->node ? NULL : other->entry->reservation;
        if (each && each->node == held->node && each->hold.sequence == held->hold.sequence)
            sum += other->wants[resource];
    }
    return sum;
}

static int64_t free_at(const struct census *census, const struct node_info *node, int resource, int64_t time)
{
    int64_t left = allocatable_amount(node->object->allocatable, census->resources[resource]);
    vec_for_each (other, &census->heads)
        if (other->node == node->name && head_latest_end(other) > time)
            left -= other->wants[resource];
    return left;
}

void assert_no_pod_delays_a_holder(struct rig *rig, struct hold_audit *audit)
{
    cleanup_census struct census census = census_take(rig);
    vec_for_each (head, &census.heads) {
        const struct reservation *held = head->entry->reservation;
        audit->n_backfilled += head->node && head->entry->is_backfilled;
        if (head->node || !reserved_node(head->entry) || !held->hold.lends)
            continue;
        for (int resource = 0; resource < RESOURCES; resource++) {
            int64_t wanted = held_on(&census, held, resource);
            if (wanted > 0 && wanted > free_at(&census, held->node, resource, held->hold.latest_start))
                census_fail(&census, "would not fit at its latest start: %s", head->pod->meta.name);
        }
        audit->n_known_starts++;
    }
}

/* Of whichever resource is least idle. */
static double idle_fraction(const struct census *census, uint64_t sequence)
{
    double least = 1;
    for (int resource = 0; resource < RESOURCES; resource++) {
        double size = 0, idle = 0;
        vec_for_each (head, &census->heads) {
            const struct reservation *held = head->entry->reservation;
            if (head->node || !reserved_node(head->entry) || held->hold.sequence != sequence || !head->wants[resource])
                continue;
            double part =
                (double)MAX(free_at(census, held->node, resource, 0), 0) / (double)held_on(census, held, resource);
            size += (double)head->wants[resource];
            idle += (double)head->wants[resource] * MIN(part, 1);
        }
        least = size > 0 ? MIN(least, idle / size) : least;
    }
    return least;
}

/* A hold may be idle for twice the time that its pods had waited, once pods that outlasted one have finished. */
void assert_no_hold_idles_beyond_its_bound(struct rig *rig, struct hold_audit *audit, int64_t slack)
{
    cleanup_census struct census census = census_take(rig);
    vec_for_each (head, &census.heads) {
        const struct reservation *held = head->entry->reservation;
        if (head->node || !reserved_node(head->entry) || !reservation_is_hold(held))
            continue;
        struct idle_record *record = map_get(&audit->idle, held->hold.sequence);
        if (!record)
            map_put(&audit->idle, held->hold.sequence, record = arena_new(&rig->arena, struct idle_record));
        if (record->checked_at == rig->now)
            continue;
        double fraction = held->hold.latest_start ? 0 : idle_fraction(&census, held->hold.sequence);
        record->idled += (int64_t)((double)(rig->now - record->checked_at) * MIN(fraction, record->fraction));
        record->checked_at = rig->now;
        record->fraction = fraction;
        if (record->idled > MAX(audit->max_idle, 2 * audit->last_exit) + slack)
            census_fail(&census, "has kept room idle for too long: %s", head->pod->meta.name);
        audit->n_idle += fraction > 0;
    }
}
