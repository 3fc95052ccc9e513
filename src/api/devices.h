/* devices.h: ResourceSlice and DeviceClass: the devices on offer, and named kinds of them. Strings are atoms. */
#pragma once
#include "api/node_rules.h"
#include "api/object.h"
#include "api/quantity.h"
#include "api/taints.h"

enum {
    SLICE_MOST_DEVICES = 128 /* As the API allows. */
};

enum attribute_type {
    ATTRIBUTE_UNKNOWN, /* Of a later API. */
    ATTRIBUTE_BOOL,
    ATTRIBUTE_INT,
    ATTRIBUTE_STRING,
    ATTRIBUTE_VERSION
};

/* A name that is written without a domain has the driver's. */
struct attribute {
    const char *domain, *name;
    enum attribute_type type;
    union {
        int64_t number; /* A boolean is 0 or 1. */
        const char *text;
    };
};

struct device_capacity {
    const char *domain, *name;
    const char *quantity; /* As written, for quantity_parse(). */
};

struct device {
    const char *driver, *name;
    struct attribute *attributes;
    size_t n_attributes;
    struct device_capacity *capacities;
    size_t n_capacities;
    const char *unsupported; /* Static: a field that it sets and Berth cannot honour, so that it is never given. */
};

struct resource_slice {
    struct object meta;
    const char *driver, *pool;
    int64_t generation, n_slices_in_pool;
    /* Its devices can be used on one node, on those that a selector admits, or on all. With none of these, on none. */
    const char *node_name;
    const struct node_selector *node_selector;
    bool on_all_nodes;
    const NodeSelector *node_selector_message;
    struct device *devices; /* The first SLICE_MOST_DEVICES. */
    size_t n_devices;
};

/* CEL expressions that must all hold. A selector of a later API is the empty string, which does not compile. */
struct device_selectors {
    const char **expressions;
    size_t count;
};

struct device_class {
    struct object meta;
    struct device_selectors selectors;
    const DeviceClassSpec *message; /* For its config. */
};

/* It taints the devices that match all that it names. */
struct device_taint_rule {
    struct object meta;
    const char *driver, *pool, *device, *class_name; /* Each may be NULL. */
    struct device_selectors selectors;
    struct taint taint;
};

object_converter resource_slice_convert, device_class_convert, device_taint_rule_convert;

struct device_selectors device_selectors_from_messages(DeviceSelector *const *messages, size_t count,
                                                       struct arena *arena);
/* `domain` and `name` are atoms. NULL if it has no such attribute. */
const struct attribute *device_attribute(const struct device *device, const char *domain, const char *name);
/* Splits "domain/name" into atoms that `arena` holds. */
void qualified_name_split(const char *qualified, const char *default_domain, const char **domain, const char **name,
                          struct arena *arena);
