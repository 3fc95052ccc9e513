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
    const struct taints *taints;
    const struct allocatable *allocatable;
    const struct images *images;
};

object_converter node_convert;

/* A node like it, cordoned or not. Under a new name, it has a host name label to match and no images yet. */
struct node *node_clone(const struct node *node, const char *name, bool cordoned);
