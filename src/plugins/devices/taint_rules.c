/* The taints that DeviceTaintRules add to devices. */
#include "plugins/devices/devices.h"

/* A rule of 1.34 may select by class. */
void taint_rules_follow(struct devices *devices, const struct change *change)
{
    if (change->what == CHANGE_OBJECT(KIND_DEVICE_TAINT_RULE) ? change->before || change->after
                                                              : devices->rules_epoch > 0)
        devices->rules_epoch++;
}

/* Where Berth cannot tell, the device counts as tainted. False if *budget runs out. */
static bool narrow_by_selectors(struct devices *devices, const struct device_taint_rule *rule, struct slice_info *info,
                                device_mask *named, int64_t *budget)
{
    const struct device_class *class = cache_find_object(devices->run.cache, KIND_DEVICE_CLASS, NULL, rule->class_name);
    if (rule->class_name && !class)
        *named = 0;
    if (*named == 0 || (!class && rule->selectors.count == 0))
        return true;
    const struct selection *selection = selections_get(
        &devices->selections, class ? class->selectors : (struct device_selectors){ 0 }, rule->selectors);
    if (selection_problem(selection) < selection->count)
        return true;
    const struct match_cache *cached = selection_apply(selection, info, *named, budget);
    bool is_known = (*named & ~cached->known) == 0;
    *named &= cached->matches;
    return is_known;
}

bool taint_rules_apply(struct devices *devices, struct slice_info *info, int64_t *budget)
{
    if (info->rules_epoch == devices->rules_epoch)
        return true;
    if (*budget <= 0)
        return false;
    const struct resource_slice *slice = info->slice;
    const struct device_taint_rule *rule;
    info->taints.count = info->n_own_taints;
    for (uint32_t cursor = 0; (rule = cache_next_object(devices->run.cache, KIND_DEVICE_TAINT_RULE, &cursor));) {
        device_mask named = 0;
        bool may_match = (rule->taint.effect & TAINT_REPELS) && (!rule->pool || rule->pool == slice->pool);
        for (size_t i = 0; may_match && i < slice->n_devices; i++)
            named |= taint_rule_names(rule, slice, &slice->devices[i]) ? DEVICE_BIT(i) : 0;
        *budget -= 1 + (may_match ? (int64_t)slice->n_devices / 4 : 0);
        if (!narrow_by_selectors(devices, rule, info, &named, budget))
            return false;
        if (named != 0)
            vec_push(&info->taints, (struct slice_taint){ rule->taint, named });
    }
    info->rules_epoch = devices->rules_epoch;
    return true;
}

device_mask slice_barred_devices(const struct slice_info *info, struct tolerations tolerations)
{
    device_mask barred = 0;
    vec_for_each (each, &info->taints)
        if ((each->devices & ~barred) != 0 && !tolerates(tolerations, &each->taint))
            barred |= each->devices;
    return barred;
}
