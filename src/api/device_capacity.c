#include "api/device_capacity.h"

#include <inttypes.h>
#include <sys/param.h>

#define THOUSANDTH (QUANTITY_UNIT / 1000)
#define REFUSED ((struct written_quantity){ QUANTITY_MAX + 1, NULL })

struct written_quantity written_quantity_from_message(const Quantity *message, quantity_t malformed,
                                                      struct arena *arena)
{
    quantity_t value = quantity_from_message(message, malformed);
    return (struct written_quantity){ MAX(value, 0), message ? arena_atom(arena, message->text) : NULL };
}

struct named_quantities named_quantities_from_entries(QuantityEntry *const *entries, size_t count, struct arena *arena)
{
    struct named_quantities quantities = { arena_array(arena, struct named_quantity, count), count };
    for (size_t i = 0; i < count; i++)
        quantities.items[i] =
            (struct named_quantity){ arena_atom(arena, entries[i]->key),
                                     written_quantity_from_message(entries[i]->value, QUANTITY_MAX, arena) };
    return quantities;
}

const struct capacity_policy *capacity_policy_from_message(const CapacityPolicy *message, struct arena *arena)
{
    if (!message)
        return NULL;
    const CapacityRange *range = OR_EMPTY(message->valid_range);
    struct capacity_policy *policy = arena_new(arena, struct capacity_policy);
    *policy = (struct capacity_policy){
        .by_default = written_quantity_from_message(message->default_, QUANTITY_MAX, arena),
        .min = written_quantity_from_message(range->min, QUANTITY_MAX, arena),
        .max = written_quantity_from_message(range->max, 0, arena),
        .step = written_quantity_from_message(range->step, QUANTITY_MAX, arena),
        .valid_values = arena_array(arena, struct written_quantity, message->n_valid_values),
        .n_valid_values = message->n_valid_values,
    };
    for (size_t i = 0; i < message->n_valid_values; i++)
        policy->valid_values[i] = written_quantity_from_message(message->valid_values[i], QUANTITY_MAX, arena);
    return policy;
}

const struct written_quantity *named_quantities_find(struct named_quantities quantities, const char *name)
{
    for (const struct named_quantity *each = quantities.items; each && each < quantities.items + quantities.count;
         each++)
        if (each->name == name)
            return &each->amount;
    return NULL;
}

static quantity_t round_up(quantity_t amount, quantity_t unit)
{
    return (amount + unit - 1) / unit * unit;
}

static struct written_quantity round_into_range(const struct capacity_policy *policy, struct written_quantity asked)
{
    if (asked.value <= policy->min.value)
        return policy->min;
    if (policy->step.value > 0) {
        quantity_t stepped = policy->min.value + round_up(asked.value - policy->min.value, policy->step.value);
        asked = (struct written_quantity){ round_up(stepped, THOUSANDTH), NULL };
    }
    return policy->max.text && asked.value > policy->max.value ? REFUSED : asked;
}

struct written_quantity capacity_consumed(const struct device_capacity *capacity, struct named_quantities asked)
{
    const struct capacity_policy *policy = capacity->policy;
    const struct written_quantity *wanted = named_quantities_find(asked, capacity->written_name);
    if (!wanted)
        return policy && policy->by_default.text ? policy->by_default
                                                 : (struct written_quantity){ capacity->value, capacity->quantity };
    if (!policy)
        return *wanted;
    for (size_t i = 0; i < policy->n_valid_values; i++)
        if (policy->valid_values[i].value >= wanted->value)
            return policy->valid_values[i];
    return policy->n_valid_values > 0 ? REFUSED : policy->min.text ? round_into_range(policy, *wanted) : *wanted;
}

const char *written_quantity_text(struct written_quantity quantity, struct arena *arena)
{
    static const char *const suffixes[] = { "", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei" };
    if (quantity.text)
        return arena_strdup(arena, quantity.text);
    if (quantity.value % QUANTITY_UNIT != 0)
        return arena_printf(arena, "%" PRId64 "m", quantity_to_millis(quantity.value));
    int64_t units = quantity_to_units(quantity.value);
    size_t power = 0;
    for (; units > 0 && units % 1024 == 0; power++)
        units /= 1024;
    return arena_printf(arena, "%" PRId64 "%s", units, suffixes[power]);
}
