/* Configuration files, and so the YAML reader. An error must name the file, and whatever is accepted must read back
 * from its written form. Whatever reads as a whole must also read as a stream. */
#include "config/config.h"
#include "document/document.h"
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

static int visit(UNUSED void *context, const struct value *value, const struct value *list, UNUSED struct error *err)
{
    assert(value->line > 0 && (!list || list->type == VALUE_MAP));
    return 0;
}

static void check_stream(const char *path)
{
    cleanup_arena struct arena arena = { 0 };
    struct error err;
    FILE *stream = fopen(path, "re");
    assert(stream);
    int status = document_stream(stream, path, &(struct document_visitor){ visit, NULL }, &err);
    fclose(stream);
    assert(status == 0 || (string_starts_with(err.message, path) && !document_read_file(&arena, path, &err)));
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
    check_stream(path);
    return 0;
}
