/* sample_device.h: the device that selectors are tried on. tests/integration/test_cel.py publishes the same one. */
#pragma once
#include "api/devices.h"

static inline struct device sample_device(struct arena *arena)
{
    const char *gpu = arena_atom(arena, "gpu.example.com"), *bus = arena_atom(arena, "bus");
    const struct attribute attributes[] = {
        { gpu, arena_atom(arena, "model"), ATTRIBUTE_STRING, .text = "A100" },
        { gpu, arena_atom(arena, "cores"), ATTRIBUTE_INT, .number = 108 },
        { gpu, arena_atom(arena, "healthy"), ATTRIBUTE_BOOL, .number = 1 },
        { gpu, arena_atom(arena, "firmware"), ATTRIBUTE_VERSION, .text = "1.2.3-rc.1+b7" },
        { bus, arena_atom(arena, "root"), ATTRIBUTE_STRING, .text = "pci0" },
    };
    const struct device_capacity capacities[] = {
        { .domain = gpu, .name = arena_atom(arena, "memory"), .quantity = "80Gi" },
        { .domain = bus, .name = arena_atom(arena, "share"), .quantity = "1500m" },
    };
    return (struct device){ .driver = gpu,
                            .name = arena_atom(arena, "gpu-0"),
                            .attributes = arena_copy(arena, attributes, sizeof(attributes)),
                            .n_attributes = ARRAY_LEN(attributes),
                            .capacities = arena_copy(arena, capacities, sizeof(capacities)),
                            .n_capacities = ARRAY_LEN(capacities) };
}
