/* work.h: the measure of every search. It counts steps and never reads a clock, so that runs repeat. Code whose cost
 * grows with its input adds to `cache->work`, at about one unit for 10 ns. */
#pragma once

#include <stdint.h>

#define WORK_MICROSECOND INT64_C(100)
#define WORK_MILLISECOND (1000 * WORK_MICROSECOND)
#define WORK_SECOND (1000 * WORK_MILLISECOND)
