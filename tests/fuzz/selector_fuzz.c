/* Label selectors as flags take them. Whatever is accepted must read back from its written form. */
#include "api/selector.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cleanup_arena struct arena arena = { 0 };
    struct error err = { "" };
    const struct selector *selector = selector_parse(arena_strndup(&arena, (const char *)data, size), &arena, &err);
    assert(selector || *err.message);
    if (selector && selector->count > 0) {
        const struct selector *again = selector_parse(selector->text, &arena, &err);
        assert(again && string_equals(again->text, selector->text));
    }
    return 0;
}
