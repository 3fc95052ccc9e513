/* Quantities. A plain number must agree with strtold(), and every result must be in range and round upwards. */
#include <math.h>

#include "api/quantity.h"
#include "base/text.h"
#include "fuzz.h"

static void check_against_libc(const char *text, quantity_t quantity)
{
    char *end;
    long double expected = fabsl(strtold(text, &end)) * QUANTITY_UNIT;
    if (!*end)
        assert(fabsl(fminl(expected, (long double)QUANTITY_MAX) - fabsl((long double)quantity)) <=
               1 + fabsl((long double)quantity) * 1e-12L);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cleanup_free char *text = strndup((const char *)data, size);
    quantity_t quantity;
    if (!quantity_parse(text, &quantity))
        return 0;
    assert(quantity >= -QUANTITY_MAX && quantity <= QUANTITY_MAX);
    check_against_libc(text, quantity);
    int64_t units = quantity_to_units(quantity), millis = quantity_to_millis(quantity);
    if (quantity <= 0) {
        assert(units == 0 && millis == 0);
        return 0;
    }
    assert(units * QUANTITY_UNIT >= quantity && (units - 1) * QUANTITY_UNIT < quantity);
    assert(millis == INT64_MAX || millis * QUANTITY_UNIT >= quantity * 1000);
    return 0;
}
