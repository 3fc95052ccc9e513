#include "framework/filter_result.h"

#include "base/text.h"
#include "base/vec.h"
#include "base/vector.h"

/* An extender may give each node a reason of its own, and the message must fit in a pod's status. */
enum {
    MOST_REASONS = 64
};

struct filter_result *filter_result_create(struct bitset nodes, struct arena *arena)
{
    struct filter_result *filtered = arena_new(arena, struct filter_result);
    filtered->arena = arena;
    filtered->n_nodes = bitset_count(nodes);
    filtered->nodes = bitset_clone(arena, nodes);
    filtered->unresolvable = bitset_in(arena, nodes.n_words);
    filtered->noted = bitset_in(arena, nodes.n_words);
    filtered->furthest = bitset_in(arena, nodes.n_words);
    return filtered;
}

static struct tally *find_tally(const struct filter_result *filtered, const char *reason)
{
    struct tally *found = filtered->tallies;
    while (found && !string_equals(found->reason, reason))
        found = found->next;
    return found;
}

static void tally(struct filter_result *filtered, const char *reason, uint32_t count)
{
    filtered->rejected_by |= filtered->plugin_bit;
    struct tally *found = find_tally(filtered, reason);
    if (!found && filtered->n_tallies >= MOST_REASONS)
        found = find_tally(filtered, reason = "node(s) had other reasons");
    if (!found) {
        filtered->n_tallies++;
        found = arena_new(filtered->arena, struct tally);
        *found = (struct tally){ .reason = reason, .next = filtered->tallies };
        filtered->tallies = found;
    }
    found->count += count;
}

void filter_result_count(struct filter_result *filtered, struct verdict verdict, uint32_t n_nodes)
{
    for (const struct verdict *each = &verdict; each && n_nodes > 0; each = each->also) {
        bool is_new = filtered->n_tallies < MOST_REASONS && !find_tally(filtered, each->reason);
        tally(filtered, is_new ? arena_strdup(filtered->arena, each->reason) : each->reason, n_nodes);
    }
}

VECTORISED(mark_rejected,
           (struct filter_result * filtered, struct bitset nodes, uint64_t flip, uint64_t unresolvable,
            uint32_t *result),
           (filtered, nodes, flip, unresolvable, result))
{
    const uint64_t *running = filtered->nodes.words;
    uint64_t *noted = filtered->noted.words, *hopeless = filtered->unresolvable.words;
    uint32_t count = 0;
    for (size_t i = 0; i < nodes.n_words; i++) {
        uint64_t rejected = (nodes.words[i] ^ flip) & running[i];
        count += (uint32_t)__builtin_popcountll(rejected);
        noted[i] |= rejected;
        hopeless[i] |= rejected & unresolvable;
    }
    *result = count;
}

/* With all ones for `flip`, it is for the other nodes. False if none of them is in the running. */
static bool note(struct filter_result *filtered, struct bitset nodes, uint64_t flip, struct verdict verdict)
{
    if (flip ? bitset_is_within(filtered->nodes, nodes) : !bitset_meets(filtered->nodes, nodes))
        return false;
    uint32_t count;
    mark_rejected(filtered, nodes, flip, verdict.code == VERDICT_UNRESOLVABLE ? UINT64_MAX : 0, &count);
    tally(filtered, verdict.reason, count);
    return true;
}

void filter_result_note(struct filter_result *filtered, struct bitset nodes, struct verdict verdict)
{
    note(filtered, nodes, 0, verdict);
}

void filter_result_settle(struct filter_result *filtered)
{
    bitset_subtract(filtered->nodes, filtered->noted);
    bitset_clear(filtered->noted);
}

void filter_result_reject(struct filter_result *filtered, struct bitset nodes, struct verdict verdict)
{
    if (note(filtered, nodes, 0, verdict))
        filter_result_settle(filtered);
}

void filter_result_keep(struct filter_result *filtered, struct bitset nodes, struct verdict verdict)
{
    if (note(filtered, nodes, UINT64_MAX, verdict))
        filter_result_settle(filtered);
}

void filter_result_apply(struct filter_result *filtered, uint32_t slot, struct verdict verdict)
{
    if (verdict_passes(verdict))
        return;
    bitset_remove(filtered->nodes, slot);
    if (!verdict_rejects(verdict)) {
        filtered->error = verdict.reason;
        return;
    }
    if (verdict.code == VERDICT_UNRESOLVABLE)
        bitset_add(filtered->unresolvable, slot);
    for (const struct verdict *each = &verdict; each; each = each->also)
        tally(filtered, each->reason, 1);
}

void filter_result_reject_all(struct filter_result *filtered, struct verdict verdict)
{
    if (verdict.code == VERDICT_UNRESOLVABLE)
        bitset_unite(filtered->unresolvable, filtered->nodes);
    bitset_clear(filtered->nodes);
    filtered->rejected_by |= filtered->plugin_bit;
    filtered->common_reason = verdict.reason;
}

const char *filter_result_message(const struct filter_result *filtered)
{
    VEC(const char *) parts = { 0 };
    if (filtered->common_reason)
        vec_push(&parts, filtered->common_reason);
    for (const struct tally *each = filtered->tallies; each && !filtered->common_reason; each = each->next)
        vec_push(&parts, arena_printf(filtered->arena, "%u %s", each->count, each->reason));
    vec_sort(&parts, string_compare_indirect); /* As text, so that 10 comes before 2: kube-scheduler's order. */
    cleanup_text struct text reasons = { 0 };
    vec_for_each (part, &parts)
        text_join(&reasons, ", ", *part);
    vec_free(&parts);
    return arena_printf(filtered->arena, "0/%u nodes are available: %s.", filtered->n_nodes, text_string(&reasons));
}
