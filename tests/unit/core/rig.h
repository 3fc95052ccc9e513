/* rig.h: the sandbox, run one step at a time, with faults: replies that are late, lost or refusals, and a watch that
 * stalls. Objects are written as the insides of YAML flow maps. */
#pragma once
#include "base/clock.h"
#include "sandbox/sandbox.h"
#include "unit.h"

/* A pod as the server holds it. Its uid is its name. */
struct stored_pod {
    const char *name, *metadata, *spec, *status;
    const char *node, *reason, *message, *nominated;
    int64_t created; /* If not 0, its creationTimestamp. */
    int64_t gone_by; /* Not 0 once it is terminating. */
    bool is_victim, gone;
    bool is_stuck;              /* For worlds: no kubelet will confirm its deletion. */
    bool is_behind, shown_gone; /* It changed while the watch was stalled; its deletion has been shown. */
    unsigned n_verdicts;
    const struct object *shown;    /* Its last version, */
    const struct pod_info *entry;  /* and what the cache made of that. It is stale once rig_shown() gives NULL. */
    const struct object *finished; /* As rig_show_finished() showed it, or NULL. */
};

struct rig {
    union {
        struct sandbox sandbox;
        struct { /* Short names for its first members. */
            struct scheduler *scheduler;
            struct cache *cache;
            int64_t now;
            action_list outbox;
            unsigned n_attempts;
        };
    };
    struct arena arena;
    struct config *config;
    unsigned version;
    VEC(struct stored_pod *) pods;
    struct text events;  /* "reason pod: note;" for each. */
    struct text patches; /* "path body;" for each patch of another kind. */
    /* If false they succeed and change nothing, and the test shows their results. If true, `sandbox.provisioner` says
     * how claims get bound. */
    bool applies_patches;
    kind_set unlisted;               /* The KIND_BIT()s that rig_start() does not make current. */
    int bind_status;                 /* If not 0, every Binding is refused with it. */
    bool watch_stalled;              /* Changes to pods are stored but not shown. */
    bool (*decide)(struct rig *rig); /* If set, it stands in for scheduler_decide_next(). */
    void *context;
};

/* `profile` is the inside of the one element of `profiles`. Change rig->config, if need be, before rig_start(). */
struct rig *rig_configure(const char *profile);
void rig_start(struct rig *rig);
struct rig *rig_create(const char *profile);
/* A new scheduler lists the cluster, forwards or backwards. What the old one had yet to send is lost. */
void rig_restart(struct rig *rig, bool backwards);
/* Also checks that every interned string has been freed, once no other rig is left. */
void rig_destroy(struct rig *rig);
void rig_destroy_indirect(struct rig **rig);
#define cleanup_rig cleanup(rig_destroy_indirect)

/* Any kind but Pod, from a whole document. */
void rig_put(struct rig *rig, enum kind kind, const char *format, ...) PRINTF_LIKE(3, 4);
void rig_delete(struct rig *rig, enum kind kind, const char *ns, const char *name);
/* With room for 110 pods and a hostname label. */
void rig_node(struct rig *rig, const char *name, const char *allocatable, const char *labels, const char *spec);

/* One of ours unless `spec` has a schedulerName. `requests` goes in its one container, unless `spec` has its own. */
struct stored_pod *rig_pod(struct rig *rig, const char *name, const char *requests, const char *metadata,
                           const char *spec);
struct stored_pod *rig_resident(struct rig *rig, const char *name, const char *node, const char *requests,
                                const char *metadata, const char *spec);
/* The pod's strings must last as long as the rig. */
struct stored_pod *rig_add(struct rig *rig, struct stored_pod pod);
/* Shows the scheduler the pod as it is stored now. */
void rig_show(struct rig *rig, struct stored_pod *pod);
/* The same through the watch of finished members, which never stalls. */
void rig_show_finished(struct rig *rig, struct stored_pod *pod);
void rig_delete_pod(struct rig *rig, struct stored_pod *pod);

/* One attempt; false if no pod is ready. */
bool rig_decide(struct rig *rig);
/* Lets the scheduler do all that it can without a reply. */
void rig_step(struct rig *rig);
/* Takes the oldest action, which must be of that type, out of the outbox. */
struct action *rig_take(struct rig *rig, enum action_type type);
/* Does what the server would, without answering; and answers, without doing anything. */
void rig_apply(struct rig *rig, const struct action *action);
void rig_answer(struct action *action, int status);
/* Does both. */
void rig_serve(struct rig *rig, struct action *action);
/* Steps and serves until nothing is left to do now; and the same as time passes. */
void rig_settle(struct rig *rig);
void rig_pass(struct rig *rig, int64_t duration);

/* Millicores charged to the node. */
int64_t rig_cpu_charged(const struct rig *rig, const char *node);

/* Where the pod is, or else why it is not. */
const char *rig_outcome(const struct stored_pod *pod);

/* The version that the scheduler knows, or NULL. */
static inline const struct pod *rig_shown(const struct stored_pod *pod)
{
    return pod->shown_gone ? NULL : (const struct pod *)pod->shown;
}

static inline bool pod_is_ours(const struct pod *pod)
{
    return string_equals(pod->common->scheduler_name, "berth");
}

#define assert_on(pod, name) assert_string_equal(rig_outcome(pod), (name))
#define assert_refused(pod, saying)                  \
    do {                                             \
        const struct stored_pod *refused = (pod);    \
        assert_null(refused->node);                  \
        assert_contains(refused->message, (saying)); \
    } while (0)
