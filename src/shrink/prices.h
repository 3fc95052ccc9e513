/* prices.h: what each node costs, from a file that maps instance types to numbers. */
#pragma once
#include "cache/cache.h"

/* By slot, in `arena`. A node whose type the file lacks is warned of, and costs nothing. NULL on error. */
const double *prices_read(const struct cache *cache, const char *path, struct arena *arena, struct error *err);
