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

void put_pool(struct device_rig *rig, const char *name, const char *more)
{
    rig_put(rig->rig, KIND_RESOURCE_SLICE,
            "{metadata: {name: %s}, spec: {driver: d.example, pool: {name: %s, resourceSliceCount: 1}, %s}}", name,
            name, more);
}

void show_claim(struct device_rig *rig, struct stored_claim *claim)
{
    cleanup_text struct text consumers = { 0 };
    for (size_t i = 0; i < ARRAY_LEN(claim->consumers); i++)
        if (claim->consumers[i])
            text_printf(&consumers, "{uid: %s}, ", claim->consumers[i]);
    rig_put(rig->rig, KIND_RESOURCE_CLAIM,
            "{metadata: {name: %s, uid: claim-%s, resourceVersion: '%u', finalizers: [%s], %s}, spec: {devices: {%s}}, "
            "status: {allocation: %s, reservedFor: [%s], devices: [%s]}}",
            claim->name, claim->name, ++claim->version, claim->has_finalizer ? CLAIM_FINALIZER : "", claim->metadata,
            claim->devices, string_or(claim->allocation, "null"), text_string(&consumers),
            string_or(claim->reports, ""));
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

struct stored_claim *put_allocated_claim(struct device_rig *rig, const char *name, const char *results)
{
    struct stored_claim *claim = put_claim(rig, name, "");
    claim->has_finalizer = true;
    claim->consumers[0] = "somebody";
    claim->allocation = arena_printf(&rig->rig->arena, "{devices: {results: [%s]}}", results);
    show_claim(rig, claim);
    return claim;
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
    for (size_t i = rig->n_claims; i-- > 0;)
        if (string_equals(rig->claims[i].owner, name))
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

static const char *step_of(const struct action *action, const struct resource_claim *result)
{
    static const char *const words[] = { [CLAIM_EDIT_ADD_FINALIZER] = "protect",
                                         [CLAIM_EDIT_DROP_FINALIZER] = "unprotect",
                                         [CLAIM_EDIT_JOIN] = "join",
                                         [CLAIM_EDIT_LEAVE] = "leave" };
    return string_or(words[action->claim_edit], result->allocation ? "allocate" : "deallocate");
}

/* The cache keeps too little of an allocation to write it out again. */
static const char *allocation_in(struct device_rig *rig, const struct action *action)
{
    const struct value *status = value_get(parse(rig, action->body)->items[1], "value");
    cleanup_free char *json = json_finish(value_to_json(value_get(status, "allocation")));
    return arena_strdup(&rig->rig->arena, json);
}

/* In place of the sandbox, which takes a claim's devices to be ready once a pod has joined it. */
static int join_and_await_drivers(struct device_rig *rig, const struct action *action)
{
    struct stored_claim *claim = claim_named(rig, action->claim->name);
    bool allocates = action->claim_edit == CLAIM_EDIT_NONE;
    if (allocates && action->claim != cache_find_object(rig->rig->cache, KIND_RESOURCE_CLAIM, action->claim->ns,
                                                        action->claim->name))
        return 409;
    const struct value *patch = parse(rig, action->body);
    const struct value *status = allocates ? value_get(patch->items[1], "value") : value_get(patch, "status");
    size_t n_consumers = 0;
    while (claim->consumers[n_consumers])
        n_consumers++;
    claim->consumers[n_consumers] = value_get(value_get(status, "reservedFor")->items[0], "uid")->text;
    claim->allocation = allocates ? allocation_in(rig, action) : claim->allocation;
    text_join(&rig->steps, " ", allocates ? "allocate" : "join");
    show_claim(rig, claim);
    return 200;
}

int apply_claim_patch(struct device_rig *rig, const struct action *action)
{
    if (rig->awaits_drivers && (action->claim_edit == CLAIM_EDIT_JOIN || strstr(action->body, "allocationTimestamp")))
        return join_and_await_drivers(rig, action);
    int status = sandbox_apply(&rig->rig->sandbox, action);
    if (status != 200)
        return status;
    const struct object *name = action->claim;
    const struct resource_claim *result = cache_find_object(rig->rig->cache, KIND_RESOURCE_CLAIM, name->ns, name->name);
    struct stored_claim *claim = claim_named(rig, name->name);
    text_join(&rig->steps, " ", step_of(action, result));
    claim->has_finalizer = result->has_finalizer;
    if (action->claim_edit == CLAIM_EDIT_NONE)
        claim->allocation = result->allocation ? allocation_in(rig, action) : NULL;
    claim->reports = claim->allocation ? claim->reports : NULL;
    for (size_t i = 0; i < ARRAY_LEN(claim->consumers); i++)
        claim->consumers[i] = i < result->n_consumers ? arena_strdup(&rig->rig->arena, result->consumers[i]) : NULL;
    return status;
}

struct action copy_of_patch(struct device_rig *rig, const struct action *action)
{
    arena_defer(&rig->rig->arena, object_unref, object_ref(action->claim));
    return (struct action){ .type = ACTION_REQUEST,
                            .path = arena_strdup(&rig->rig->arena, action->path),
                            .body = arena_strdup(&rig->rig->arena, action->body),
                            .claim_edit = action->claim_edit,
                            .claim = action->claim };
}

void note_creation(struct device_rig *rig, const struct action *action)
{
    assert_true(rig->n_claims < ARRAY_LEN(rig->claims));
    const char *body = arena_strdup(&rig->rig->arena, action->body);
    const struct value *metadata = value_get(parse(rig, body), "metadata");
    rig->claims[rig->n_claims++] = (struct stored_claim){
        .name = value_get(metadata, "name")->text,
        .ns = value_get(metadata, "namespace")->text,
        .owner = value_get(value_get(metadata, "ownerReferences")->items[0], "name")->text,
        .created = body,
    };
}

static void serve(struct device_rig *rig, struct action *action)
{
    bool is_write = action->type == ACTION_REQUEST && action->body && !action_is_cancelled(action);
    if (is_write && action->claim) {
        rig_answer(action, apply_claim_patch(rig, action));
    } else if (is_write && strstr(action->path, "/resourceclaims")) {
        bool creates = string_equals(action->method, "POST");
        if (creates)
            note_creation(rig, action);
        text_join(&rig->steps, " ", creates ? "create" : "delete");
        sandbox_serve(&rig->rig->sandbox, action);
    } else {
        if (is_write && strstr(action->body, "extendedResourceClaimStatus")) {
            rig->pod_status = arena_strdup(&rig->rig->arena, action->body);
            text_join(&rig->steps, " ", strstr(action->body, "requestMappings") ? "map" : "unmap");
        }
        rig_serve(rig->rig, action);
    }
}

void settle_until(struct device_rig *rig, const char *text)
{
    for (int turns = 0; rig_step(rig->rig), rig->rig->outbox.count > 0; turns++) {
        assert_true(turns < 10000);
        const struct action *next = rig->rig->outbox.items[0];
        if (text && strstr(next->type == ACTION_BIND ? "Binding" : string_or(next->body, ""), text))
            return;
        serve(rig, rig_take(rig->rig, next->type));
    }
    assert_null(text);
}

void pass_time(struct device_rig *rig, int64_t duration)
{
    int64_t end = rig->rig->now + duration;
    do
        settle_until(rig, NULL);
    while (sandbox_advance(&rig->rig->sandbox, end));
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
