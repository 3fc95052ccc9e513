/* joined_node.h: a copy of a node, as it would be once it had joined the cluster and become ready. */
#pragma once
#include "api/node.h"

/* The caller owns the result. */
struct node *joined_node_like(const struct node *model, const char *name);
