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
