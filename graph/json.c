/* json.c: checks JSON text, says where and why it is wrong, and hands single values to cJSON. */
#include "graph/json.h"

#include <locale.h>
#include <pthread.h>
#include <string.h>

#include "core/format.h"

enum {
  DEEPEST = 200,
  EXACT_DIGITS = 15,   /* A double holds every integer of this many. */
  MANY_VALUES = 10000, /* A tree of more is checked against the memory limit. */
};

/* One pass over a value. With `copy`, it also writes the value out with its marks. */
typedef struct {
  size_t values, marks;
  char *copy;
  const char *copied; /* Up to here. */
} scan;

static bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
static bool starts(const char *text, const char *with) {
  return *text == *with && !strncmp(text, with, strlen(with));
}

weir_status weir_json_locate(const weir_json *json, const char *at, weir_status status) {
  if (!status) return WEIR_OK;
  int line = 1, column = 1;
  for (const char *byte = json->text; byte < at; byte++) {
    const bool breaks = *byte == '\n' || (*byte == '\r' && byte[1] != '\n');
    line += breaks;
    column = breaks ? 1 : column + ((*byte & 0xC0) != 0x80);
  }
  if (json->name) return weir_status_prefix(status, "%s:%d:%d: ", json->name, line, column);
  /* A text of one line may be any line of a batch. */
  if (!strpbrk(json->text, "\r\n")) return weir_status_prefix(status, "column %d: ", column);
  return weir_status_prefix(status, "line %d, column %d: ", line, column);
}

static weir_status refuse(const weir_json *json, const char *at, const char *cause) {
  return weir_json_locate(json, at, WEIR_INVALID("%s", cause));
}

static weir_status unexpected(const weir_json *json, const char *wanted) {
  static const char *const causes[][2] = {
      {"//", "a comment, which JSON does not have; use a \"doc\" key"},
      {"/*", "a comment, which JSON does not have; use a \"doc\" key"},
      {"#", "a comment, which JSON does not have; use a \"doc\" key"},
      {"'", "a single quote; JSON's strings take double quotes"},
      {"\u201C", "a curly quote; JSON's strings take straight double quotes"},
      {"\u201D", "a curly quote; JSON's strings take straight double quotes"},
      {"\u00A0", "a no-break space; use a plain one"},
      {"\uFEFF", "a byte order mark, which belongs only at the start"},
      {"True", "True; JSON spells it true"},
      {"False", "False; JSON spells it false"},
      {"None", "None; JSON spells it null"},
      {"nan", "a bare nan; write NaN"},
      {"inf", "a bare inf; write Infinity"},
  };
  const char *at = json->at, *got = *at ? nullptr : "the end of the text";
  for (int i = 0; i < WEIR_LENGTH(causes); i++)
    if (starts(at, causes[i][0])) got = causes[i][1];
  if (!got && (*at < ' ' || *at > '~')) got = "a character that JSON allows only in a string";
  int length = 1;
  while (length < 20 && at[length - 1] >= 'A' && at[length] >= 'A' && at[length] <= 'z') length++;
  return weir_json_locate(json, at,
                          got ? WEIR_INVALID("expected %s, but got %s", wanted, got)
                              : WEIR_INVALID("expected %s, but got '%.*s'", wanted, length, at));
}

char weir_json_peek(weir_json *json) {
  const char *at = json->at;
  while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t') at++;
  json->at = at;
  return *at;
}

weir_status weir_json_open(weir_json *json, const char *name, const char *text, size_t length) {
  const char *start = starts(text, "\uFEFF") ? text + 3 : text, *nul = memchr(text, 0, length);
  *json = (weir_json){name, start, start, 0};
  if (starts(text, "\xFF\xFE") || starts(text, "\xFE\xFF") || (nul && nul - text < 2))
    return refuse(json, start, "the text is UTF-16 or UTF-32; save it as UTF-8");
  return nul ? refuse(json, nul, "expected JSON text, but got a NUL byte") : WEIR_OK;
}

weir_status weir_json_close(weir_json *json) {
  return weir_json_peek(json) ? unexpected(json, "nothing after the value") : WEIR_OK;
}

/* ---- Checking ---- */

/* Marks the escape or the number from `start` up to `end`. */
static void mark(scan *pass, const char *start, const char *end) {
  pass->marks++;
  if (!pass->copy) return;
  char *out = mempcpy(pass->copy, pass->copied, start - pass->copied);
  if (*start == '\\') {
    *out++ = WEIR_JSON_NUL;
  } else {
    *out++ = '"';
    *out++ = WEIR_JSON_NUMBER;
    out = mempcpy(out, start, end - start);
    *out++ = '"';
  }
  pass->copy = out;
  pass->copied = end;
}

/* The code of a \uXXXX, or -1. */
static int escaped_code(const char *at) {
  if (at[0] != '\\' || at[1] != 'u') return -1;
  int code = 0;
  for (int i = 2; i < 6; i++) {
    const int letter = at[i] | 32;
    if (!is_digit(at[i]) && (letter < 'a' || letter > 'f')) return -1;
    code = code * 16 + (is_digit(at[i]) ? at[i] - '0' : letter - 'a' + 10);
  }
  return code;
}

/* 0 if it is malformed. */
static int escape_length(const char *at) {
  if (at[1] && strchr("\"\\/bfnrt", at[1])) return 2;
  const int code = escaped_code(at);
  if (code >= 0xD800 && code < 0xDC00) return (escaped_code(at + 6) & ~0x3FF) == 0xDC00 ? 12 : 0;
  return code < 0 || (code >= 0xDC00 && code < 0xE000) ? 0 : 6;
}

static weir_status scan_string(weir_json *json, scan *pass) {
  const char *at = json->at + 1;
  for (int length; *at != '"'; at += length) {
    const unsigned char byte = *at;
    length = 1;
    if (byte == '\\') {
      if (!(length = escape_length(at)))
        return refuse(json, at, "a malformed escape; a backslash itself is written \\\\");
      if (!escaped_code(at)) mark(pass, at, at + length);
    } else if (byte >= 0x80) {
      if (!(length = (int)weir_utf8_length(at, SIZE_MAX)))
        return refuse(json, at, "the text is not UTF-8; save it in that encoding");
    } else if (byte < ' ') {
      return !byte || byte == '\n' || byte == '\r'
                 ? refuse(json, json->at, "this string has no closing quote on its line")
                 : refuse(json, at, "a control character in a string needs an escape, as in \\t");
    }
  }
  json->at = at + 1;
  return WEIR_OK;
}

/* Moves past some digits, and says whether there were any. */
static bool pass_digits(const char **at) {
  const char *start = *at;
  while (is_digit(**at)) ++*at;
  return *at > start;
}

static weir_status scan_number(weir_json *json, scan *pass) {
  const char *start = json->at, *digits = start + (*start == '-'), *at = digits;
  if (starts(at, "NaN") || starts(at, "Infinity")) {
    json->at = at + (*at == 'N' ? 3 : 8);
    mark(pass, start, json->at);
    return WEIR_OK;
  }
  if (!strchr("-+.0123456789", *start) || !*start) return unexpected(json, "a value");
  bool valid = pass_digits(&at) && (*digits != '0' || at == digits + 1);
  const char *whole_end = at;
  if (*at == '.') {
    at++;
    valid &= pass_digits(&at);
  }
  if (*at == 'e' || *at == 'E') {
    at += at[1] == '+' || at[1] == '-' ? 2 : 1;
    valid &= pass_digits(&at);
  }
  if (!valid)
    return refuse(json, start, "a malformed number; write them as in 7, 0.5, -1e-3 or -Infinity");
  if (at == whole_end && at - digits > EXACT_DIGITS) mark(pass, start, at);
  json->at = at;
  return WEIR_OK;
}

/* Moves to the next item or member, or past the end. `json->at` is at the bracket when `first`. */
static weir_status advance(weir_json *json, char closing, bool first, bool *more) {
  if (first && ++json->depth > DEEPEST)
    return weir_json_locate(
        json, json->at, WEIR_INVALID("the JSON is nested past the limit of %d levels", DEEPEST));
  json->at += first;
  *more = weir_json_peek(json) != closing;
  if (!*more) {
    json->at++;
    json->depth--;
    return WEIR_OK;
  }
  if (!first) {
    if (*json->at != ',') return unexpected(json, closing == ']' ? "',' or ']'" : "',' or '}'");
    const char *comma = json->at++;
    if (weir_json_peek(json) == closing)
      return refuse(json, comma, "a trailing comma, which JSON does not allow");
  }
  return closing == '}' && *json->at != '"' ? unexpected(json, "a key in double quotes") : WEIR_OK;
}

static weir_status pass_colon(weir_json *json) {
  if (weir_json_peek(json) != ':') return unexpected(json, "':'");
  json->at++;
  return WEIR_OK;
}

static weir_status scan_value(weir_json *json, scan *pass) {
  const char first = weir_json_peek(json);
  pass->values++;
  if (first == '"') return scan_string(json, pass);
  if (first != '[' && first != '{') {
    const char *word = first == 't' ? "true" : first == 'f' ? "false" : "null";
    if (first != *word || !starts(json->at, word)) return scan_number(json, pass);
    json->at += strlen(word);
    return WEIR_OK;
  }
  for (bool more = false, opening = true;; opening = false) {
    WEIR_TRY(advance(json, first == '[' ? ']' : '}', opening, &more));
    if (!more) return WEIR_OK;
    if (first == '{') {
      WEIR_TRY(scan_string(json, pass));
      WEIR_TRY(pass_colon(json));
    }
    WEIR_TRY(scan_value(json, pass));
  }
}

weir_status weir_json_skip(weir_json *json) { return scan_value(json, &(scan){}); }

/* ---- Reading ---- */

static weir_status parse(const char *text, size_t length, cJSON **out_value) {
  /* Every parse writes a global. */
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static locale_t plain; /* cJSON cannot read numbers in every locale. */
  pthread_mutex_lock(&lock);
  if (!plain) plain = newlocale(LC_ALL_MASK, "C", nullptr);
  const locale_t hosts = uselocale(plain);
  *out_value = cJSON_ParseWithLength(text, length);
  uselocale(hosts);
  pthread_mutex_unlock(&lock);
  return *out_value ? WEIR_OK : &weir_out_of_memory;
}

weir_status weir_json_read(weir_json *json, cJSON **out_value) {
  *out_value = nullptr;
  weir_json_peek(json);
  weir_json again = *json;
  scan pass = {.copied = json->at};
  WEIR_TRY(scan_value(json, &pass));
  const size_t length = json->at - again.at;
  if (pass.values > MANY_VALUES) { /* cJSON's own allocations are not counted. */
    cJSON *room;
    WEIR_TRY(WEIR_NEW(&room, pass.values));
    weir_free(room);
  }
  if (!pass.marks) return parse(again.at, length, out_value);
  char *marked;
  WEIR_TRY(WEIR_NEW(&marked, length + 3 * pass.marks));
  pass.copy = marked;
  weir_status status = scan_value(&again, &pass);
  const char *end = mempcpy(pass.copy, pass.copied, json->at - pass.copied);
  if (!status) status = parse(marked, end - marked, out_value);
  weir_free(marked);
  return status;
}

weir_status weir_json_quote(weir_json *json, weir_arena *arena, const char **text) {
  weir_json_peek(json);
  const char *start = json->at;
  char *copy;
  WEIR_TRY(weir_json_skip(json));
  WEIR_TRY(weir_arena_copy(arena, start, json->at - start, &copy));
  *text = copy;
  while ((copy = strpbrk(copy, "\n\r\t"))) *copy = ' ';
  return WEIR_OK;
}

weir_status weir_json_each(weir_json *json, char bracket, weir_json_visitor *visit, void *context) {
  if (weir_json_peek(json) != bracket)
    return unexpected(json, bracket == '[' ? "a list, in [ ]" : "an object, in { }");
  for (bool more = false, opening = true;; opening = false) {
    WEIR_TRY(advance(json, bracket == '[' ? ']' : '}', opening, &more));
    if (!more) return WEIR_OK;
    cJSON *key = nullptr;
    if (bracket == '{') WEIR_TRY(weir_json_read(json, &key));
    weir_status status = key ? pass_colon(json) : WEIR_OK;
    weir_json_peek(json);
    if (!status) status = visit(json, key ? key->valuestring : nullptr, context);
    cJSON_Delete(key);
    WEIR_TRY(status);
  }
}

weir_status weir_json_parse(const char *text, cJSON **out_value) {
  weir_json json;
  *out_value = nullptr;
  WEIR_TRY(weir_json_open(&json, nullptr, text, strlen(text)));
  WEIR_TRY(weir_json_read(&json, out_value));
  weir_status status = weir_json_close(&json);
  if (status) {
    cJSON_Delete(*out_value);
    *out_value = nullptr;
  }
  return status;
}
