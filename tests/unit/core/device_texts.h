/* device_texts.h: pieces of claims, slices and allocations, for rows of tests. */
#pragma once

#define ASK(name, more) "{name: " name ", exactly: {deviceClassName: gpu, " more "}}, "
#define ASKS(asks) "requests: [" asks "]"
#define ASK_ONE(more) ASKS(ASK("r", more))
#define ALL "allocationMode: All, "
#define MEMORY(amount) "capacity: {requests: {memory: " amount "}}, "

/* Counters of the set `chip`, and a device that draws on them. */
#define CHIP(memory) "sharedCounters: [{name: chip, counters: {memory: {value: " memory "}}}], "
#define DRAWS(memory) "consumesCounters: [{counterSet: chip, counters: {memory: {value: " memory "}}}], "
#define PART(name, memory) "{name: " name ", " DRAWS(memory) "}, "
#define SHARED(name, memory, more) \
    "{name: " name ", allowMultipleAllocations: true, capacity: {memory: {value: " memory "}}, " more "}, "

/* Results, in the pool `pool`. */
#define HOLDS(device, more) "{request: r, driver: d.example, pool: pool, device: " device ", " more "}, "
#define SHARE(device, id, memory) HOLDS(device, "shareID: " id ", consumedCapacity: {memory: " memory "}")
