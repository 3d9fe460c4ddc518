/* graphdef_foreign.c: knows the model files that weir does not read, and how to convert each. */
#include "graph/graphdef.h"

#define TO_JSON "save google.protobuf.json_format.MessageToJson(graph_def)"
#define FREEZE                                                                           \
  "make a concrete function of it, freeze that with convert_variables_to_constants_v2, " \
  "and " TO_JSON

static const char binary[] =
    "a protobuf, and weir reads the JSON form. In Python, parse it with graph_def = "
    "tf.compat.v1.GraphDef.FromString(data) and " TO_JSON;
static const char textual[] =
    "a protobuf in text form, and weir reads the JSON form. In Python, parse it with graph_def = "
    "google.protobuf.text_format.Parse(text, tf.compat.v1.GraphDef()) and " TO_JSON;
static const char saved_model[] =
    "a SavedModel or a MetaGraph, a protobuf with a graph inside. In Python, load it, " FREEZE;
static const char keras[] = "a Keras model, and weir reads graphs. In Python, load it, " FREEZE;

static const struct {
  const char *field, *as_text, *as_json;
} fields[] = {
    {"node", textual},
    {"library", textual},
    {"versions", textual},
    {"savedModelSchemaVersion", saved_model, saved_model},
    {"metaGraphs", saved_model, saved_model},
    {"metaInfoDef", saved_model, saved_model},
    {"graphDef", saved_model, saved_model},
    {"className", nullptr, keras},
};

const char *weir_foreign_key(const char *key) {
  for (int i = 0; i < WEIR_LENGTH(fields); i++)
    if (weir_proto_is(key, fields[i].field)) return fields[i].as_json;
  return nullptr;
}

static bool starts(const char *text, const char *with) {
  return !strncmp(text, with, strlen(with));
}

static const char *by_first_word(const char *at) {
  char word[32];
  if (starts(at, "\uFEFF")) at += strlen("\uFEFF");
  while (*(at += strspn(at, " \t\r\n")) == '#') at = strchrnul(at, '\n');
  snprintf(word, sizeof word, "%.*s", (int)strspn(at, "abcdefghijklmnopqrstuvwxyz_"), at);
  for (int i = 0; i < WEIR_LENGTH(fields); i++)
    if (weir_proto_is(word, fields[i].field)) return fields[i].as_text;
  return nullptr;
}

const char *weir_foreign_content(const char *text, size_t length) {
  enum { OP_TAG = 0x12, FIRST_NODE = 1024 };
  if (starts(text, "\x89HDF")) return keras;
  if (starts(text, "PK\3\4"))
    return "a zip archive; unpack it or, if it is a Keras model, load it in Python, " FREEZE;
  if (length > 8 && starts(text + 4, "TFL3"))
    return "a TensorFlow Lite model. Take the TensorFlow model that it was made from, " FREEZE;
  if (starts(text, "\b\1\x12")) return saved_model; /* Its version, and then a MetaGraph. */
  if (*text == '\n' && text[1] && memchr(text, OP_TAG, WEIR_MIN(length, FIRST_NODE))) return binary;
  return by_first_word(text);
}
