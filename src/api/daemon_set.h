/* daemon_set.h: DaemonSet. */
#pragma once
#include "api/pod.h"

struct daemon_set {
    struct object meta;
    const struct pod *sample; /* One of its pods, before it is tied to a node. */
};

object_converter daemon_set_convert;
