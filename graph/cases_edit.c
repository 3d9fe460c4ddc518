/* cases_edit.c: changes members in the text of a case file, and leaves every other byte alone. */
#include "graph/cases.h"

/* A member of an object, or the place for a new one. */
typedef struct {
  const char *key;
  const char *before;      /* The end of the previous member, or else just after the brace. */
  const char *value, *end; /* nullptr if there is no such member. */
  const char *gap;         /* The white space ahead of the key of the last member passed. */
  int gap_length;
} place;

static const char spaces[] = " \t\r\n";

static weir_status pass_member(weir_json *json, const char *key, void *context) {
  place *found = context;
  const char *value = json->at;
  WEIR_TRY(weir_json_skip(json));
  if (found->value) return WEIR_OK;
  if (!strcmp(key, found->key)) {
    found->value = value;
    found->end = json->at;
    return WEIR_OK;
  }
  const char *comma = found->before + strspn(found->before, spaces);
  found->gap = *comma == ',' ? comma + 1 : found->before;
  found->gap_length = (int)strspn(found->gap, spaces);
  found->before = json->at;
  return WEIR_OK;
}

static weir_status find(const char *object, const char *key, place *found) {
  *found = (place){key, object + 1};
  return weir_json_each(&(weir_json){.text = object, .at = object}, '{', pass_member, found);
}

/* Replaces a part of `*text` with the texts in `parts`, which end with nullptr. */
static weir_status splice(char **text, const char *start, const char *end,
                          const char *const *parts) {
  size_t length = strlen(*text) + 1;
  for (int i = 0; parts[i]; i++) length += strlen(parts[i]);
  char *changed;
  WEIR_TRY(WEIR_NEW(&changed, length));
  char *out = mempcpy(changed, *text, start - *text);
  for (int i = 0; parts[i]; i++) out = stpcpy(out, parts[i]);
  stpcpy(out, end);
  weir_free(*text);
  *text = changed;
  return WEIR_OK;
}

static weir_status quote(weir_arena *arena, const char *name, char **quoted) {
  const size_t room = 6 * strlen(name) + 3;
  WEIR_TRY(WEIR_TAKE(arena, quoted, room));
  FILE *stream = fmemopen(*quoted, room, "w");
  if (!stream) return &weir_out_of_memory;
  weir_format_string(name, strlen(name), stream);
  fclose(stream);
  return WEIR_OK;
}

/* A new member goes last, and on a line of its own if the one before it has. */
static weir_status put(weir_arena *arena, char **text, const place *at, const char *json) {
  if (at->value && json) return splice(text, at->value, at->end, (const char *[]){json, nullptr});
  if (at->value) {
    const char *start = at->before, *end = at->end, *comma = end + strspn(end, spaces);
    if (!at->gap && *comma == ',') { /* The first of several takes its comma with it. */
      start += strspn(start, spaces);
      end = comma + 1 + strspn(comma + 1, spaces);
    }
    return splice(text, start, end, (const char *[]){nullptr});
  }
  if (!json) return WEIR_OK;
  char *key, *gap = " ";
  WEIR_TRY(quote(arena, at->key, &key));
  if (at->gap_length) WEIR_TRY(weir_arena_copy(arena, at->gap, at->gap_length, &gap));
  const char *const parts[] = {",", gap, key, ": ", json, nullptr};
  return splice(text, at->before, at->before, at->gap ? parts : parts + 2);
}

weir_status weir_cases_set(weir_cases *cases, const weir_case_step *step, const char *key,
                           const char *name, const char *json) {
  weir_case_file *file = (weir_case_file *)cases;
  weir_step_text *text = &file->texts.items[step - file->steps.items];
  weir_arena *arena = &file->holdings.arena;
  if (!text->edited) {
    WEIR_TRY(WEIR_NEW(&text->edited, text->end - text->start + 1));
    memcpy(text->edited, text->start, text->end - text->start);
  }
  place at;
  WEIR_TRY(find(text->edited, key, &at));
  if (name && !at.value) {
    if (!json) return WEIR_OK;
    WEIR_TRY(put(arena, &text->edited, &at, "{}"));
    WEIR_TRY(find(text->edited, key, &at));
  }
  if (name) WEIR_TRY(find(at.value, name, &at));
  return put(arena, &text->edited, &at, json);
}

void weir_cases_write(const weir_cases *cases, FILE *stream) {
  const weir_case_file *file = (const weir_case_file *)cases;
  const char *rest = file->text;
  for (int i = 0; i < file->texts.count; i++) {
    const weir_step_text *text = &file->texts.items[i];
    if (!text->edited) continue;
    fwrite(rest, 1, text->start - rest, stream);
    fputs(text->edited, stream);
    rest = text->end;
  }
  fputs(rest, stream);
}
