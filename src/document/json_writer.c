#include "document/json_writer.h"

static void put_quoted(struct json_writer *json, const char *text)
{
    cleanup_text struct text quoted = { 0 };
    text_add_quoted(&quoted, text);
    fputs(quoted.bytes, json->out);
}

static void start_value(struct json_writer *json, const char *key)
{
    if (json->has_members)
        fputs(json->inline_from ? ", " : ",", json->out);
    if (json->depth > 0 && !json->inline_from)
        fprintf(json->out, "\n%*s", 2 * json->depth, "");
    json->has_members = true;
    if (key) {
        put_quoted(json, key);
        fputs(": ", json->out);
    }
}

void json_open(struct json_writer *json, const char *key, char bracket)
{
    start_value(json, key);
    fputc(bracket, json->out);
    json->depth++;
    json->has_members = false;
}

void json_open_line(struct json_writer *json, const char *key, char bracket)
{
    json_open(json, key, bracket);
    json->inline_from = json->inline_from ? json->inline_from : json->depth;
}

void json_close(struct json_writer *json, char bracket)
{
    json->depth--;
    if (json->has_members && !json->inline_from)
        fprintf(json->out, "\n%*s", 2 * json->depth, "");
    fprintf(json->out, json->depth == 0 ? "%c\n" : "%c", bracket);
    json->inline_from = json->inline_from > json->depth ? 0 : json->inline_from;
    json->has_members = true;
}

void json_text(struct json_writer *json, const char *key, const char *text)
{
    start_value(json, key);
    if (text)
        put_quoted(json, text);
    else
        fputs("null", json->out);
}

void json_number(struct json_writer *json, const char *key, double number)
{
    start_value(json, key);
    fprintf(json->out, number == __builtin_floor(number) ? "%.0f" : "%.15g", number);
}

void json_bool(struct json_writer *json, const char *key, bool flag)
{
    start_value(json, key);
    fputs(flag ? "true" : "false", json->out);
}
