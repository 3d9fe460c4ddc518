/* ops.c: `weir ops`: the ops by family, one op, the whole reference, or the JSON Schema. */
#include <string.h>

#include "command.h"
#include "schema.h"
#include "terminal.h"

enum { WIDTH = 80, FAMILY_WIDTH = 10 };

static bool wants_schema, wants_markdown;

static void put_arguments(const weir_argument *arguments) {
  for (const weir_argument *one = arguments; one->name; one++) {
    printf("%s%s%s: ", one > arguments ? ", " : "", one->name, one->optional ? "?" : "");
    if (one->count) printf("%s * ", one->count);
    printf("%s%s", one->reference ? "ref " : "", one->type);
  }
}

static void put_signature(const weir_op *op) {
  printf("%s(", op->name);
  put_arguments(op->inputs);
  fputs(op->outputs->name ? ") -> " : ")", stdout);
  put_arguments(op->outputs);
}

static void put_dtypes(unsigned set) {
  const char *separator = ": ";
  for (int dtype = WEIR_BOOL; dtype < WEIR_DTYPE_COUNT; dtype++) {
    if (!(set & WEIR_TYPE(dtype))) continue;
    const char *name = weir_dtype_name(dtype);
    const unsigned class = WEIR_TYPE(dtype) & WEIR_FLOATS ? WEIR_FLOATS : WEIR_INTEGERS;
    if (WEIR_TYPE(dtype) & class && (set & class) == class) {
      name = class == WEIR_FLOATS ? "any float" : "any integer";
      set &= ~class;
    }
    printf("%s%s", separator, name);
    separator = ", ";
  }
}

/* `quote` goes around what a user would type. */
static void put_attr(const weir_attr_definition *attr, const char *quote) {
  static const char *const kinds[] = {"bool",  "int",   "float",  "string",
                                      "dtype", "shape", "tensor", "function"};
  printf("- %s%s%s (%s%s", quote, attr->name, quote, attr->list ? "list of " : "",
         kinds[attr->kind]);
  put_dtypes(attr->allowed);
  putchar(')');
}

static void put_op(const weir_op *op) {
  const char *quote = wants_markdown ? "`" : "";
  if (wants_markdown) printf("\n### %s\n\n", op->name);
  fputs(quote, stdout);
  put_signature(op);
  printf("%s\n\n%s", quote, op->doc);
  if (op->alias) printf(" Also called %s%s%s.", quote, op->alias, quote);
  puts(op->attrs->name ? "\n" : "");
  for (const weir_attr_definition *attr = op->attrs; attr->name; attr++) {
    put_attr(attr, quote);
    if (attr_is_inferred(op, attr)) fputs(", inferred", stdout);
    if (attr->fallback) printf(", default %s%s%s", quote, attr->fallback, quote);
    puts(attr_is_inferred(op, attr) || attr->fallback ? "" : ", required");
  }
  if (op_shorthand(op)) {
    put_attr(&op_shorthand(op)->attr, quote);
    printf(", %s\n", op_shorthand(op)->meaning);
  }
}

static void put_families() {
  const weir_op *op;
  const char *family, *previous = "";
  for (int i = 0, column = 0; (op = weir_op_at(i, &family)); i++, previous = family) {
    const bool first = strcmp(family, previous) != 0;
    if (first || column + 1 + (int)strlen(op->name) > WIDTH) {
      if (i) putchar('\n');
      column = printf("%-*s", FAMILY_WIDTH, first ? family : "");
    }
    column += printf(" %s", op->name);
    if (op->alias) column += printf(" %s", op->alias);
  }
  putchar('\n');
}

static void put_reference() {
  puts(
      "# Ops\n\n<!-- `tools/dev generate` writes this page from the op definitions. -->\n\n"
      "Names, inputs, outputs and attributes are TensorFlow's, and `weir ops NAME` shows one op.\n"
      "In a signature, `N * T` is N tensors of dtype T, `ref` is a reference to a variable, and "
      "`?`\n"
      "marks an input that may be left out. An inferred attribute follows from the graph, and is\n"
      "checked when given.\n\n```text");
  put_families();
  puts("```");
  const weir_op *op;
  const char *family, *previous = "";
  for (int i = 0; (op = weir_op_at(i, &family)); i++, previous = family) {
    if (strcmp(family, previous) != 0) printf("\n## Family: %s\n", family);
    put_op(op);
  }
}

static int ops(char **arguments) {
  if (wants_schema && (arguments[0] || wants_markdown))
    return report(weir_fail(WEIR_INVALID_ARGUMENT, "--schema takes neither a NAME nor --markdown"),
                  EXIT_USAGE);
  if (arguments[0]) {
    const weir_op *op;
    weir_status status = weir_op_find(arguments[0], &op);
    if (status) return report(status, EXIT_USAGE);
    put_op(op);
  } else if (wants_schema) {
    put_schema();
  } else if (wants_markdown) {
    put_reference();
  } else {
    put_families();
  }
  return EXIT_OK;
}

VERB(ops, .arguments = "[NAME]", .summary = "List the ops, or describe one", .main = ops,
     .options = OPTIONS({"schema", nullptr, "Write the JSON Schema of graph files, for editors",
                         .flag = &wants_schema},
                        {"markdown", nullptr, "Write the op reference", .flag = &wants_markdown}))
