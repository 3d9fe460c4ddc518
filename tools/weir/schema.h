/* schema.h: what `weir ops` works out from the op definitions. */
#ifndef WEIR_TOOLS_SCHEMA_H
#define WEIR_TOOLS_SCHEMA_H

#include "weir.h"

/* Whether one of `arguments` takes its dtype or its count from the attribute. */
bool arguments_use(const weir_argument *arguments, const weir_attr_definition *attr);
/* Whether a node may leave out an attribute that has no default, as it follows from the graph. */
bool attr_is_inferred(const weir_op *op, const weir_attr_definition *attr);

/* Writes the JSON Schema of graph files and case files to standard output. */
void put_schema(void);

#endif
