/* hash.h: fast hashes that are the same on every run, since tie-breaks depend on them. Not cryptographic. */
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A bijection in which every input bit affects every output bit (the SplitMix64 finaliser). */
static inline uint64_t hash_mix(uint64_t value)
{
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
    return value ^ (value >> 31);
}

static inline uint64_t hash_combine(uint64_t hash, uint64_t value)
{
    return hash_mix(hash * 0x9e3779b97f4a7c15U + value + 1);
}

static inline uint64_t hash_bytes(const void *bytes, size_t length)
{
    const unsigned char *next = bytes;
    uint64_t hash = length, word;
    for (; length >= sizeof(word); next += sizeof(word), length -= sizeof(word)) {
        memcpy(&word, next, sizeof(word));
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 29;
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | next[length - 1];
    return hash_combine(hash, word);
}

static inline uint64_t hash_string(const char *string)
{
    return hash_bytes(string, strlen(string));
}

/* A number in [0, bound) from the sequence that *state seeds. For jitter and tests. */
static inline uint64_t random_below(uint64_t *state, uint64_t bound)
{
    *state += 0x9e3779b97f4a7c15U;
    return hash_mix(*state) % bound;
}
