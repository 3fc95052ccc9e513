#include "core/device_rig.h"

#include <ctype.h>

#include "api/to_json.h"

struct device_rig device_rig_create(const char *profile)
{
    struct device_rig rig = { .rig = rig_create(profile) };
    rig_put(rig.rig, KIND_DEVICE_CLASS,
            "{metadata: {name: gpu}, spec: {selectors: [{cel: {expression: 'device.driver == \"d.example\"'}}]}}");
    return rig;
}

void device_rig_destroy(struct device_rig *rig)
{
    text_free(&rig->steps);
    rig_destroy(rig->rig);
}

void put_gpu_node(struct device_rig *rig, const char *name, const char *devices, const char *labels)
{
    cleanup_text struct text list = { 0 };
    int count = 0;
    for (const char *each = devices; *each; each++) {
        text_printf(&list, "{name: gpu%d, attributes: {model: {string: '%c'}", count++, *each);
        if (isdigit((unsigned char)each[1]))
            text_printf(&list, ", bus: {int: %c}", *++each);
        text_add(&list, "}}, ");
    }
    rig_node(rig->rig, name, "cpu: 4", labels, "");
    rig_put(rig->rig, KIND_RESOURCE_SLICE,
            "{metadata: {name: %s}, spec: {driver: d.example, nodeName: %s, pool: {name: %s, resourceSliceCount: 1}, "
            "devices: [%s]}}",
            name, name, name, text_string(&list));
}

void show_claim(struct device_rig *rig, struct stored_claim *claim)
{
    cleanup_text struct text consumers = { 0 };
    for (size_t i = 0; i < ARRAY_LEN(claim->consumers); i++)
        if (claim->consumers[i])
            text_printf(&consumers, "{uid: %s}, ", claim->consumers[i]);
    rig_put(rig->rig, KIND_RESOURCE_CLAIM,
            "{metadata: {name: %s, uid: claim-%s, resourceVersion: '%u', finalizers: [%s], %s}, spec: {devices: {%s}}, "
            "status: {allocation: %s, reservedFor: [%s]}}",
            claim->name, claim->name, ++claim->version, claim->has_finalizer ? CLAIM_FINALIZER : "", claim->metadata,
            claim->devices, string_or(claim->allocation, "null"), text_string(&consumers));
}

static struct stored_claim *add_claim(struct device_rig *rig, const char *name, const char *devices,
                                      const char *metadata)
{
    assert_true(rig->n_claims < ARRAY_LEN(rig->claims));
    struct stored_claim *claim = &rig->claims[rig->n_claims++];
    *claim = (struct stored_claim){ .name = name, .metadata = metadata, .devices = devices };
    show_claim(rig, claim);
    return claim;
}

struct stored_claim *put_claim(struct device_rig *rig, const char *name, const char *devices)
{
    return add_claim(rig, name, devices, "");
}

void allocate_claim(struct device_rig *rig, struct stored_claim *claim, const char *node, const char *device,
                    const char *consumer)
{
    claim->has_finalizer = device != NULL;
    claim->consumers[0] = consumer;
    claim->allocation =
        device ? arena_printf(
                     &rig->rig->arena,
                     "{devices: {results: [{request: r, driver: d.example, pool: %s, device: %s}]}, nodeSelector: "
                     "{nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [%s]}]}]}}",
                     node, device, node)
               : NULL;
    show_claim(rig, claim);
}

struct stored_pod *put_device_pod(struct device_rig *rig, const char *name, const char *devices, const char *metadata,
                                  const char *spec)
{
    struct arena *arena = &rig->rig->arena;
    struct stored_pod *pod =
        rig_pod(rig->rig, name, "cpu: 1", metadata,
                arena_printf(arena, "resourceClaims: [{name: c, resourceClaimTemplateName: t}], %s", spec));
    add_claim(rig, pod->name, devices, arena_printf(arena, "ownerReferences: [{uid: %s, controller: true}]", name));
    pod->status = arena_printf(arena, "resourceClaimStatuses: [{name: c, resourceClaimName: %s}]", name);
    rig_show(rig->rig, pod);
    return pod;
}

struct stored_claim *claim_named(struct device_rig *rig, const char *name)
{
    for (size_t i = 0; i < rig->n_claims; i++)
        if (string_equals(rig->claims[i].name, name))
            return &rig->claims[i];
    fail_msg("no claim is named %s", name);
    abort();
}

static const struct value *parse(struct device_rig *rig, const char *text)
{
    struct error err;
    const struct value *documents = document_read_text(&rig->rig->arena, "test", text, strlen(text), &err);
    assert_non_null(documents);
    return documents->items[0];
}

static void set_consumer(struct stored_claim *claim, const char *from, const char *to)
{
    for (size_t i = 0; i < ARRAY_LEN(claim->consumers); i++) {
        if (string_equals(claim->consumers[i], from)) {
            claim->consumers[i] = to;
            return;
        }
    }
}

static const char *patch_status(struct device_rig *rig, struct stored_claim *claim, const struct value *status)
{
    const struct value *allocation = value_get(status, "allocation"), *consumers = value_get(status, "reservedFor");
    if (!consumers) {
        claim->allocation = NULL;
        memset(claim->consumers, 0, sizeof(claim->consumers));
        return "deallocate";
    }
    const char *uid = value_get(consumers->items[0], "uid")->text;
    set_consumer(claim, uid, NULL);
    if (value_get(consumers->items[0], "$patch"))
        return "leave";
    set_consumer(claim, NULL, uid);
    if (!allocation)
        return "join";
    cleanup_free char *json = json_finish(value_to_json(allocation));
    claim->allocation = arena_strdup(&rig->rig->arena, json);
    return "allocate";
}

int apply_claim_patch(struct device_rig *rig, const struct action *action)
{
    const struct value *patch = parse(rig, action->body), *metadata = value_get(patch, "metadata");
    bool is_list = patch->type == VALUE_LIST;
    const struct value *version =
        is_list ? value_get(patch->items[0], "value") : value_get(metadata, "resourceVersion");
    const struct value *status = is_list ? value_get(patch->items[1], "value") : value_get(patch, "status");
    const char *name = strstr(action->path, "/resourceclaims/") + strlen("/resourceclaims/");
    struct stored_claim *claim = claim_named(rig, arena_strndup(&rig->rig->arena, name, strcspn(name, "/")));
    if (version && strtoul(version->text, NULL, 10) != claim->version)
        return 409;
    if (!status)
        claim->has_finalizer = value_get(metadata, "finalizers") != NULL;
    text_join(&rig->steps, " ",
              status                 ? patch_status(rig, claim, status)
              : claim->has_finalizer ? "protect"
                                     : "unprotect");
    show_claim(rig, claim);
    return 200;
}

struct action copy_of_patch(struct device_rig *rig, const struct action *action)
{
    return (struct action){ .path = arena_strdup(&rig->rig->arena, action->path),
                            .body = arena_strdup(&rig->rig->arena, action->body) };
}

void settle_until(struct device_rig *rig, const char *text)
{
    for (int turns = 0; rig_step(rig->rig), rig->rig->outbox.count > 0; turns++) {
        assert_true(turns < 10000);
        const struct action *next = rig->rig->outbox.items[0];
        if (text && strstr(next->type == ACTION_BIND ? "Binding" : string_or(next->body, ""), text))
            return;
        struct action *action = rig_take(rig->rig, next->type);
        if (action->path && strstr(action->path, "/resourceclaims/") && !action_is_cancelled(action))
            rig_answer(action, apply_claim_patch(rig, action));
        else
            rig_serve(rig->rig, action);
    }
    assert_null(text);
}

void pass_time(struct device_rig *rig, int64_t duration)
{
    int64_t end = rig->rig->now + duration;
    for (settle_until(rig, NULL); rig->rig->now < end; settle_until(rig, NULL)) {
        int64_t next = scheduler_next_deadline(rig->rig->scheduler);
        rig->rig->now = next < end ? next : end;
    }
}

const char *claim_devices(struct device_rig *rig, const char *name)
{
    const char *allocation = claim_named(rig, name)->allocation;
    const struct value *results =
        allocation ? value_get(value_get(parse(rig, allocation), "devices"), "results") : NULL;
    cleanup_text struct text text = { 0 };
    for (size_t i = 0; results && i < results->count; i++)
        text_join(&text, " ",
                  arena_printf(&rig->rig->arena, "%s=%s", value_get(results->items[i], "request")->text,
                               value_get(results->items[i], "device")->text));
    return arena_strdup(&rig->rig->arena, text_string(&text));
}
