/* lexer.h: splits an expression into tokens. */
#pragma once
#include "cel/tree.h"

enum cel_token_type {
    TOKEN_END,
    TOKEN_SYMBOL, /* Also the word `in`. */
    TOKEN_NAME,
    TOKEN_LITERAL /* An int is still unsigned, as its range depends on the sign before it. */
};

struct cel_token {
    enum cel_token_type type;
    size_t offset, length;
    struct cel_value value;
};

/* Replaces a token by the next; a zeroed one by the first. False on error. */
bool cel_next_token(struct cel_compiler *compiler, struct cel_token *token);

static inline bool cel_token_is(const struct cel_compiler *compiler, const struct cel_token *token, const char *text)
{
    return strlen(text) == token->length && memcmp(compiler->source + token->offset, text, token->length) == 0;
}
