/* quantity.h: Kubernetes quantities, exactly. */
#pragma once
#include "api/schema.h"

/* Billionths of a unit. Parsing caps it at QUANTITY_MAX, so that billions of them add up without overflow. */
typedef __int128 quantity_t;
#define QUANTITY_UNIT ((quantity_t)1000000000)
#define QUANTITY_MAX (QUANTITY_UNIT * INT64_MAX)

enum {
    QUANTITY_LONGEST = 128
};

/* Rounds away from zero to a billionth. False if the text is no quantity or is longer than QUANTITY_LONGEST. */
bool quantity_parse(const char *text, quantity_t *quantity);
/* Zero if absent, `malformed` if it cannot be read. */
quantity_t quantity_from_message(const Quantity *message, quantity_t malformed);

/* Rounded up to whole units or thousandths, and clamped to [0, INT64_MAX]. */
int64_t quantity_to_units(quantity_t quantity);
int64_t quantity_to_millis(quantity_t quantity);

static inline int64_t clamp_to_int64(__int128 amount)
{
    return amount > INT64_MAX ? INT64_MAX : amount < 0 ? 0 : (int64_t)amount;
}
