/* replay.c: passes the named files to a target, in a build without libFuzzer. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "fuzz.h"

static int replay(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return -1;
    struct stat status;
    size_t size = fstat(fileno(file), &status) == 0 ? (size_t)status.st_size : 0;
    uint8_t *data = size > 0 ? malloc(size) : NULL; /* Exact, so that reading past the end is caught. */
    int result = data && fread(data, 1, size, file) == size ? LLVMFuzzerTestOneInput(data, size) : -1;
    free(data);
    fclose(file);
    return result;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        fprintf(stderr, "%s\n", argv[i]);
        if (replay(argv[i]) < 0) {
            fprintf(stderr, "%s is empty or cannot be read\n", argv[i]);
            return 1;
        }
    }
    return argc > 1 ? 0 : 2;
}
