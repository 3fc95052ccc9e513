/* atom.h: interned, counted strings. An atom is an ordinary C string, and equal atoms are the same pointer.
 * The table is shared by the whole process, which has one thread. Every function lets NULL pass through. */
#pragma once
#include "base/alloc.h"

/* The caller owns one reference to the result. */
const char *atom_get(const char *string);
const char *atom_get_bytes(const void *bytes, size_t length);
/* For optional fields: the empty string gives NULL. */
const char *atom_get_nonempty(const char *string);
/* Borrowed. NULL if nothing holds that string, so that no label, name or key can equal it. */
const char *atom_find(const char *string);

const char *atom_ref(const char *atom);
void atom_unref(const char *atom);
/* Makes *slot hold a reference to `atom` in place of the one it held. */
void atom_assign(const char **slot, const char *atom);

/* How many distinct atoms exist. */
size_t atom_count(void);
