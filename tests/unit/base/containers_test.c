/* Seeded random operations on each container, checked against a plain array. */
#include "base/bitset.h"
#include "base/hash.h"
#include "base/heap.h"
#include "base/list.h"
#include "base/map.h"
#include "unit.h"

enum {
    N_ITEMS = 200,
    N_STEPS = 20000
};

struct item {
    struct link in_list;
    uint64_t rank;
    struct heap_link in_heap;
    bool present;
};

/* Alternates between filling and draining, so that a container grows and shrinks. */
static bool should_add(uint64_t *seed, int step)
{
    return random_below(seed, 100) < (step / 2500 % 2 ? 2 : 90);
}

static void map_with_unique_keys(UNUSED void **state)
{
    struct map map = { 0 };
    void *model[N_ITEMS] = { 0 };
    uint64_t seed = 1;
    for (int step = 0; step < N_STEPS; step++) {
        uint64_t key = random_below(&seed, N_ITEMS), probe = random_below(&seed, N_ITEMS);
        void *value = should_add(&seed, step) ? &model[random_below(&seed, N_ITEMS)] : NULL;
        assert_ptr_equal(value ? map_put(&map, key << 20, value) : map_remove(&map, key << 20), model[key]);
        model[key] = value;
        assert_ptr_equal(map_get(&map, probe << 20), model[probe]);
        uintptr_t sum = 0;
        for (int i = 0; i < N_ITEMS; i++)
            sum += (uintptr_t)model[i];
        map_for_each (void, each, &map)
            sum -= (uintptr_t)each;
        assert_int_equal(sum, 0);
    }
    for (uint64_t key = 0; key < N_ITEMS; key++)
        map_remove(&map, key << 20);
    assert_null(map.entries);
}

static void the_order_of_a_map_does_not_depend_on_its_keys(UNUSED void **state)
{
    struct map first = { 0 }, second = { 0 };
    uint64_t seed = 1;
    for (int step = 0; step < N_STEPS; step++) {
        uint64_t item = 1 + random_below(&seed, N_ITEMS);
        if (should_add(&seed, step)) {
            map_put(&first, item, (void *)item);
            map_put(&second, item * 4096 + 77, (void *)item);
        } else {
            map_remove(&first, item);
            map_remove(&second, item * 4096 + 77);
        }
        uint32_t cursor = 0;
        map_for_each (void, each, &first)
            assert_ptr_equal(map_next(&second, &cursor), each);
    }
    map_free(&first);
    map_free(&second);
}

static bool is_same(const void *value, const void *wanted)
{
    return value == wanted;
}

static void map_with_colliding_hashes(UNUSED void **state)
{
    struct map map = { 0 };
    struct item items[N_ITEMS] = { 0 };
    uint64_t seed = 2;
    size_t count = 0, listed = 0;
    for (int step = 0; step < N_STEPS; step++) {
        uint64_t index = random_below(&seed, N_ITEMS), hash = index % 17;
        struct item *item = &items[index];
        assert_ptr_equal(map_find(&map, hash, is_same, item), item->present ? item : NULL);
        bool add = should_add(&seed, step);
        if (add && !item->present)
            map_add(&map, hash, item);
        else if (!add && item->present)
            map_drop(&map, hash, item);
        count += add - item->present;
        item->present = add;
        assert_int_equal(map.count, count);
    }
    cleanup_free void **values = map_values(&map);
    for (; values[listed]; listed++)
        assert_true(((struct item *)values[listed])->present);
    assert_int_equal(listed, count);
    map_free(&map);
}

static bool ranks_before(const struct heap_link *a, const struct heap_link *b, UNUSED const void *context)
{
    return CONTAINER_OF(a, struct item, in_heap)->rank < CONTAINER_OF(b, struct item, in_heap)->rank;
}

static void heap_offers_the_least(UNUSED void **state)
{
    struct heap heap = { .before = ranks_before };
    struct item items[N_ITEMS] = { 0 };
    uint64_t seed = 3;
    for (int step = 0; step < N_STEPS; step++) {
        struct item *item = &items[random_below(&seed, N_ITEMS)];
        if (step % 4 == 0 && heap_first(&heap))
            item = CONTAINER_OF(heap_first(&heap), struct item, in_heap);
        if (item->present)
            heap_remove(&heap, &item->in_heap);
        item->present = should_add(&seed, step);
        item->rank = random_below(&seed, 1000);
        if (item->present)
            heap_push(&heap, &item->in_heap);
        uint64_t least = UINT64_MAX;
        for (int i = 0; i < N_ITEMS; i++)
            least = items[i].present && items[i].rank < least ? items[i].rank : least;
        struct heap_link *first = heap_first(&heap);
        assert_int_equal(first ? CONTAINER_OF(first, struct item, in_heap)->rank : UINT64_MAX, least);
    }
    heap_free(&heap);
}

static void list_keeps_arrival_order(UNUSED void **state)
{
    struct list list = { 0 };
    struct item items[N_ITEMS] = { 0 };
    uint64_t seed = 4;
    size_t count = 0;
    for (int step = 1; step < N_STEPS; step++) {
        struct item *item = &items[random_below(&seed, N_ITEMS)];
        if (item->present)
            list_remove(&list, &item->in_list);
        count -= item->present;
        *item = (struct item){ .rank = step, .present = should_add(&seed, step) };
        if (item->present)
            list_append(&list, &item->in_list);
        count += item->present;
        uint64_t previous = 0, seen = 0;
        list_for_each (struct item, each, &list, in_list) {
            assert_true(each->present && each->rank > previous);
            previous = each->rank;
            seen++;
        }
        assert_true(seen == count && list.count == count);
    }
}

static void assert_members(struct bitset set, const bool *model)
{
    uint32_t count = 0, first = BITSET_END, visited = 0;
    for (uint32_t i = N_ITEMS; i-- > 0;) {
        assert_int_equal(bitset_has(set, i), model[i]);
        count += model[i];
        first = model[i] ? i : first;
    }
    bitset_for_each (number, set) {
        assert_true(model[number]);
        visited++;
    }
    assert_true(visited == count && bitset_count(set) == count);
    assert_int_equal(bitset_first(set), first);
    assert_int_equal(bitset_is_empty(set), count == 0);
}

static void bitset_operations(UNUSED void **state)
{
    uint64_t seed = 5;
    for (int round = 0; round < 200; round++) {
        cleanup_arena struct arena arena = { 0 };
        struct bitset a = bitset_in(&arena, N_ITEMS / 64 + 1), b = bitset_in(&arena, N_ITEMS / 64 + 1);
        bool either[N_ITEMS], both[N_ITEMS], only_a[N_ITEMS];
        for (uint32_t i = 0; i < N_ITEMS; i++) {
            bool in_a = random_below(&seed, round + 1) == 0, in_b = random_below(&seed, 2) == 0;
            bitset_add(a, i);
            (in_a ? bitset_add : bitset_remove)(a, i);
            (in_b ? bitset_add : bitset_remove)(b, i);
            either[i] = in_a || in_b;
            both[i] = in_a && in_b;
            only_a[i] = in_a && !in_b;
        }
        struct bitset result = bitset_clone(&arena, a);
        bitset_unite(result, b);
        assert_members(result, either);
        bitset_copy(result, a);
        bitset_intersect(result, b);
        assert_members(result, both);
        bitset_subtract(a, b);
        assert_members(a, only_a);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_with_unique_keys),  cmocka_unit_test(map_with_colliding_hashes),
        cmocka_unit_test(heap_offers_the_least), cmocka_unit_test(list_keeps_arrival_order),
        cmocka_unit_test(bitset_operations),     cmocka_unit_test(the_order_of_a_map_does_not_depend_on_its_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
