/* graphdef.h: what the readers and the writer of TensorFlow's graphs share.
 *
 * 1. A field is known by either of protobuf's spellings, and one that is null is absent.
 * 2. What weir lacks is no error here. It is named in `lacking`, for a run that needs the node. */
#ifndef WEIR_GRAPH_GRAPHDEF_H
#define WEIR_GRAPH_GRAPHDEF_H

#include "graph/draft.h"

/* An export keeps what a GraphDef has no place for under these names. Its NoOps "weir.init" and
 * "weir.effects" are for TensorFlow's users, and "weir.about" is for the way back. */
#define WEIR_RESERVED "weir."
#define WEIR_ESCAPED WEIR_RESERVED "name/" /* Then a name, with some bytes in hex, as in ".2A". */
#define WEIR_ABOUT_ATTR "_weir.about"      /* A native file without nodes. */
#define WEIR_DOC_ATTR "_weir.doc"
#define WEIR_NOTE_ATTR "_weir.note" /* Then a note's name. */

typedef struct weir_import {
  weir_draft *draft;
  struct weir_weights *weights; /* nullptr unless it is a TensorFlow.js model. */
  weir_body *body;
  const char *lacking; /* For the node in hand. */
  int64_t producer;    /* The version of the format. */
} weir_import;

/* Moves past one GraphDef, and puts it in the draft. */
weir_status weir_import_graph(weir_import *in, weir_json *json);
/* The tensor of the Const in hand, with the dtype that its stub has. nullptr if there is none. */
weir_status weir_import_weight(weir_import *in, const char *name, weir_dtype dtype,
                               weir_tensor **out_tensor);

/* ---- Protobuf's JSON ---- */

bool weir_proto_is(const char *key, const char *field); /* `field` is in lowerCamelCase. */
const cJSON *weir_proto_field(const cJSON *message, const char *field);
/* The first item of a repeated field, or with `map` of a map; nullptr if there is none. */
weir_status weir_proto_items(const cJSON *message, const char *field, bool map,
                             const cJSON **first);
weir_status weir_proto_text(const cJSON *message, const char *field, const char **text);

/* The field of an AttrValue for each kind of attribute, and of a TensorProto for each dtype. */
extern const char *const weir_proto_attr_fields[], *const weir_proto_tensor_fields[];

weir_status weir_import_dtype(weir_import *in, const cJSON *value, weir_dtype *dtype);
/* A TensorProto, or nullptr if weir lacks its dtype. `name` is its Const's. */
weir_status weir_import_tensor(weir_import *in, const cJSON *proto, const char *name,
                               weir_tensor **out_tensor);
/* An AttrValue. */
weir_status weir_import_attr(weir_import *in, const weir_attr_definition *definition,
                             const cJSON *value, weir_attr *attr);

/* Both tell what a file is that weir does not read, and how to convert it; nullptr for any other.
 * One goes by its first bytes, and one by a key of its JSON. */
const char *weir_foreign_content(const char *text, size_t length);
const char *weir_foreign_key(const char *key);

/* Each takes the draft's whole text. */
weir_status weir_read_graphdef(weir_draft *draft);
weir_status weir_read_tensorflow_js(weir_draft *draft);

#endif
