/* pod_index.h: from a label or a namespace to the pods that have it. A zeroed struct is empty. */
#pragma once
#include "api/pod_matcher.h"
#include "cache/info.h"

struct pod_index {
    struct map groups;
    struct map postings;
};

/* The pods with one namespace and one set of labels, as replicas have. */
struct label_group {
    const char *ns;
    const struct labels *labels;
    struct list entries; /* By their group_link. */
    struct posting_link {
        struct link link;
        struct label_group *group;
    } links[]; /* One for each label, and one for the namespace. */
};

void pod_index_add(struct pod_index *index, struct pod_info *entry);
void pod_index_remove(struct pod_index *index, struct pod_info *entry);

/* Visits, once each, every group that the matcher matches, and some others. */
void pod_index_visit(const struct pod_index *index, const struct pod_matcher *matcher,
                     void (*visit)(void *context, const struct label_group *group), void *context);
