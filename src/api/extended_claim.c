#include "api/extended_claim.h"

#include <sys/param.h>

#include "api/resources.h"
#include "base/text.h"
#include "base/vec.h"

/* As the API server makes a name from generateName. */
#define SUFFIX_LETTERS "bcdfghjklmnpqrstvwxz2456789"
enum {
    LONGEST_NAME = 253,
    LONGEST_STEM = 58,
    SUFFIX_LENGTH = 5
};

static bool asks_for_any(const Container *container)
{
    const ResourceRequirements *resources = OR_EMPTY(container->resources);
    for (size_t i = 0; i < resources->n_requests; i++)
        if (resource_may_be_devices(resources->requests[i]->key))
            return true;
    return false;
}

/* A request's name counts the container's other resources, but their amounts do not matter. */
static Container *outline_of(const Container *container, struct arena *scratch)
{
    Container *outline = message_create(&container__descriptor, scratch);
    if (!asks_for_any(container))
        return outline;
    outline->name = container->name;
    outline->restart_policy = string_equals(container->restart_policy, "Always") ? container->restart_policy : NULL;
    ResourceRequirements *resources = outline->resources = message_create(&resource_requirements__descriptor, scratch);
    resources->requests = arena_array(scratch, QuantityEntry *, container->resources->n_requests);
    for (; resources->n_requests < container->resources->n_requests; resources->n_requests++) {
        QuantityEntry *entry = resources->requests[resources->n_requests] =
            arena_copy(scratch, container->resources->requests[resources->n_requests], sizeof(*entry));
        entry->value = resource_may_be_devices(entry->key) ? entry->value : NULL;
    }
    return outline;
}

static Container **outlines_of(Container *const *containers, size_t count, struct arena *scratch)
{
    Container **outlines = arena_array(scratch, Container *, count);
    for (size_t i = 0; i < count; i++)
        outlines[i] = outline_of(containers[i], scratch);
    return outlines;
}

ExtendedRequestsShape *extended_requests_shape(const PodSpec *spec, struct arena *scratch)
{
    bool is_needed = false;
    for (size_t i = 0; i < spec->n_init_containers; i++)
        is_needed |= asks_for_any(spec->init_containers[i]);
    for (size_t i = 0; i < spec->n_containers; i++)
        is_needed |= asks_for_any(spec->containers[i]);
    if (!is_needed)
        return NULL;
    ExtendedRequestsShape *shape = message_create(&extended_requests_shape__descriptor, scratch);
    shape->init_containers = outlines_of(spec->init_containers, spec->n_init_containers, scratch);
    shape->n_init_containers = spec->n_init_containers;
    shape->containers = outlines_of(spec->containers, spec->n_containers, scratch);
    shape->n_containers = spec->n_containers;
    return shape;
}

/* One container's wish for one resource. */
struct container_request {
    const Container *container;
    size_t index, position; /* Among the containers, init containers first; and among its resources, by name. */
    int64_t amount;
    bool keeps_running;
    char *name; /* Of its request in the claim, once it has one. */
};

static struct container_request request_of(const ExtendedRequestsShape *shape, size_t index, const char *resource)
{
    bool is_init = index < shape->n_init_containers;
    const Container *container =
        is_init ? shape->init_containers[index] : shape->containers[index - shape->n_init_containers];
    struct container_request request = { container, index, .keeps_running = !is_init || container->restart_policy };
    const ResourceRequirements *resources = OR_EMPTY(container->resources);
    for (size_t i = 0; i < resources->n_requests; i++) {
        int order = strcmp(resources->requests[i]->key, resource);
        request.position += order < 0;
        if (order == 0)
            request.amount = quantity_to_units(quantity_from_message(resources->requests[i]->value, QUANTITY_MAX));
    }
    return request;
}

static void add_request(struct extended_claim *claim, struct container_request *request, const char *class_name,
                        struct arena *arena)
{
    DeviceRequest *added = message_create(&device_request__descriptor, arena);
    added->name = request->name = arena_printf(arena, "container-%zu-request-%zu", request->index, request->position);
    added->exactly = message_create(&exact_request__descriptor, arena);
    added->exactly->device_class_name = arena_strdup(arena, class_name);
    added->exactly->allocation_mode = "ExactCount";
    added->exactly->has_count = true;
    added->exactly->count = request->amount;
    message_append(claim->devices, requests, added, arena);
    claim->n_devices += MIN(request->amount, CLAIM_MOST_DEVICES + 1);
}

typedef VEC(RequestMapping *) mapping_list;

static void add_mapping(mapping_list *mappings, const Container *container, const char *resource, char *request_name,
                        struct arena *arena)
{
    RequestMapping *mapping = message_create(&request_mapping__descriptor, arena);
    mapping->container_name = container->name;
    mapping->resource_name = (char *)resource;
    mapping->request_name = request_name;
    vec_push(mappings, mapping);
}

static void keep_mappings(ExtendedClaimStatus *status, mapping_list *mappings, struct arena *arena)
{
    status->request_mappings = arena_copy(arena, mappings->items, mappings->count * sizeof(*mappings->items));
    status->n_request_mappings = mappings->count;
    vec_free(mappings);
}

/* An init container uses the devices of the containers after it. Those that need more share one request for the rest.
 */
bool extended_claim_add(struct extended_claim *claim, const ExtendedRequestsShape *shape, const char *resource,
                        const char *class_name, struct arena *arena)
{
    if (!claim->devices) {
        claim->devices = message_create(&device_claim__descriptor, arena);
        claim->status = message_create(&extended_claim_status__descriptor, arena);
    }
    mapping_list mappings = { 0 };
    for (size_t i = 0; i < claim->status->n_request_mappings; i++)
        vec_push(&mappings, claim->status->request_mappings[i]);
    struct container_request lasting[CLAIM_MOST_DEVICES + 1], rest = { 0 };
    size_t n_lasting = 0, n_before = claim->devices->n_requests;
    for (size_t i = 0; i < shape->n_init_containers + shape->n_containers && claim->n_devices <= CLAIM_MOST_DEVICES;
         i++) {
        struct container_request request = request_of(shape, i, resource);
        if (request.amount == 0 || !request.keeps_running)
            continue;
        add_request(claim, &request, class_name, arena);
        add_mapping(&mappings, request.container, resource, request.name, arena);
        lasting[n_lasting++] = request;
    }
    for (size_t i = 0; i < shape->n_init_containers; i++) {
        struct container_request request = request_of(shape, i, resource);
        for (size_t j = 0; j < n_lasting && request.amount > 0 && !request.keeps_running; j++) {
            if (lasting[j].index < i)
                continue;
            add_mapping(&mappings, request.container, resource, lasting[j].name, arena);
            request.amount -= lasting[j].amount;
        }
        if (request.keeps_running || request.amount <= 0)
            continue;
        add_mapping(&mappings, request.container, resource, NULL, arena);
        rest = request.amount > rest.amount ? request : rest;
    }
    if (rest.amount > 0)
        add_request(claim, &rest, class_name, arena);
    vec_for_each (mapping, &mappings)
        (*mapping)->request_name = (*mapping)->request_name ? (*mapping)->request_name : rest.name;
    keep_mappings(claim->status, &mappings, arena);
    return claim->devices->n_requests > n_before;
}

static int compare_requests(const void *a, const void *b)
{
    return strcmp((*(DeviceRequest *const *)a)->name, (*(DeviceRequest *const *)b)->name);
}

/* Berth completes the name itself, so that a request whose reply is lost can be repeated or undone. */
static char *complete_name(const char *stem, uint64_t draw, struct arena *arena)
{
    char suffix[SUFFIX_LENGTH + 1] = "";
    for (int i = 0; i < SUFFIX_LENGTH; i++)
        suffix[i] = SUFFIX_LETTERS[random_below(&draw, strlen(SUFFIX_LETTERS))];
    return arena_printf(arena, "%.*s%s", LONGEST_STEM, stem, suffix);
}

ResourceClaim *extended_claim_finish(struct extended_claim *claim, const struct object *pod, uint64_t draw,
                                     struct arena *arena)
{
    qsort(claim->devices->requests, claim->devices->n_requests, sizeof(DeviceRequest *), compare_requests);
    OwnerReference *owner = message_create(&owner_reference__descriptor, arena);
    owner->api_version = "v1";
    owner->kind = "Pod";
    owner->name = (char *)pod->name;
    owner->uid = (char *)pod->uid;
    owner->has_controller = owner->controller = true;
    ResourceClaim *message = message_create(&resource_claim__descriptor, arena);
    ObjectMeta *meta = message->metadata = message_create(&object_meta__descriptor, arena);
    meta->generate_name = arena_printf(arena, "%s-extended-resources-", pod->name);
    meta->generate_name = strlen(meta->generate_name) > LONGEST_NAME ? NULL : meta->generate_name;
    meta->name = claim->status->resource_claim_name =
        complete_name(string_or(meta->generate_name, pod->name), draw, arena);
    meta->namespace_ = (char *)pod->ns;
    message_set(meta, annotations, ANNOTATION_EXTENDED_CLAIM, "true", arena);
    message_append(meta, owner_references, owner, arena);
    message_append(meta, finalizers, CLAIM_FINALIZER, arena);
    message->spec = message_create(&resource_claim_spec__descriptor, arena);
    message->spec->devices = claim->devices;
    return message;
}
