#include "cel/lexer.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

#include "cel/utf8.h"

#define DIGITS "0123456789"

static const char *skip_blanks(const char *text)
{
    for (text += strspn(text, " \t\r\n\f"); string_starts_with(text, "//"); text += strspn(text, " \t\r\n\f"))
        text += strcspn(text, "\n");
    return text;
}

static const char *skip_fraction_and_exponent(const char *text)
{
    if (*text == '.' && isdigit((unsigned char)text[1]))
        text += 1 + strspn(text + 1, DIGITS);
    if (*text != 'e' && *text != 'E')
        return text;
    const char *power = text + 1 + (text[1] == '+' || text[1] == '-');
    return isdigit((unsigned char)*power) ? power + strspn(power, DIGITS) : text;
}

static bool read_number(struct cel_compiler *compiler, struct cel_token *token)
{
    const char *start = compiler->source + token->offset;
    bool hex = string_starts_with(start, "0x") && isxdigit((unsigned char)start[2]);
    const char *whole_end = hex ? start + 2 + strspn(start + 2, DIGITS "abcdefABCDEF") : start + strspn(start, DIGITS);
    const char *end = hex ? whole_end : skip_fraction_and_exponent(whole_end);
    token->length = (size_t)(end - start);
    if (end > whole_end) {
        token->value = cel_double(strtod(start, NULL));
        return !isinf(token->value.real) || cel_reject(compiler, token->offset, "invalid double literal");
    }
    errno = 0;
    token->value = cel_uint(strtoull(start, NULL, hex ? 16 : 10));
    if (*end == 'u' || *end == 'U')
        token->length++;
    else
        token->value.kind = KIND_INT;
    return !errno || cel_reject(compiler, token->offset, "invalid %s literal", cel_kind_name(token->value.kind));
}

/* What follows a backslash, or -1. */
static int64_t read_escape(const char **text, const char *end, bool in_bytes)
{
    static const char letters[] = "abfnrtv\\'\"`?", meanings[] = "\a\b\f\n\r\t\v\\'\"`?";
    if (**text >= '0' && **text <= '3')
        return utf8_escaped_code(text, end, 3, 8);
    char letter = *(*text)++;
    if (letter == 'x' || letter == 'X')
        return utf8_escaped_code(text, end, 2, 16);
    if (letter == 'u' || letter == 'U')
        return in_bytes ? -1 : utf8_escaped_code(text, end, letter == 'u' ? 4 : 8, 16);
    const char *known = strchr(letters, letter);
    return known ? meanings[known - letters] : -1;
}

static bool unescape(struct cel_compiler *compiler, struct cel_value *literal, bool raw)
{
    const char *text = literal->text, *end = text + literal->length;
    char *out = arena_alloc(&compiler->run.arena, literal->length + 1);
    size_t length = 0;
    while (text < end) {
        size_t offset = (size_t)(text - compiler->source);
        char byte = *text++;
        if (byte == '\r') {
            text += *text == '\n';
            out[length++] = '\n';
        } else if (byte != '\\' || raw) {
            out[length++] = byte;
        } else {
            int64_t code = read_escape(&text, end, literal->kind == KIND_BYTES);
            if (!utf8_encodes(code))
                return cel_reject(compiler, offset, "syntax error: invalid escape");
            if (literal->kind == KIND_BYTES)
                out[length++] = (char)code;
            else
                length += utf8_put(out + length, (int32_t)code);
        }
    }
    *literal = cel_text(literal->kind, out, length);
    return true;
}

static bool read_quoted(struct cel_compiler *compiler, struct cel_token *token, const char *quote, char kind, bool raw)
{
    size_t n_quotes = quote[1] == *quote && quote[2] == *quote ? 3 : 1;
    const char *body = quote + n_quotes, *end = body;
    for (; strncmp(end, quote, n_quotes) != 0; end += *end == '\\' && end[1] && !raw ? 2 : 1)
        if (!*end || (n_quotes == 1 && (*end == '\n' || *end == '\r')))
            return cel_reject(compiler, token->offset, "syntax error: the string does not end");
    token->length = (size_t)(end + n_quotes - compiler->source) - token->offset;
    token->value = cel_text(kind, body, (size_t)(end - body));
    return unescape(compiler, &token->value, raw);
}

static void read_word(const struct cel_compiler *compiler, struct cel_token *token)
{
    const char *start = compiler->source + token->offset;
    while (isalnum((unsigned char)start[token->length]) || start[token->length] == '_')
        token->length++;
    if (cel_token_is(compiler, token, "true") || cel_token_is(compiler, token, "false"))
        token->value = cel_bool(*start == 't');
    else if (cel_token_is(compiler, token, "null"))
        token->value = (struct cel_value){ .kind = KIND_NULL };
    else
        token->type = cel_token_is(compiler, token, "in") ? TOKEN_SYMBOL : TOKEN_NAME;
}

static bool read_symbol(const struct cel_compiler *compiler, struct cel_token *token)
{
    static const char *const pairs[] = { "==", "!=", "<=", ">=", "&&", "||" };
    const char *start = compiler->source + token->offset;
    token->type = TOKEN_SYMBOL;
    token->length = strchr("()[]{}.,?:+-*/%!<>", *start) ? 1 : 0;
    for (size_t i = 0; i < ARRAY_LEN(pairs); i++)
        token->length = string_starts_with(start, pairs[i]) ? 2 : token->length;
    return token->length > 0 || cel_reject(compiler, token->offset, "syntax error: unexpected character '%.*s'",
                                           (int)utf8_offset(start, strlen(start), 1), start);
}

bool cel_next_token(struct cel_compiler *compiler, struct cel_token *token)
{
    const char *start = skip_blanks(compiler->source + token->offset + token->length);
    *token =
        (struct cel_token){ .type = *start ? TOKEN_LITERAL : TOKEN_END, .offset = (size_t)(start - compiler->source) };
    if (!*start)
        return true;
    bool bytes = *start == 'b' || *start == 'B', raw = start[bytes] == 'r' || start[bytes] == 'R';
    const char *quote = start + bytes + raw;
    if (*quote == '"' || *quote == '\'')
        return read_quoted(compiler, token, quote, bytes ? KIND_BYTES : KIND_STRING, raw);
    if (isdigit((unsigned char)start[*start == '.']))
        return read_number(compiler, token);
    if (!isalpha((unsigned char)*start) && *start != '_')
        return read_symbol(compiler, token);
    read_word(compiler, token);
    return true;
}
