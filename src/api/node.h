/* node.h: Node. Its parts are interned, so comparing pointers shows what an update changed. */
#pragma once
#include "api/object.h"
#include "api/resources.h"
#include "api/taints.h"

struct image {
    const char *name; /* An atom. */
    int64_t size;
};

struct images {
    size_t count;
    struct image items[]; /* By name, without repeats. */
};

struct node {
    struct object meta;
    bool unschedulable;
    uint8_t guards;        /* See eviction_guards.h. */
    int16_t kubelet_minor; /* The 36 of 1.36, or 0. */
    unsigned features;     /* See node_features.h. */
    const struct taints *taints;
    const struct allocatable *allocatable;
    const struct images *images;
};

object_converter node_convert;

/* The 36 of "1.36" or "v1.36.2-eks"; 0 for NULL or any other text. */
int16_t kubernetes_minor_of(const char *version);

/* A node like it, cordoned or not. Under a new name, it has a host name label to match and no images yet. */
struct node *node_clone(const struct node *node, const char *name, bool cordoned);
