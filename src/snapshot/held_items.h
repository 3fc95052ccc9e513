/* held_items.h: the items of a list whose kind comes after them, as in a PodList that kubectl prints as YAML. Nothing
 * can be made of them until the list ends, so they are kept packed, in about the size of their text. */
#pragma once
#include "base/text.h"
#include "document/document.h"

/* A zeroed struct is empty. */
struct held_items {
    struct text packed;
    size_t first_index;
};

void held_items_add(struct held_items *held, const struct value *item);
/* Visits each as an item of `list`, the document that they came from, and forgets them. */
int held_items_release(struct held_items *held, const struct value *list, const struct document_visitor *visitor,
                       struct error *err);
