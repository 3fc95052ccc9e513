/* gangs.h: what the files of Coscheduling share. */
#pragma once
#include "plugins/preemption/clearing.h"

struct gang_args {
    int64_t hold_after;       /* How long a gang waits before it holds room; NEVER if it never does. */
    int64_t replacement_wait; /* How long a lost member's room is kept for its replacement. */
    int64_t backoff;
};

/* It holds a lost member's room. */
struct stand_in {
    struct pod_info entry;
    const char *node_name; /* An atom. */
    int64_t until;
};

/* What is known of a gang beyond the cache. Times are steady. */
struct record {
    uint64_t key;
    struct link dirty_link;
    bool is_dirty, must_wake;
    enum precedence precedence;
    uint64_t standing; /* A hash of its terms and whether it has started; 0 until it is first tended. */
    int64_t last_joined;
    int64_t refused_since; /* 0 unless its last attempt found all its members, but no room. */
    bool is_refused;       /* For that or any other reason. */
    bool wants_to_hold;    /* It has waited long enough, but would not fit even then. */
    int64_t rests_until;
    unsigned n_shifts;   /* Attempts in a row that moved its nominations. */
    const char *message; /* An atom: what its members were last told. */
    const char *reason;
    int64_t quiet_until;
    int64_t hold_patience, hold_until; /* 0 while it holds no room. */
    VEC(struct stand_in *) stand_ins;
    struct map turns; /* In the plan behind its nominations, from 1, by the hash of a uid. */
};

struct records {
    struct cache *cache;
    struct map by_key;
    struct map holders, bereaved; /* Those that hold room, and those with stand-ins. */
    struct list dirty, broken_musters;
    uint64_t n_started, n_refused;
};

/* Members that are alike. */
struct shape {
    uint32_t first, count;        /* In the group cycle's members. */
    struct bitset options;        /* The nodes that one of them fits, as things are. */
    const int64_t *device_copies; /* By slot: how many their free devices would serve. May be NULL. */
};

/* One attempt to start a gang. It lives in the lead's scratch. */
struct lineup {
    struct plugin_run *self;
    struct cycle *first_pod;
    struct group_cycle *group_cycle; /* NULL if the attempt ended before its members were gathered. */
    const struct gang *gang;
    struct record *record;
    const char *name; /* "ns/name" */
    struct gang_terms terms;
    uint32_t n_placed_before;
    size_t need; /* 0 if too few members are there to try. */
    struct shape *shapes;
    size_t n_shapes;
    struct demand *demand; /* NULL unless a quota governs it. */

    int64_t steps_taken[2]; /* By searches for real, and in rehearsals. */

    /* Of the plan that came nearest. */
    size_t most_placed;
    const char *miss;
};

/* The plugin's state in a cycle that does not lead a group cycle. It is in the cycle's arena. */
struct gang_state {
    struct whereabouts *whereabouts;
    struct seat *seat;
};

/* ---- records.c */

void *records_start(struct plugin_run *self);
void records_stop(void *shared);
void records_observe(struct plugin_run *self, const struct change *change);
void records_tend(struct plugin_run *self);
struct record *record_of(struct records *records, const struct gang *gang);
void record_set_holding(struct records *records, struct record *record, int64_t patience, int64_t now);

void record_set_precedence(struct plugin_run *self, struct record *record, const struct gang *gang);
bool gang_is_half_started(const struct cache *cache, const struct gang *gang);
/* Since its newest waiting member was created. */
int64_t gang_age(const struct scheduler *scheduler, const struct gang *gang);

/* ---- stand_ins.c */

/* A member has left its node. */
void stand_ins_note_loss(struct plugin_run *self, struct record *record, const struct change *change);
/* Nominates as many as the gang lacks members, and dismisses the rest. */
void stand_ins_post(struct plugin_run *self, struct record *record, const struct gang *gang);
void stand_ins_dismiss(struct records *records, struct record *record, size_t n_to_keep);
void stand_ins_expire(struct plugin_run *self);

/* ---- lineup.c */

/* Gathers the waiting members in the lead's group cycle, and sets `need`. It rejects if they are too few, and may
 * defer. */
struct verdict lineup_gather(struct lineup *lineup);
/* Orders them, those with the least choice first, and finds their shapes. */
struct verdict lineup_arrange(struct lineup *lineup);
/* Whether any of them has a nomination that pods were evicted for. */
bool lineup_has_evicted(const struct lineup *lineup);
/* Of each resource, the least that any `need` of them request. Their namespace must have a quota. */
struct demand *lineup_least_demand(const struct lineup *lineup);
/* `context` is the lineup. Starts a plan, in which the holds that the gang may overrule are lifted. */
void lineup_begin(void *context);
/* With the members placed: rejects if the gang's minResources are not there. */
struct verdict lineup_check_room(void *context);

/* ---- planned_order.c */

/* clearing_carry_out(), remembering the order of its plan. */
void lineup_adopt(struct lineup *lineup, struct clearing *clearing);
/* All the members, with those of that plan first. */
struct member **lineup_planned_order(const struct lineup *lineup);
/* In a plan that has been begun: places `need` members on their nominated nodes, or rejects. */
struct verdict place_as_planned(struct lineup *lineup, size_t need);

/* ---- packing.c */

/* Leaves `need` members placed in the area, or else none. */
struct verdict pack(struct lineup *lineup, struct area area, size_t need);
/* Whether a search may place more than one pass does. `context` is the lineup, whose plan has been begun. */
bool order_matters(const struct lineup *lineup);
struct verdict pack_tightly(void *context);

/* ---- domains.c */

/* A value of a node label, and about how many members its nodes have room for. */
struct site {
    const struct domain *domain;
    double room; /* As a multiple of what the gang needs. */
};

/* Where the gang may go, by a key. It ends with a site without a domain. With `if_empty` the room is that of empty
 * nodes. */
struct site *find_sites(struct lineup *lineup, const char *key, size_t need, bool if_empty);
struct area site_area(struct lineup *lineup, const char *key, const struct domain *domain);
/* The domain that its placed members are in, or NULL. */
const struct domain *gang_domain(struct cache *cache, const struct gang *gang, const char *key);
/* pack(), in the tightest domain that the gang's terms allow. */
struct verdict pack_by_topology(struct lineup *lineup);

/* ---- room.c */

/* False if its controller keeps it running. */
bool pod_is_expected_to_finish(const struct pod *pod);

/* For a gang that does not fit: preempts, holds room, or gives up what it held. Its reason, if any, is a remark. */
struct verdict make_room_for_gang(struct lineup *lineup);

/* ---- followers.c */

struct verdict followers_pre_filter(struct plugin_run *self, struct cycle *cycle);
struct verdict followers_filter(struct plugin_run *self, struct cycle *cycle, const struct node_info *node);
struct verdict followers_review(struct plugin_run *self, struct cycle *cycle, struct filter_result *filtered);

/* ---- muster.c */

/* For a plan that is about to be committed. */
void muster_call(struct lineup *lineup);
/* PreBind. */
struct verdict muster_report(struct plugin_run *self, struct cycle *cycle);
void musters_disband(struct records *records);
