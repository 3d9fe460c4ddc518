/* schema.c: the JSON Schema by which editors complete and check graph files. The frame of the file
 * is written out here, and each op's part comes from its definition. */
#include "schema.h"

#include <string.h>

#include "terminal.h"

/* To keep JSON legible in C, ' stands for " and @name for a reference to a definition. */
static const char *const frame[] = {
    "{",
    "'$schema': 'http://json-schema.org/draft-07/schema#',",
    "'title': 'weir graph',",
    "'description': 'A graph, a bare list of nodes, or the cases of a graph in another file.',",
    "'type': ['object', 'array'], 'items': @node,",
    "'anyOf': [{'required': ['nodes']}, {'required': ['graph', 'cases']}],",
    "'additionalProperties': false,",
    "'properties': {",
    "  '$schema': @string, 'version': {'const': 1}, 'doc': @string,",
    "  'nodes': @nodes, 'feed': @feed, 'fetch': @names, 'init': @names, 'effects': @names,",
    "  'functions': {'type': 'object', 'additionalProperties': @function},",
    "  'graph': @string, 'cases': {'type': 'array', 'items': @case}},",
    "'definitions': {",
    "'bool': {'type': 'boolean'},",
    "'int': {'type': ['integer', 'string'], 'pattern': '^-?[0-9]+$'},",
    "'float': {'type': ['number', 'string']},",
    "'string': {'type': 'string'},",
    "'names': {'type': 'array', 'items': @string},",
    "'shape': {'type': ['array', 'null'], 'items': {'type': ['integer', 'null'], 'minimum': -1}},",
    "'tensor': {'additionalProperties': false,",
    "  'properties': {'dtype': @type, 'shape': @shape, 'values': true, 'file': @string}},",
    "'feed': {'type': 'object', 'additionalProperties': @tensor},",
    "'nodes': {'type': 'array', 'items': @node},",
    "'function': {'type': 'object', 'additionalProperties': false,",
    "  'properties': {'doc': @string, 'inputs': @names, 'outputs': {'type': 'array'},",
    "    'effects': @names, 'nodes': @nodes}},",
    "'error': {'type': 'object', 'additionalProperties': false,",
    "  'properties': {'code': @code, 'node': @string, 'contains': @string}},",
    "'case': {'type': 'object', 'additionalProperties': false,",
    "  'properties': {'name': @string, 'doc': @string, 'feed': @feed, 'fetch': @names,",
    "    'expect': {'type': 'object',",
    "      'additionalProperties': {'anyOf': [@tensor, {'required': ['one_of']}]}},",
    "    'history': {'type': 'object', 'additionalProperties': {'type': 'array'}},",
    "    'fired': {'type': 'object', 'additionalProperties': {'type': 'integer', 'minimum': 0}},",
    "    'error': @error, 'load_error': @error,",
    "    'rtol': {'type': 'number', 'minimum': 0}, 'atol': {'type': 'number', 'minimum': 0},",
    "    'steps': {'type': 'array', 'items': @case}}},",
    "'node': {'type': 'object', 'required': ['name', 'op'], 'additionalProperties': false,",
    "  'properties': {'name': {'type': 'string', 'pattern': '^[^^:][^:]*$'}, 'op': @op,",
    "    'inputs': {'type': 'array', 'items': @tensor}, 'attrs': {'type': 'object'},",
    "    'doc': @string},",
    "  'allOf': [@signatures]},",
};

static void put_json(const char *text) {
  while (*text) {
    if (*text == '@') {
      const int length = (int)strspn(++text, "abcdefghijklmnopqrstuvwxyz");
      printf("{\"$ref\": \"#/definitions/%.*s\"}", length, text);
      text += length;
    } else {
      putchar(*text == '\'' ? '"' : *text);
      text++;
    }
  }
}

/* Whether one of `arguments` takes its dtype or its count from the attribute. */
static bool arguments_use(const weir_argument *arguments, const weir_attr_definition *attr) {
  for (; arguments->name; arguments++)
    if (!strcmp(arguments->type, attr->name) ||
        (arguments->count && !strcmp(arguments->count, attr->name)))
      return true;
  return false;
}

bool attr_is_inferred(const weir_op *op, const weir_attr_definition *attr) {
  if (arguments_use(op->inputs, attr)) return true;
  const bool is_target = !strcmp(attr->name, "DstT"); /* A Cast must say what it converts to. */
  return attr->kind == WEIR_ATTR_TYPE && !attr->fallback && !is_target &&
         arguments_use(op->outputs, attr);
}

const shorthand *op_shorthand(const weir_op *op) {
  static const shorthand all[] = {
      {"Cast", "another name for DstT", {"dtype", WEIR_ATTR_TYPE}},
      {"Assert", "shown before the data", {"message", WEIR_ATTR_STRING}},
      {}};
  for (const shorthand *one = all; one->op; one++)
    if (!strcmp(one->op, op->name)) return one;
  return nullptr;
}

static void put_dtypes(unsigned set) {
  static const char *const aliases[WEIR_DTYPE_COUNT] = {
      [WEIR_FLOAT16] = "half", [WEIR_FLOAT32] = "float", [WEIR_FLOAT64] = "double"};
  put_json("{'type': 'string', 'anyOf': [{'pattern': '^DT_'}, {'enum': [");
  const char *separator = "";
  for (int dtype = WEIR_BOOL; dtype < WEIR_DTYPE_COUNT; dtype++) {
    if (set && !(set & WEIR_TYPE(dtype))) continue;
    printf("%s\"%s\"", separator, weir_dtype_name(dtype));
    if (aliases[dtype]) printf(", \"%s\"", aliases[dtype]);
    separator = ", ";
  }
  put_json("]}]}");
}

static void put_attr(const weir_attr_definition *attr) {
  static const char *const kinds[] = {"@bool", "@int",   "@float",  "@string",
                                      "@type", "@shape", "@tensor", "@string"};
  printf("\"%s\": ", attr->name);
  if (attr->list) put_json("{'type': 'array', 'items': ");
  if (attr->allowed)
    put_dtypes(attr->allowed);
  else
    put_json(kinds[attr->kind]);
  if (attr->list) putchar('}');
}

static void put_signature(const weir_op *op) {
  printf("  {\"if\": {\"properties\": {\"op\": {\"enum\": [\"%s\"", op->name);
  if (op->alias) printf(", \"%s\"", op->alias);
  put_json(
      "]}}, 'required': ['op']}, 'then': {'properties': {'attrs': {"
      "'additionalProperties': false, 'patternProperties': {'^_': true}, 'properties': {");
  for (const weir_attr_definition *attr = op->attrs; attr->name; attr++) {
    if (attr > op->attrs) fputs(", ", stdout);
    put_attr(attr);
  }
  if (op_shorthand(op)) {
    fputs(", ", stdout);
    put_attr(&op_shorthand(op)->attr);
  }
  put_json("}}}}}");
}

static void put_op_name(const weir_op *op) {
  for (const char *name = op->name; name; name = name == op->name ? op->alias : nullptr) {
    printf("%s{\"const\": \"%s\", \"description\": ", name == op->name ? "  " : ", ", name);
    put_json_string(stdout, op->doc);
    putchar('}');
  }
}

static void put_each_op(void (*put)(const weir_op *)) {
  const weir_op *op;
  for (int i = 0; (op = weir_op_at(i, nullptr)); i++) {
    fputs(i ? ",\n" : "\n", stdout);
    put(op);
  }
}

void put_schema() {
  for (size_t i = 0; i < sizeof frame / sizeof *frame; i++) {
    put_json(frame[i]);
    putchar('\n');
  }
  put_json("'code': {'enum': [");
  for (int code = WEIR_INVALID_ARGUMENT; code <= WEIR_INTERNAL; code++)
    printf("\"%s\"%s", weir_code_name(code), code < WEIR_INTERNAL ? ", " : "]},\n");
  put_json("'type': ");
  put_dtypes(0);
  put_json(",\n'op': {'anyOf': [");
  put_each_op(put_op_name);
  put_json("]},\n'signatures': {'allOf': [");
  put_each_op(put_signature);
  put_json("]}\n}}\n");
}
