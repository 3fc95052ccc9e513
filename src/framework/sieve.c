#include "framework/sieve.h"

#include "base/text.h"
#include "base/vec.h"

/* An extender may give each node a reason of its own, and the message must fit in a pod's status. */
enum {
    MOST_REASONS = 64
};

struct sieve *sieve_create(struct bitset nodes, struct arena *arena)
{
    struct sieve *sieve = arena_new(arena, struct sieve);
    sieve->arena = arena;
    sieve->n_nodes = bitset_count(nodes);
    sieve->nodes = bitset_clone(arena, nodes);
    sieve->unresolvable = bitset_in(arena, nodes.n_words);
    sieve->noted = bitset_in(arena, nodes.n_words);
    sieve->furthest = bitset_in(arena, nodes.n_words);
    return sieve;
}

static struct tally *find_tally(const struct sieve *sieve, const char *reason)
{
    struct tally *found = sieve->tallies;
    while (found && !string_equals(found->reason, reason))
        found = found->next;
    return found;
}

static void tally(struct sieve *sieve, const char *reason, uint32_t count)
{
    sieve->rejected_by |= sieve->plugin_bit;
    struct tally *found = find_tally(sieve, reason);
    if (!found && sieve->n_tallies >= MOST_REASONS)
        found = find_tally(sieve, reason = "node(s) had other reasons");
    if (!found) {
        sieve->n_tallies++;
        found = arena_new(sieve->arena, struct tally);
        *found = (struct tally){ .reason = reason, .next = sieve->tallies };
        sieve->tallies = found;
    }
    found->count += count;
}

static void note(struct sieve *sieve, struct bitset nodes, uint64_t flip, struct verdict verdict)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < nodes.n_words; i++) {
        uint64_t rejected = (nodes.words[i] ^ flip) & sieve->nodes.words[i];
        if (!rejected)
            continue;
        count += (uint32_t)__builtin_popcountll(rejected);
        sieve->noted.words[i] |= rejected;
        if (verdict.code == VERDICT_UNRESOLVABLE)
            sieve->unresolvable.words[i] |= rejected;
    }
    if (count > 0)
        tally(sieve, verdict.reason, count);
}

void sieve_note(struct sieve *sieve, struct bitset nodes, struct verdict verdict)
{
    note(sieve, nodes, 0, verdict);
}

void sieve_settle(struct sieve *sieve)
{
    bitset_subtract(sieve->nodes, sieve->noted);
    bitset_clear(sieve->noted);
}

void sieve_reject(struct sieve *sieve, struct bitset nodes, struct verdict verdict)
{
    note(sieve, nodes, 0, verdict);
    sieve_settle(sieve);
}

void sieve_keep(struct sieve *sieve, struct bitset nodes, struct verdict verdict)
{
    note(sieve, nodes, UINT64_MAX, verdict);
    sieve_settle(sieve);
}

void sieve_apply(struct sieve *sieve, uint32_t slot, struct verdict verdict)
{
    if (verdict_passes(verdict))
        return;
    bitset_remove(sieve->nodes, slot);
    if (!verdict_rejects(verdict)) {
        sieve->error = verdict.reason;
        return;
    }
    if (verdict.code == VERDICT_UNRESOLVABLE)
        bitset_add(sieve->unresolvable, slot);
    for (const struct verdict *each = &verdict; each; each = each->also)
        tally(sieve, each->reason, 1);
}

void sieve_reject_all(struct sieve *sieve, struct verdict verdict)
{
    if (verdict.code == VERDICT_UNRESOLVABLE)
        bitset_unite(sieve->unresolvable, sieve->nodes);
    bitset_clear(sieve->nodes);
    sieve->rejected_by |= sieve->plugin_bit;
    sieve->common_reason = verdict.reason;
}

const char *sieve_message(const struct sieve *sieve)
{
    VEC(const char *) parts = { 0 };
    if (sieve->common_reason)
        vec_push(&parts, sieve->common_reason);
    for (const struct tally *each = sieve->tallies; each && !sieve->common_reason; each = each->next)
        vec_push(&parts, arena_printf(sieve->arena, "%u %s", each->count, each->reason));
    vec_sort(&parts, string_compare_indirect); /* As text, so that 10 comes before 2: kube-scheduler's order. */
    cleanup_text struct text reasons = { 0 };
    vec_for_each (part, &parts)
        text_join(&reasons, ", ", *part);
    vec_free(&parts);
    return arena_printf(sieve->arena, "0/%u nodes are available: %s.", sieve->n_nodes, text_string(&reasons));
}
