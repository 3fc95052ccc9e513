/* One gang for each replica of a LeaderWorkerSet. */
#include "api/gangs/adapter.h"
#include "api/unsupported.h"

#define KEY(name) "leaderworkerset.sigs.k8s.io/" name

/* The workers of a replica may be created only once its leader is bound or ready, so a leader asks for no others
 * unless the LeaderWorkerSet says that they come at once. */
static bool read_member(const ObjectMeta *meta, UNUSED const PodSpec *spec, MembershipShape *shape,
                        struct arena *scratch)
{
    char *name = label_of(meta, KEY("name"));
    const char *index = name ? label_of(meta, KEY("group-index")) : NULL;
    const char *given = index ? annotation_of(meta, KEY("size")) : NULL;
    if (!given)
        return false;
    /* In a rolling update, a new leader meets the old one's workers. */
    const char *revision = label_of(meta, KEY("template-revision-hash"));
    shape->object = name;
    shape->gang = arena_printf(scratch, "%s/%s%s%s", name, index, revision ? "/" : "", string_or(revision, ""));
    read_minimum("annotation " KEY("size"), given, shape, scratch);
    if (shape->minimum > 0 && string_equals(label_of(meta, KEY("worker-index")), "0")) {
        shape->size = annotation_of(meta, KEY("exclusive-topology")) ? 1 : shape->minimum;
        shape->minimum = 1;
    }
    return true;
}

static void move_member(Pod *pod, const char *suffix, struct arena *arena)
{
    extend_label(pod->metadata, KEY("group-index"), suffix, arena);
}

void leader_worker_set_convert(struct object *object, const void *message, UNUSED struct arena *arena,
                               UNUSED struct arena *scratch)
{
    const LeaderWorkerSet *wire = message;
    const char *policy = string_or(OR_EMPTY(wire->spec)->startup_policy, "LeaderCreated");
    ((struct gang_object *)object)->terms = (struct gang_terms){
        .is_created_at_once =
            string_equals(policy, "LeaderCreated") && !annotation_of(wire->metadata, KEY("exclusive-topology")),
        .problem = annotation_of(wire->metadata, ANNOTATION_KAI_REQUIRED_TOPOLOGY)
                       ? "its LeaderWorkerSet has the annotation " ANNOTATION_KAI_REQUIRED_TOPOLOGY
                         ", which Berth does not support; give its pods " ANNOTATION_REQUIRED_TOPOLOGY " instead"
                       : NULL,
    };
}

const struct gang_adapter leader_worker_set_adapter = {
    .kind = KIND_LEADER_WORKER_SET,
    .missing = "none of its pods has a valid annotation " KEY("size"),
    .read = read_member,
    .move = move_member,
};
