#include "api/quantity.h"

#include <ctype.h>

#include "base/text.h"

/* digits x 10^exponent, least significant digit first, with room to multiply by 2^60. */
struct decimal {
    uint8_t digits[QUANTITY_LONGEST + 20];
    int count;
    int64_t exponent;
};

static const char *read_digits(const char *text, struct decimal *number)
{
    const char *end = text, *point = NULL;
    for (; isdigit((unsigned char)*end) || (*end == '.' && !point); end++)
        point = *end == '.' ? end : point;
    number->count = 0;
    number->exponent = point ? point + 1 - end : 0;
    for (const char *digit = end; digit > text; digit--)
        if (digit[-1] != '.')
            number->digits[number->count++] = (uint8_t)(digit[-1] - '0');
    return end;
}

static void multiply_by_1024(struct decimal *number)
{
    int carry = 0;
    for (int i = 0; i < number->count; i++, carry /= 10) {
        carry += number->digits[i] * 1024;
        number->digits[i] = (uint8_t)(carry % 10);
    }
    for (; carry > 0; carry /= 10)
        number->digits[number->count++] = (uint8_t)(carry % 10);
}

static bool apply_suffix(const char *suffix, struct decimal *number)
{
    static const char binary[] = "KMGTPE", decimal[] = "num kMGTPE";
    const int64_t beyond_any_range = 1000;
    if (!*suffix)
        return true;
    const char *position = strchr(binary, *suffix);
    if (position && string_equals(suffix + 1, "i")) {
        for (const char *step = binary; step <= position; step++)
            multiply_by_1024(number);
        return true;
    }
    position = strchr(decimal, *suffix);
    if (position && *suffix != ' ' && !suffix[1]) {
        number->exponent += 3 * (position - decimal) - 9;
        return true;
    }
    int64_t power;
    if ((*suffix != 'e' && *suffix != 'E') || !string_to_int64(suffix + 1, &power))
        return false;
    number->exponent += power > beyond_any_range    ? beyond_any_range
                        : power < -beyond_any_range ? -beyond_any_range
                                                    : power;
    return true;
}

static quantity_t to_billionths(const struct decimal *number)
{
    int64_t shift = number->exponent + 9;
    quantity_t value = 0;
    bool inexact = false;
    for (int i = number->count - 1; i >= 0 && value < QUANTITY_MAX; i--) {
        if (i + shift >= 0)
            value = value * 10 + number->digits[i];
        else
            inexact |= number->digits[i] != 0;
    }
    for (; shift > 0 && value > 0 && value < QUANTITY_MAX; shift--)
        value *= 10;
    return value >= QUANTITY_MAX ? QUANTITY_MAX : value + inexact;
}

bool quantity_parse(const char *text, quantity_t *quantity)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    if (length > QUANTITY_LONGEST)
        return false;
    char trimmed[QUANTITY_LONGEST + 1] = { 0 };
    memcpy(trimmed, text, length);
    trimmed[length] = '\0';

    struct decimal number;
    const char *suffix = read_digits(trimmed + (*trimmed == '-' || *trimmed == '+'), &number);
    if (number.count == 0 || !apply_suffix(suffix, &number))
        return false;
    *quantity = *trimmed == '-' ? -to_billionths(&number) : to_billionths(&number);
    return true;
}

quantity_t quantity_from_message(const Quantity *message, quantity_t malformed)
{
    quantity_t quantity = 0;
    return !message || string_is_empty(message->text) || quantity_parse(message->text, &quantity) ? quantity
                                                                                                  : malformed;
}

int64_t quantity_to_units(quantity_t quantity)
{
    return clamp_to_int64((quantity + QUANTITY_UNIT - 1) / QUANTITY_UNIT);
}

int64_t quantity_to_millis(quantity_t quantity)
{
    return quantity_to_units(quantity > QUANTITY_MAX ? QUANTITY_MAX : quantity * 1000);
}
