/* schema.h: what `weir ops` works out from the op definitions. */
#ifndef WEIR_TOOLS_SCHEMA_H
#define WEIR_TOOLS_SCHEMA_H

#include "weir.h"

/* Whether a node may leave an attribute out, as it follows from the graph. */
bool attr_is_inferred(const weir_op *op, const weir_attr_definition *attr);

/* An attribute that the loader takes for an op, although the op's definition lacks it. */
typedef struct shorthand {
  const char *op, *meaning;
  weir_attr_definition attr;
} shorthand;

const shorthand *op_shorthand(const weir_op *op); /* nullptr for most. */

/* Writes the JSON Schema of graph files and case files to standard output. */
void put_schema();

#endif
