/* devices.h: ResourceSlice and DeviceClass: the devices on offer, and named kinds of them. Strings are atoms. */
#pragma once
#include "api/device_capacity.h"
#include "api/node_rules.h"
#include "api/object.h"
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

/* The nodes that can use a device: one, those that a selector admits, or all. With none of these, none. */
struct device_reach {
    const char *node_name;
    const struct node_selector *selector;
    const NodeSelector *selector_message;
    bool is_everywhere;
};

/* An amount that partitions of one piece of hardware draw on; or how much of it one of them takes. */
struct device_counter {
    const char *set, *name;
    device_quantity amount;
};

struct device_counters {
    struct device_counter *items;
    size_t count;
};

struct condition_types {
    const char **items;
    size_t count;
};

struct device {
    const char *driver, *name;
    struct attribute *attributes;
    size_t n_attributes;
    struct device_capacity *capacities;
    size_t n_capacities;
    const struct device_reach *reach; /* Its own, or its slice's. */
    struct device_counters counters;
    struct taint *taints;
    size_t n_taints;
    struct condition_types binding_conditions, failure_conditions;
    bool is_shareable, binds_to_node;
    const char *unsupported; /* Static: a field that it sets and Berth cannot honour, so that it is never given. */
};

struct resource_slice {
    struct object meta;
    const char *driver, *pool;
    int64_t generation, n_slices_in_pool;
    struct device_reach reach;
    struct device_counters counters;
    const char **counter_sets;
    size_t n_counter_sets;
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
    /* The resources that pods may request in place of a claim. Only the first may be NULL. */
    const char *extended_resource, *implicit_resource;
};

/* It taints the devices that match all that it names. */
struct device_taint_rule {
    struct object meta;
    const char *driver, *pool, *device, *class_name; /* Each may be NULL. */
    struct device_selectors selectors;
    struct taint taint;
};

object_converter resource_slice_convert, device_class_convert, device_taint_rule_convert;

/* Files it under the map_key() of its extended resource. */
object_grouper device_class_group;

struct device_selectors device_selectors_from_messages(DeviceSelector *const *messages, size_t count,
                                                       struct arena *arena);
/* `domain` and `name` are atoms. NULL if it has no such attribute. */
const struct attribute *device_attribute(const struct device *device, const char *domain, const char *name);
bool device_reaches(const struct device_reach *reach, const char *node_name, const struct labels *labels);
/* Whether it has every capacity that is asked for, and enough of each. */
bool device_has_capacity(const struct device *device, struct named_quantities asked);
/* By its names alone: the rule's class and selectors must accept the device too. */
bool taint_rule_names(const struct device_taint_rule *rule, const struct resource_slice *slice,
                      const struct device *device);
/* Splits "domain/name" into atoms that `arena` holds. */
void qualified_name_split(const char *qualified, const char *default_domain, const char **domain, const char **name,
                          struct arena *arena);
