/* fuzz.h: what a fuzz target defines, and what they share. */
#pragma once
#include <assert.h>
#include <stddef.h>
#include <stdint.h>

/* Called by libFuzzer or by replay.c. Returns 0; a finding aborts. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
