/* Configuration files, and so the YAML reader. An error must name the file, and whatever is accepted must read back
 * from its written form. */
#include "config/config.h"
#include "input_file.h"

static void check_written_form(const struct config *config)
{
    cleanup_text struct text written = { 0 };
    config_write(config, &written);
    struct error err;
    struct config *again = config_load(&(struct config_source){ .text = written.bytes }, &err);
    if (!again)
        fprintf(stderr, "%s\n%s\n", written.bytes, err.message);
    assert(again);
    config_destroy(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err = { "" };
    const char *path = input_file(data, size);
    struct config *config = config_load(&(struct config_source){ .path = path }, &err);
    if (config)
        check_written_form(config);
    else
        assert(string_starts_with(err.message, path));
    config_destroy(config);
    return 0;
}
