/* A free device is stranded if its node lacks the CPU or memory that the placed pods use for each such device. A node
 * costs what the pod adds to its stranded devices, and then the devices that stay free, which keeps idle nodes whole.
 */
#include "plugins/resources/stranding.h"

#include <math.h>

#include "base/vector.h"

enum {
    COST_OF_STRANDING = 8, /* Of one device, where one that stays free costs 1. */
    HIGHEST_COST = 1 << 30
};

/* How many devices one millicore, and one byte, can serve. */
struct yields {
    double of_cpu, of_memory;
};

/* Devices, millicores and bytes. */
struct room {
    double devices, cpu, memory;
};

struct judged_resource {
    const struct column *column;
    double weight;
    struct yields yields;
    struct room request;
};

/* Held within what vector_double() takes. */
static ALWAYS_INLINE double as_double(int64_t amount)
{
    const int64_t most = (INT64_C(1) << 52) - 1;
    amount = amount > 0 ? amount : 0;
    return vector_double(amount < most ? amount : most);
}

static ALWAYS_INLINE double free_at(const struct column *column, size_t slot)
{
    return as_double(column->allocatable[slot] - column->requested[slot]);
}

VECTORISED(check_offers, (const struct scarce_resource *resources, size_t count, struct bitset nodes, bool *all_offer),
           (resources, count, nodes, all_offer))
{
    uint64_t lacking = 0;
    for (size_t word = 0; word < nodes.n_words && !lacking; word++) {
        lacking = nodes.words[word];
        for (size_t r = 0; r < count && lacking; r++) {
            const int64_t *allocatable = resources[r].column->allocatable + word * 64;
            uint64_t offering = 0;
            for (uint64_t i = 0; i < 64; i++)
                offering |= (uint64_t)(allocatable[i] > 0) << i;
            lacking &= ~offering;
        }
    }
    *all_offer = !lacking;
}

/* Over the nodes that offer the resource. Whole numbers add up alike in any order, so slots do not bear on a decision.
 */
VECTORISED(add_up_offers, (const struct columns *columns, const struct column *column, struct room *total),
           (columns, column, total))
{
    const int64_t *devices = column->allocatable, *cpu = columns->cpu->allocatable,
                  *memory = columns->memory->allocatable;
    const int64_t most = VECTOR_EXACT_BELOW;
    uint64_t n_devices = 0, millicores = 0, bytes = 0;
    for (size_t slot = 0; slot < columns->n_slots; slot++) {
        uint64_t mask = -(uint64_t)(devices[slot] > 0);
        n_devices += (uint64_t)(devices[slot] < most ? devices[slot] : most);
        millicores += mask & (uint64_t)(cpu[slot] < most ? cpu[slot] : most);
        bytes += mask & (uint64_t)(memory[slot] < most ? memory[slot] : most);
    }
    *total = (struct room){ (double)n_devices, (double)millicores, (double)bytes };
}

/* One imagined pod, with one device and its even share of the nodes, gives an answer before any pod is placed. */
static struct yields find_yields(const struct columns *columns, const struct column *column)
{
    struct room offered;
    add_up_offers(columns, column, &offered);
    const struct requester_totals *placed = &column->requesters;
    double devices = (double)placed->amount + 1, n_shares = fmax(offered.devices, 1);
    return (struct yields){ devices / fmax((double)placed->cpu + offered.cpu / n_shares, 1),
                            devices / fmax((double)placed->memory + offered.memory / n_shares, 1) };
}

static ALWAYS_INLINE double stranded(struct room room, struct yields yields)
{
    double by_cpu = room.cpu * yields.of_cpu, by_memory = room.memory * yields.of_memory;
    double beyond = room.devices - (by_cpu < by_memory ? by_cpu : by_memory);
    return beyond > 0 ? beyond : 0;
}

static ALWAYS_INLINE double less(double amount, double request)
{
    double left = amount - request;
    return left > 0 ? left : 0;
}

static ALWAYS_INLINE void add_costs(const struct judged_resource *resource, size_t first, const double *cpu,
                                    const double *memory, double *restrict costs, double *restrict weights)
{
    const struct judged_resource own = *resource;
    const int64_t *allocatable = own.column->allocatable + first, *requested = own.column->requested + first;
    for (int i = 0; i < 64; i++) {
        struct room before = { as_double(allocatable[i] - requested[i]), cpu[i], memory[i] };
        struct room after = { less(before.devices, own.request.devices), less(before.cpu, own.request.cpu),
                              less(before.memory, own.request.memory) };
        double change = stranded(after, own.yields) - stranded(before, own.yields);
        costs[i] += own.weight * (COST_OF_STRANDING * change + after.devices);
        weights[i] += own.weight * vector_double(allocatable[i] > 0);
    }
}

/* Leaves HIGHEST_COST less the rounded, weighted mean of the costs in place of the scores. */
VECTORISED(find_costs,
           (const struct columns *columns, const struct judged_resource *resources, size_t count, struct bitset nodes,
            struct stranding *result),
           (columns, resources, count, nodes, result))
{
    for (size_t word = 0; word < nodes.n_words; word++) {
        if (!nodes.words[word])
            continue;
        const size_t first = word * 64;
        double cpu[64], memory[64], costs[64] = { 0 }, weights[64] = { 0 };
        for (size_t i = 0; i < 64; i++) {
            cpu[i] = free_at(columns->cpu, first + i);
            memory[i] = free_at(columns->memory, first + i);
        }
        for (size_t r = 0; r < count; r++)
            add_costs(&resources[r], first, cpu, memory, costs, weights);
        int64_t *scores = result->scores + first, *fullness = result->fullness + first;
        for (int i = 0; i < 64; i++) {
            double weight = weights[i] > 1 ? weights[i] : 1, most = HIGHEST_COST * weights[i];
            double cost = costs[i] < most ? costs[i] : most;
            cost = cost > -most ? cost : -most;
            scores[i] = vector_integer(HIGHEST_COST - floor(cost / weight + 0.5));
            fullness[i] = -vector_integer(cpu[i]);
        }
    }
}

/* Counting down from the best node keeps the steps whole however many devices a node has. */
VECTORISED(count_down, (int64_t * scores, size_t count, int64_t best), (scores, count, best))
{
    for (size_t slot = 0; slot < count; slot++) {
        int64_t score = MAX_SCORE - (best - scores[slot]);
        scores[slot] = score > 0 ? score : 0;
    }
}

const struct stranding *stranding_rank(struct cycle *cycle, const struct scarce_resource *resources, size_t count,
                                       struct bitset feasible)
{
    const struct columns *columns = &cycle->cache->columns;
    bool all_offer;
    check_offers(resources, count, feasible, &all_offer);
    if (!all_offer)
        return NULL;
    cycle->cache->work += (int64_t)count * columns->n_slots / 4;
    struct judged_resource *judged = arena_array(cycle->scratch, struct judged_resource, count);
    for (size_t i = 0; i < count; i++)
        judged[i] = (struct judged_resource){
            .column = resources[i].column,
            .weight = (double)resources[i].weight,
            .yields = find_yields(columns, resources[i].column),
            .request = { (double)column_charge(columns, resources[i].column, cycle->pod),
                         (double)column_charge(columns, columns->cpu, cycle->pod),
                         (double)column_charge(columns, columns->memory, cycle->pod) },
        };
    struct stranding *result = arena_new(cycle->scratch, struct stranding);
    result->scores = arena_array(cycle->scratch, int64_t, columns->n_slots);
    result->fullness = arena_array(cycle->scratch, int64_t, columns->n_slots);
    find_costs(columns, judged, count, feasible, result);
    count_down(result->scores, columns->n_slots, scores_range(result->scores, feasible).highest);
    return result;
}
