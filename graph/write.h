/* write.h: the writers behind weir_graph_write. They leave a stream's errors for it to find. */
#ifndef WEIR_GRAPH_WRITE_H
#define WEIR_GRAPH_WRITE_H

#include "graph/graph.h"

/* Without `with_nodes` its node list is empty, which leaves what a GraphDef has no place for. */
weir_status weir_write_native(const weir_graph *graph, bool with_nodes, FILE *stream);
weir_status weir_write_graphdef(const weir_graph *graph, FILE *stream);

/* An AttrValue, and bytes in base64 with their quotes. */
void weir_write_proto_attr(const weir_attr_definition *definition, weir_attr attr, FILE *stream);
void weir_write_base64(const void *bytes, size_t size, FILE *stream);

/* Whether it has elements, and one of them can stand for all. */
bool weir_tensor_is_uniform(const weir_tensor *tensor);

#endif
