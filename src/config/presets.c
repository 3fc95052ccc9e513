/* presets.c: the strategies, each written as a profile. Only their `score` lists and args count. */
#include "base/suggest.h"
#include "config/plan.h"

const char *const config_strategies[] = { "default", "pack", "gpu", "first-fit", "most-free", NULL };

/* In the order of their names. */
static const char *const presets[ARRAY_LEN(config_strategies) - 1] = {
    "pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: LeastAllocated}}}]",

    /* The two disabled scores, and the built-in spread constraints, can each favour an empty node by more than
     * MostAllocated favours a used one. Constraints that a pod or the file spells out still count, up to SpreadLimit,
     * whose weight is above the sum of the others. */
    "plugins:\n"
    "  score:\n"
    "    disabled: [{name: NodeResourcesBalancedAllocation}, {name: ImageLocality}]\n"
    "    enabled: [{name: SpreadLimit, weight: 20}]\n"
    "pluginConfig:\n"
    "- {name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}\n"
    "- {name: PodTopologySpread, args: {defaultingType: List}}",

    /* One GPU is worth 600, and the scores that spread differ by 500 at most. Preferences about nodes are
     * raised as much, so that a pod still gets the model or zone that it asks for. The next alternative of a claim
     * scores 13 less, which must outweigh the 40 by which packing differs for a pod with claims. */
    "plugins:\n"
    "  score:\n"
    "    enabled:\n"
    "    - {name: TaintToleration, weight: 1800}\n"
    "    - {name: NodeAffinity, weight: 1200}\n"
    "    - {name: DynamicResources, weight: 2000}\n"
    "    - {name: ResourcePacking, weight: 600}\n"
    "pluginConfig: [{name: ResourcePacking, args: {scoring: LeastStranding}}]",

    "plugins: {score: {disabled: [{name: '*'}], enabled: [{name: FirstFit}]}}",

    "plugins: {score: {disabled: [{name: '*'}], enabled: [{name: MostFree}]}}",
};

const struct value *preset_read(const char *strategy, struct arena *arena, struct error *err)
{
    int index = name_index(strategy, config_strategies);
    if (index < 0) {
        error_format(err, "unknown strategy \"%.100s\"; %s", strategy, suggest(strategy, config_strategies).text);
        return NULL;
    }
    const char *name = arena_printf(arena, "strategy %s", strategy);
    const struct value *documents = document_read_text(arena, name, presets[index], strlen(presets[index]), err);
    return documents ? documents->items[0] : NULL;
}
