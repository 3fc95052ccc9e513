#include "api/resources.h"

#include <inttypes.h>

#include "base/atom.h"
#include "base/atom_set.h"

bool resource_is_extended(const char *name)
{
    return strchr(name, '/') && !strstr(name, "kubernetes.io/") && !string_starts_with(name, "requests.");
}

bool resource_may_be_devices(const char *name)
{
    return resource_is_extended(name) || string_starts_with(name, RESOURCE_OF_CLASS);
}

bool resource_is_scalar(const char *name)
{
    return resource_is_extended(name) || strstr(name, "kubernetes.io/") || string_starts_with(name, "hugepages-") ||
           string_starts_with(name, "attachable-volumes-");
}

bool resource_is_tracked(const char *name)
{
    return string_equals(name, RESOURCE_CPU) || string_equals(name, RESOURCE_MEMORY) ||
           string_equals(name, RESOURCE_EPHEMERAL) || resource_is_scalar(name);
}

static int position_of(const char *resource)
{
    return string_equals(resource, RESOURCE_CPU) ? 0 : string_equals(resource, RESOURCE_MEMORY) ? 1 : 2;
}

int resource_compare(const char *a, const char *b)
{
    return position_of(a) != position_of(b) ? position_of(a) - position_of(b) : strcmp(a, b);
}

int64_t amount_from_quantity(const char *resource, quantity_t quantity)
{
    return string_equals(resource, RESOURCE_CPU) ? quantity_to_millis(quantity) : quantity_to_units(quantity);
}

static void retain_allocatable(void *value, UNUSED const void *source)
{
    const struct allocatable *allocatable = value;
    for (size_t i = 0; i < allocatable->count; i++)
        atom_ref(allocatable->items[i].resource);
}

static void release_allocatable(const void *value)
{
    const struct allocatable *allocatable = value;
    for (size_t i = 0; i < allocatable->count; i++)
        atom_unref(allocatable->items[i].resource);
}

const struct allocatable *allocatable_from_node(const NodeStatus *status, struct arena *scratch)
{
    static struct pool pool = { .build = retain_allocatable, .destroy = release_allocatable };
    struct allocatable *draft = arena_alloc(scratch, sizeof(*draft) + status->n_allocatable * sizeof(draft->items[0]));
    for (size_t i = 0; i < status->n_allocatable; i++) {
        const char *name = status->allocatable[i]->key;
        int64_t amount = amount_from_quantity(name, quantity_from_message(status->allocatable[i]->value, 0));
        if (amount > 0 && (resource_is_tracked(name) || string_equals(name, RESOURCE_PODS)))
            draft->items[draft->count++] = (struct amount){ atom_get(name), amount - (amount == AMOUNT_TOO_LARGE) };
    }
    qsort(draft->items, draft->count, sizeof(draft->items[0]), string_compare_indirect);
    const struct allocatable *allocatable =
        pool_intern(&pool, draft, sizeof(*draft) + draft->count * sizeof(draft->items[0]), NULL);
    release_allocatable(draft);
    return allocatable;
}

int64_t allocatable_amount(const struct allocatable *allocatable, const char *resource)
{
    const struct amount *found = find_by_atom(allocatable->items, allocatable->count, sizeof(*found), resource);
    return found ? found->amount : 0;
}

struct amounts amounts_from_entries(QuantityEntry *const *entries, size_t count, struct arena *arena)
{
    struct amounts amounts = { arena_array(arena, struct amount, count), count };
    for (size_t i = 0; i < count; i++)
        amounts.items[i] =
            (struct amount){ arena_atom(arena, entries[i]->key),
                             amount_from_quantity(entries[i]->key, quantity_from_message(entries[i]->value, 0)) };
    qsort(amounts.items, count, sizeof(*amounts.items), string_compare_indirect);
    return amounts;
}

const struct amount *amounts_find(struct amounts amounts, const char *resource)
{
    return find_by_atom(amounts.items, amounts.count, sizeof(*amounts.items), resource);
}

bool amounts_equal(struct amounts a, struct amounts b)
{
    return a.count == b.count && (a.count == 0 || memcmp(a.items, b.items, a.count * sizeof(*a.items)) == 0);
}

const char *amount_describe(const char *resource, int64_t amount, bool exact, struct arena *arena)
{
    if (string_equals(resource, RESOURCE_CPU))
        return amount < 1000 && amount > 0 ? arena_printf(arena, "%" PRId64 "m", amount)
                                           : arena_printf(arena, "%.15g", (double)amount / 1000);
    bool is_bytes = string_equals(resource, RESOURCE_MEMORY) || string_equals(resource, RESOURCE_EPHEMERAL) ||
                    string_equals(resource, "storage") || string_starts_with(resource, "hugepages-");
    int power = 0;
    while (is_bytes && power < 6 && amount >> (10 * power + 10) > 0 &&
           !(exact && amount % (INT64_C(1) << (10 * power + 10))))
        power++;
    if (power == 0)
        return arena_printf(arena, "%" PRId64, amount);
    int64_t hundredths = (int64_t)((__int128)amount * 100 >> 10 * power);
    return arena_printf(arena, "%.15g%ci", (double)hundredths / 100, "KMGTPE"[power - 1]);
}
