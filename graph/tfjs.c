/* tfjs.c: reads a TensorFlow.js graph model: a GraphDef whose Consts are in other files.
 *
 * 1. Only regular files inside the model's folder are read, wherever symbolic links lead.
 * 2. Bytes go from a shard straight to their tensor, so a model takes about its own size. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "core/convert.h"
#include "core/npy.h"
#include "graph/graphdef.h"

typedef struct weir_weights {
  weir_draft *draft;
  weir_json topology;
  cJSON *manifest, *signature, *metadata;
  WEIR_LIST(weir_tensor *) tensors;
  weir_table names;
  const cJSON *next_path; /* The rest is for the group in hand. */
  const char *path;
  FILE *shard;
} model;

/* ---- Shards ---- */

static weir_status open_inside(const char *folder, const char *path, FILE **stream) {
  char home[PATH_MAX], real[PATH_MAX];
  struct stat file;
  if (!realpath(folder, home) || !realpath(path, real) || stat(real, &file))
    return weir_system_error();
  const size_t length = home[1] ? strlen(home) : 0;
  if (strncmp(real, home, length) != 0 || real[length] != '/')
    return WEIR_INVALID("it leads out of the model's folder; copy the file there");
  if (!S_ISREG(file.st_mode)) return WEIR_INVALID("it is not a regular file");
  return (*stream = fopen(real, "rbe")) ? WEIR_OK : weir_system_error();
}

static void close_shard(model *from) {
  if (from->shard) fclose(from->shard);
  from->shard = nullptr;
}

static weir_status open_next_shard(model *from) {
  weir_draft *draft = from->draft;
  const char *folder = draft->folder ? draft->folder : ".", *name;
  close_shard(from);
  WEIR_TRY(weir_status_prefix(weir_json_text(from->next_path, nullptr, &name), "\"paths\": "));
  if (*name == '/' || strstr(name, "://"))
    return WEIR_INVALID("a weight file is named from the model's folder, but got '%s'", name);
  from->next_path = from->next_path->next;
  WEIR_TRY(weir_arena_format(&draft->arena, &from->path, "%s/%s", folder, name));
  WEIR_TRY(weir_status_prefix(open_inside(*folder ? folder : "/", from->path, &from->shard),
                              "cannot read %s: ", from->path));
  return weir_graph_add_file(draft->graph, from->path);
}

/* Reads on through the group's shards. `*left` is what they ended too soon for. */
static weir_status read_some(model *from, char *bytes, size_t *left) {
  for (;;) {
    const size_t got = from->shard ? fread(bytes, 1, *left, from->shard) : 0;
    bytes += got;
    *left -= got;
    if (from->shard && ferror(from->shard))
      return weir_status_prefix(weir_system_error(), "cannot read %s: ", from->path);
    if (!*left || !from->next_path) return WEIR_OK;
    WEIR_TRY(open_next_shard(from));
  }
}

static weir_status wrong_size(const model *from, const char *what) {
  if (!from->path) return WEIR_INVALID("its group has no \"paths\"");
  return WEIR_INVALID(
      "the weight files, up to %s, hold %s bytes than the manifest describes; one may be cut "
      "short, a Git LFS pointer, or another model's",
      from->path, what);
}

static weir_status read_bytes(model *from, void *bytes, size_t size) {
  WEIR_TRY(read_some(from, bytes, &size));
  return size ? wrong_size(from, "fewer") : WEIR_OK;
}

/* ---- Weights ---- */

static weir_status read_strings(model *from, weir_tensor *tensor) {
  for (int64_t i = 0; i < tensor->count; i++) {
    uint32_t length = 0;
    char *bytes;
    WEIR_TRY(read_bytes(from, &length, sizeof length));
    WEIR_TRY(WEIR_NEW(&bytes, length));
    weir_status status = read_bytes(from, bytes, length);
    if (!status) status = weir_tensor_set_string(tensor, i, bytes, length);
    weir_free(bytes);
    WEIR_TRY(status);
  }
  return WEIR_OK;
}

static weir_status read_number(const cJSON *quantization, const char *field, double *number) {
  return weir_status_prefix(weir_json_real(weir_proto_field(quantization, field), number),
                            "\"%s\": ", field);
}

static weir_status read_quantized(model *from, const cJSON *quantization, weir_tensor *tensor) {
  enum { CHUNK = 4096 };
  const char *kind;
  double minimum = 0, scale = 1;
  WEIR_TRY(weir_proto_text(quantization, "dtype", &kind));
  const bool half = !strcmp(kind, "float16"), narrow = !strcmp(kind, "uint8");
  if (!half && !narrow && strcmp(kind, "uint16") != 0)
    return WEIR_INVALID("expected quantization to float16, uint8 or uint16, but got '%s'", kind);
  if (!half) WEIR_TRY(read_number(quantization, "min", &minimum));
  if (!half) WEIR_TRY(read_number(quantization, "scale", &scale));
  WEIR_TRY(weir_check_convertible(WEIR_FLOAT32, tensor->dtype));
  const bool whole = !weir_dtype_in(tensor->dtype, WEIR_FLOATS);
  uint16_t codes[CHUNK] = {};
  for (int64_t i = 0; i < tensor->count; i++) {
    const int at = (int)(i % CHUNK);
    if (!at) WEIR_TRY(read_bytes(from, codes, WEIR_MIN(tensor->count - i, CHUNK) * (2 - narrow)));
    const int code = narrow ? ((uint8_t *)codes)[at] : codes[at];
    const double value = half ? weir_widen_float16(code) : code * scale + minimum;
    WEIR_TRY(weir_convert_float(tensor->dtype, tensor->data, i, whole ? rint(value) : value));
  }
  return WEIR_OK;
}

/* Its Const will lack the dtype too, so any of the same size passes over the bytes. */
static weir_status stored_dtype(const cJSON *weight, weir_dtype *dtype) {
  const char *name;
  WEIR_TRY(weir_proto_text(weight, "dtype", &name));
  *dtype = !strcmp(name, "complex64") ? WEIR_INT64
           : !strcmp(name, "uint16")  ? WEIR_INT16
                                      : weir_dtype_named(name);
  return *dtype && *dtype <= WEIR_STRING ? WEIR_OK : WEIR_INVALID("unknown dtype '%s'", name);
}

static weir_status read_weight(model *from, const cJSON *weight, const char *name) {
  const cJSON *quantization = weir_proto_field(weight, "quantization");
  const cJSON *sizes = weir_proto_field(weight, "shape");
  weir_dtype dtype;
  weir_shape shape;
  weir_tensor *tensor;
  int index = from->tensors.count;
  WEIR_TRY(stored_dtype(weight, &dtype));
  WEIR_TRY(weir_read_shape(sizes, &shape));
  if (weir_shape_count(&shape) < 0) return weir_json_expected("a known shape", sizes);
  WEIR_TRY(weir_table_add(&from->names, name, strlen(name), &index));
  if (index < from->tensors.count) return WEIR_INVALID("the manifest has it twice");
  WEIR_TRY(WEIR_ROOM(&from->tensors));
  WEIR_TRY(dtype == WEIR_STRING ? weir_tensor_create(dtype, &shape, &tensor)
                                : weir_tensor_allocate(nullptr, dtype, &shape, &tensor));
  from->tensors.items[from->tensors.count++] = tensor;
  if (quantization) return read_quantized(from, quantization, tensor);
  if (dtype == WEIR_STRING) return read_strings(from, tensor);
  uint8_t *bytes = tensor->data;
  WEIR_TRY(read_bytes(from, bytes, weir_tensor_bytes(tensor)));
  for (int64_t i = 0; dtype == WEIR_BOOL && i < tensor->count; i++) bytes[i] = bytes[i] != 0;
  return WEIR_OK;
}

static weir_status read_group(model *from, const cJSON *group) {
  const cJSON *weight;
  size_t left = 1;
  close_shard(from);
  from->path = nullptr;
  WEIR_TRY(weir_proto_items(group, "paths", false, &from->next_path));
  WEIR_TRY(weir_proto_items(group, "weights", false, &weight));
  for (; weight; weight = weight->next) {
    const char *name;
    WEIR_TRY(weir_status_prefix(weir_proto_text(weight, "name", &name), "a weight's "));
    WEIR_TRY(weir_status_prefix(read_weight(from, weight, name), "weight '%s': ", name));
  }
  WEIR_TRY(read_some(from, (char[1]){}, &left));
  return left ? WEIR_OK : wrong_size(from, "more");
}

weir_status weir_import_weight(weir_import *in, const char *name, weir_dtype dtype,
                               weir_tensor **out_tensor) {
  const model *from = in->weights;
  const char *scoped = name;
  if (in->body->name)
    WEIR_TRY(weir_arena_format(&in->draft->arena, &scoped, "%s/%s", in->body->name, name));
  int index = weir_table_get(&from->names, scoped, strlen(scoped));
  /* Some converters put the function's name into the node's, and others leave its values there. */
  if (index < 0 && in->body->name && strncmp(name, in->body->name, strlen(in->body->name)) != 0)
    return WEIR_OK;
  if (index < 0) index = weir_table_get(&from->names, name, strlen(name));
  if (index < 0) return WEIR_INVALID("\"weightsManifest\" has no weight named '%s'", name);
  WEIR_TRY(weir_tensor_convert(from->tensors.items[index], dtype, out_tensor));
  weir_tensor_release(from->tensors.items[index]);
  from->tensors.items[index] = weir_tensor_retain(*out_tensor);
  return WEIR_OK;
}

/* ---- The model ---- */

static weir_status gather_field(weir_json *json, const char *key, void *context) {
  model *from = context;
  cJSON **tree = weir_proto_is(key, "weightsManifest")       ? &from->manifest
                 : weir_proto_is(key, "signature")           ? &from->signature
                 : weir_proto_is(key, "userDefinedMetadata") ? &from->metadata
                                                             : nullptr;
  if (weir_proto_is(key, "modelTopology")) from->topology = *json;
  if (tree && *tree) return WEIR_INVALID("the key '%s' is given twice", key);
  return tree ? weir_json_read(json, tree) : weir_json_skip(json);
}

static weir_status read_signature(const model *from) {
  const cJSON *signature = from->signature, *output;
  if (!cJSON_IsObject(signature)) signature = weir_proto_field(from->metadata, "signature");
  WEIR_TRY(weir_proto_items(signature, "outputs", true, &output));
  for (; output; output = output->next) {
    const char *name = output->string;
    weir_source fetch;
    if (weir_proto_field(output, "name")) WEIR_TRY(weir_proto_text(output, "name", &name));
    WEIR_TRY(weir_draft_input(from->draft, name, &fetch));
    WEIR_PUSH(&from->draft->fetches, fetch);
  }
  return WEIR_OK;
}

static weir_status note_nodes(weir_json *json, const char *key, void *found) {
  *(bool *)found |= weir_proto_is(key, "node");
  return weir_json_skip(json);
}

static weir_status read_model(model *from) {
  weir_json json = from->draft->json;
  bool has_nodes = false;
  WEIR_TRY(weir_json_each(&json, '{', gather_field, from));
  WEIR_TRY(weir_json_close(&json));
  json = from->topology;
  if (weir_json_peek(&json) == '{') WEIR_TRY(weir_json_each(&json, '{', note_nodes, &has_nodes));
  if (!has_nodes)
    return weir_json_locate(
        &json, from->topology.at,
        WEIR_INVALID("this is a layers model, and weir reads graph models; make one with "
                     "`tensorflowjs_converter --input_format=tfjs_layers_model "
                     "--output_format=tfjs_graph_model model.json FOLDER`"));
  if (from->manifest && !cJSON_IsArray(from->manifest) && !cJSON_IsNull(from->manifest))
    return weir_json_expected("a list as \"weightsManifest\"", from->manifest);
  for (const cJSON *group = from->manifest ? from->manifest->child : nullptr; group;
       group = group->next)
    WEIR_TRY(read_group(from, group));
  WEIR_TRY(weir_status_prefix(read_signature(from), "the signature: "));
  return weir_import_graph(&(weir_import){.draft = from->draft, .weights = from}, &from->topology);
}

weir_status weir_read_tensorflow_js(weir_draft *draft) {
  model from = {.draft = draft};
  weir_status status = read_model(&from);
  close_shard(&from);
  for (int i = 0; i < from.tensors.count; i++) weir_tensor_release(from.tensors.items[i]);
  weir_free(from.tensors.items);
  weir_table_free(&from.names);
  cJSON_Delete(from.manifest);
  cJSON_Delete(from.signature);
  cJSON_Delete(from.metadata);
  return status;
}
