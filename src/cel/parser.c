/* parser.c: builds the tree by recursive descent. After an error every token is the end, so that the descent unwinds.
 */
#include "cel/lexer.h"

struct parser {
    struct cel_compiler *compiler;
    struct cel_token token;
    int depth;
    bool failed;
};

#define fail(parser, ...) ((parser)->failed ? (void)0 : (cel_reject((parser)->compiler, __VA_ARGS__), give_up(parser)))

static struct cel_node *parse_expression(struct parser *parser);

static void give_up(struct parser *parser)
{
    parser->failed = true;
    parser->token = (struct cel_token){ .type = TOKEN_END };
}

static void advance(struct parser *parser)
{
    if (!parser->failed && !cel_next_token(parser->compiler, &parser->token))
        give_up(parser);
}

static bool sees(const struct parser *parser, const char *symbol)
{
    return cel_token_is(parser->compiler, &parser->token, symbol);
}

static bool take(struct parser *parser, const char *symbol)
{
    bool seen = sees(parser, symbol);
    if (seen)
        advance(parser);
    return seen;
}

static void unexpected(struct parser *parser)
{
    struct cel_token token = parser->token;
    if (token.type == TOKEN_END)
        fail(parser, token.offset, "syntax error: the expression ends too soon");
    else
        fail(parser, token.offset, "syntax error: unexpected '%.*s'", (int)token.length,
             parser->compiler->source + token.offset);
}

static void expect(struct parser *parser, const char *symbol)
{
    if (!take(parser, symbol))
        unexpected(parser);
}

static void add_operand(struct parser *parser, struct cel_node *node, struct cel_node *operand)
{
    size_t count = node->n_operands++;
    if ((count & (count - 1)) == 0) {
        struct cel_node **grown = arena_array(&parser->compiler->run.arena, struct cel_node *, count ? 2 * count : 1);
        node->operands = count ? memcpy(grown, node->operands, count * sizeof(*grown)) : grown;
    }
    node->operands[count] = operand;
    if (operand->height >= node->height)
        node->height = (uint16_t)(operand->height + 1);
    if (node->height > CEL_TALLEST)
        fail(parser, node->offset, "more than %d operations are chained", CEL_TALLEST);
}

/* It is placed at the current token. `first`, its first operand, may be NULL. */
static struct cel_node *new_node(struct parser *parser, enum cel_form form, const char *name, struct cel_node *first)
{
    struct cel_node *node = arena_new(&parser->compiler->run.arena, struct cel_node);
    *node = (struct cel_node){ .form = form, .name = name, .offset = (uint16_t)parser->token.offset };
    if (first)
        add_operand(parser, node, first);
    return node;
}

/* The name comes with a dot before it. */
static const char *parse_name(struct parser *parser)
{
    if (parser->token.type != TOKEN_NAME)
        unexpected(parser);
    const char *name = arena_printf(&parser->compiler->run.arena, ".%.*s", (int)parser->token.length,
                                    parser->compiler->source + parser->token.offset);
    advance(parser);
    return name;
}

static void parse_arguments(struct parser *parser, struct cel_node *call)
{
    call->form = FORM_CALL;
    if (take(parser, ")"))
        return;
    do
        add_operand(parser, call, parse_expression(parser));
    while (take(parser, ","));
    expect(parser, ")");
}

static struct cel_node *parse_collection(struct parser *parser, enum cel_form form, const char *closer)
{
    struct cel_node *node = new_node(parser, form, NULL, NULL);
    advance(parser);
    if (!take(parser, ","))
        while (!sees(parser, closer)) {
            bool if_present = take(parser, "?");
            if (form == FORM_MAP) {
                add_operand(parser, node, parse_expression(parser));
                expect(parser, ":");
            }
            struct cel_node *element = parse_expression(parser);
            element->if_present = if_present;
            add_operand(parser, node, element);
            if (!take(parser, ","))
                break;
        }
    expect(parser, closer);
    return node;
}

static bool is_signed_literal(const struct cel_token *token)
{
    return token->type == TOKEN_LITERAL && (token->value.kind == KIND_INT || token->value.kind == KIND_DOUBLE);
}

static struct cel_node *parse_literal(struct parser *parser, bool negative)
{
    struct cel_node *node = new_node(parser, FORM_CONSTANT, NULL, NULL);
    struct cel_value value = parser->token.value;
    if (parser->token.type != TOKEN_LITERAL)
        unexpected(parser);
    else if (value.kind == KIND_INT && value.natural > (uint64_t)INT64_MAX + negative)
        fail(parser, node->offset, "invalid int literal");
    node->constant = !negative                ? value
                     : value.kind == KIND_INT ? cel_int((int64_t)-value.natural)
                                              : cel_double(-value.real);
    advance(parser);
    return node;
}

static struct cel_node *parse_identifier(struct parser *parser)
{
    static const char *const reserved[] = { "as",        "break",  "const",  "continue", "else", "for",
                                            "function",  "if",     "import", "let",      "loop", "package",
                                            "namespace", "return", "var",    "void",     "while" };
    struct cel_node *node = new_node(parser, FORM_NAME, NULL, NULL);
    node->name = parse_name(parser) + 1;
    for (size_t i = 0; i < ARRAY_LEN(reserved); i++)
        if (string_equals(node->name, reserved[i]))
            fail(parser, node->offset, "reserved identifier: %s", node->name);
    if (take(parser, "("))
        parse_arguments(parser, node);
    return node;
}

static struct cel_node *parse_primary(struct parser *parser)
{
    if (take(parser, "(")) {
        struct cel_node *inner = parse_expression(parser);
        expect(parser, ")");
        return inner;
    }
    if (sees(parser, "["))
        return parse_collection(parser, FORM_LIST, "]");
    if (sees(parser, "{"))
        return parse_collection(parser, FORM_MAP, "}");
    if (take(parser, ".") || parser->token.type == TOKEN_NAME)
        return parse_identifier(parser);
    return parse_literal(parser, false);
}

static void parse_member(struct parser *parser, struct cel_node *node)
{
    node->name = parse_name(parser);
    if (node->lookup == LOOKUP_REQUIRED && take(parser, "(")) {
        parse_arguments(parser, node);
        return;
    }
    struct cel_node *key = new_node(parser, FORM_CONSTANT, NULL, NULL);
    key->constant = cel_string(node->name + 1);
    add_operand(parser, node, key);
}

static struct cel_node *parse_suffixes(struct parser *parser, struct cel_node *node)
{
    while (sees(parser, ".") || sees(parser, "[")) {
        node = new_node(parser, sees(parser, ".") ? FORM_FIELD : FORM_INDEX, NULL, node);
        advance(parser);
        node->lookup = take(parser, "?") ? LOOKUP_OPTIONAL : LOOKUP_REQUIRED;
        if (node->form == FORM_FIELD) {
            parse_member(parser, node);
        } else {
            add_operand(parser, node, parse_expression(parser));
            expect(parser, "]");
        }
    }
    return node;
}

/* Pairs of signs cancel unseen, as in cel-go. */
static struct cel_node *parse_unary(struct parser *parser)
{
    uint16_t offset = (uint16_t)parser->token.offset;
    const char *sign = sees(parser, "!") ? "!" : "-";
    size_t count = 0;
    while (take(parser, sign))
        count++;
    if (*sign == '-' && count == 1 && is_signed_literal(&parser->token))
        return parse_suffixes(parser, parse_literal(parser, true));
    struct cel_node *node = parse_suffixes(parser, parse_primary(parser));
    if (count % 2) {
        node = new_node(parser, FORM_CALL, sign, node);
        node->offset = offset;
    }
    return node;
}

static const struct infix {
    const char *symbol;
    int precedence;
    enum cel_form form;
} infixes[] = {
    { "||", 1, FORM_OR },   { "&&", 2, FORM_AND },  { "==", 3, FORM_CALL }, { "!=", 3, FORM_CALL },
    { "<", 3, FORM_CALL },  { "<=", 3, FORM_CALL }, { ">", 3, FORM_CALL },  { ">=", 3, FORM_CALL },
    { "in", 3, FORM_CALL }, { "+", 4, FORM_CALL },  { "-", 4, FORM_CALL },  { "*", 5, FORM_CALL },
    { "/", 5, FORM_CALL },  { "%", 5, FORM_CALL },
};

static const struct infix *next_infix(const struct parser *parser)
{
    for (size_t i = 0; i < ARRAY_LEN(infixes); i++)
        if (sees(parser, infixes[i].symbol))
            return &infixes[i];
    return NULL;
}

/* A run of `&&` or of `||` is one node, however long it is. */
static struct cel_node *parse_infix(struct parser *parser, int above)
{
    struct cel_node *node = parse_unary(parser);
    for (const struct infix *infix; (infix = next_infix(parser)) && infix->precedence > above;) {
        if (infix->form == FORM_CALL || infix->form != node->form)
            node = new_node(parser, infix->form, infix->symbol, node);
        advance(parser);
        add_operand(parser, node, parse_infix(parser, infix->precedence));
    }
    return node;
}

static struct cel_node *parse_expression(struct parser *parser)
{
    if (++parser->depth > CEL_DEEPEST)
        fail(parser, parser->token.offset, "the expression is nested more than %d deep", CEL_DEEPEST);
    struct cel_node *node = parse_infix(parser, 0);
    if (sees(parser, "?")) {
        node = new_node(parser, FORM_CHOICE, "?:", node);
        advance(parser);
        add_operand(parser, node, parse_infix(parser, 0));
        expect(parser, ":");
        add_operand(parser, node, parse_expression(parser));
    }
    parser->depth--;
    return node;
}

struct cel_node *cel_parse(struct cel_compiler *compiler)
{
    struct parser parser = { .compiler = compiler };
    advance(&parser);
    struct cel_node *root = parse_expression(&parser);
    if (parser.token.type != TOKEN_END)
        unexpected(&parser);
    return parser.failed ? NULL : root;
}
