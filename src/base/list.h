/* list.h: intrusive doubly linked lists. A zeroed list is empty; it owns nothing. */
#pragma once
#include "base/alloc.h"

struct link {
    struct link *previous, *next;
};

struct list {
    struct link *first, *last;
    size_t count;
};

static inline void list_append(struct list *list, struct link *link)
{
    *link = (struct link){ .previous = list->last };
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
    list->count++;
}

static inline void list_remove(struct list *list, struct link *link)
{
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
    *link = (struct link){ 0 };
    list->count--;
}

static inline void *link_owner(struct link *link, size_t offset)
{
    return link ? (char *)link - offset : NULL;
}

/* The first element, or NULL. */
#define list_first(list, type, member) ((type *)link_owner((list)->first, offsetof(type, member)))

/* Declares `type *item` for each element. The body may remove that element, but no other. */
#define list_for_each(type, item, list, member)                     \
    for (type *item = list_first(list, type, member), *item##_next; \
         item && (item##_next = link_owner(item->member.next, offsetof(type, member)), true); item = item##_next)
