/* request.h: builds the requests that weir_request_destroy takes. */
#ifndef WEIR_GRAPH_REQUEST_H
#define WEIR_GRAPH_REQUEST_H

#include "graph/literal.h"

weir_status weir_request_create(weir_request **out_request);
/* Adds a fetch, if the graph has it. */
weir_status weir_request_fetch(weir_request *request, const weir_graph *graph, const char *name);
/* Add the list under a "fetch" key, and the object under a "feed" key. Both take nullptr for none.
 * `how` says where the feed's files are. */
weir_status weir_request_read_fetch(weir_request *request, const weir_graph *graph,
                                    const cJSON *fetch);
weir_status weir_request_read_feed(weir_request *request, const weir_graph *graph,
                                   const cJSON *feed, weir_reading how);

#endif
