/* request.c: feeds and fetches. A request owns its names and holds a reference to its tensors. */
#include "graph/request.h"

typedef struct {
  weir_request public; /* Its arrays are those of the lists. */
  WEIR_LIST(const char *) feed_names, fetches;
  WEIR_LIST(weir_tensor *) feeds;
  weir_table fed; /* From a port to the place of its feed. */
  weir_arena arena;
} own_request;

weir_status weir_request_create(weir_request **out_request) {
  return weir_allocate(1, sizeof(own_request), out_request);
}

void weir_request_destroy(weir_request *request) {
  own_request *own = (own_request *)request;
  if (!own) return;
  for (int i = 0; i < own->feeds.count; i++) weir_tensor_release(own->feeds.items[i]);
  weir_free(own->feeds.items);
  weir_free(own->feed_names.items);
  weir_free(own->fetches.items);
  weir_table_free(&own->fed);
  weir_arena_free(&own->arena);
  weir_free(own);
}

weir_status weir_request_fetch(weir_request *request, const weir_graph *graph, const char *name) {
  own_request *own = (own_request *)request;
  WEIR_TRY(weir_status_prefix(weir_graph_find(graph, name, &(weir_edge){}), "fetch '%s': ", name));
  WEIR_TRY(weir_arena_copy(&own->arena, name, strlen(name), &name));
  WEIR_PUSH(&own->fetches, name);
  request->fetches = own->fetches.items;
  request->fetch_count++;
  return WEIR_OK;
}

static weir_status find_output(const weir_graph *graph, const char *name, weir_edge *edge) {
  WEIR_TRY(weir_graph_find(graph, name, edge));
  return *name == '^' ? WEIR_INVALID("only an output can be fed, so leave out the '^'") : WEIR_OK;
}

/* Adds a feed that is dead until its tensor, the last of `own->feeds`, is set. */
static weir_status add_feed(own_request *own, const char *name, const weir_edge *edge) {
  int *port, place = own->feeds.count;
  WEIR_TRY(WEIR_TAKE(&own->arena, &port, 1));
  *port = edge->port;
  WEIR_TRY(weir_table_add(&own->fed, port, sizeof *port, &place));
  if (place < own->feeds.count)
    return WEIR_INVALID("that output is fed twice, first as '%s'", own->feed_names.items[place]);
  WEIR_TRY(weir_arena_copy(&own->arena, name, strlen(name), &name));
  WEIR_PUSH(&own->feed_names, name);
  WEIR_PUSH(&own->feeds, nullptr);
  own->public.feed_names = own->feed_names.items;
  own->public.feeds = own->feeds.items;
  own->public.feed_count++;
  return WEIR_OK;
}

/* ---- From JSON ---- */

weir_status weir_request_read_fetch(weir_request *request, const weir_graph *graph,
                                    const cJSON *fetch) {
  if (fetch && !cJSON_IsArray(fetch))
    return weir_json_expected("a list of names after \"fetch\"", fetch);
  for (const cJSON *item = fetch ? fetch->child : nullptr; item; item = item->next) {
    const char *name;
    WEIR_TRY(weir_status_prefix(weir_json_text(item, nullptr, &name), "in \"fetch\": "));
    WEIR_TRY(weir_request_fetch(request, graph, name));
  }
  return WEIR_OK;
}

static weir_status read_one_feed(own_request *own, const weir_graph *graph, const cJSON *value,
                                 weir_reading how) {
  weir_edge edge;
  WEIR_TRY(find_output(graph, value->string, &edge));
  WEIR_TRY(add_feed(own, value->string, &edge));
  const char *word = cJSON_IsString(value) ? value->valuestring : "";
  if (!strcmp(word, "dead")) return WEIR_OK;
  if (!strcmp(word, "live"))
    return WEIR_INVALID("\"live\" is no value; for the string, write {\"values\": \"live\"}");
  how.dtype = edge.node->dtypes[edge.output];
  how.feed = true;
  return weir_status_at(weir_read_tensor(value, how, &own->feeds.items[own->feeds.count - 1]),
                        edge.node->name);
}

weir_status weir_request_read_feed(weir_request *request, const weir_graph *graph,
                                   const cJSON *feed, weir_reading how) {
  if (feed && !cJSON_IsObject(feed))
    return weir_json_expected("an object of names and values after \"feed\"", feed);
  for (const cJSON *value = feed ? feed->child : nullptr; value; value = value->next)
    WEIR_TRY(weir_status_prefix(read_one_feed((own_request *)request, graph, value, how),
                                "feed '%s': ", value->string));
  return WEIR_OK;
}

enum { FEED, FETCH, ID, KEYS };

typedef struct {
  own_request *own;
  cJSON *values[KEYS];
  unsigned seen;
  weir_status fault; /* Held back, so that an id after it is still read. */
} line;

static weir_status read_member(weir_json *json, const char *key, void *context) {
  static const char *const keys[KEYS + 1] = {"feed", "fetch", "id"};
  line *state = context;
  int index;
  weir_status fault = weir_json_key(key, keys, &state->seen, &index);
  state->fault = weir_status_first(state->fault, fault);
  if (fault) return weir_json_skip(json);
  if (index != ID) return weir_json_read(json, &state->values[index]);
  return weir_json_quote(json, &state->own->arena, &state->own->public.id);
}

static weir_status read_line(line *state, const weir_graph *graph, const char *text) {
  weir_json json;
  WEIR_TRY(weir_json_open(&json, nullptr, text, strlen(text)));
  weir_status status = weir_json_each(&json, '{', read_member, state);
  WEIR_TRY(weir_status_first(status, state->fault));
  WEIR_TRY(weir_json_close(&json));
  WEIR_TRY(
      weir_request_read_feed(&state->own->public, graph, state->values[FEED], (weir_reading){}));
  return weir_request_read_fetch(&state->own->public, graph, state->values[FETCH]);
}

weir_status weir_request_parse(const weir_graph *graph, const char *json,
                               weir_request **out_request) {
  WEIR_TRY(weir_request_create(out_request));
  line state = {.own = (own_request *)*out_request};
  weir_status status = read_line(&state, graph, json);
  cJSON_Delete(state.values[FEED]);
  cJSON_Delete(state.values[FETCH]);
  if (status) **out_request = (weir_request){.id = (*out_request)->id};
  return status;
}

/* ---- One over another ---- */

/* Copies the feeds of `from`, except those of outputs that the first `covered` feeds have. */
static weir_status copy_feeds(own_request *own, const weir_graph *graph, const weir_request *from) {
  const int covered = own->feeds.count;
  for (int i = 0; i < from->feed_count; i++) {
    const char *name = from->feed_names[i];
    weir_edge edge;
    WEIR_TRY(weir_status_prefix(find_output(graph, name, &edge), "feed '%s': ", name));
    const int place = weir_table_get(&own->fed, &edge.port, sizeof edge.port);
    if (place >= 0 && place < covered) continue;
    WEIR_TRY(weir_status_prefix(add_feed(own, name, &edge), "feed '%s': ", name));
    if (from->feeds) own->feeds.items[own->feeds.count - 1] = weir_tensor_retain(from->feeds[i]);
  }
  return WEIR_OK;
}

static weir_status overlay(own_request *own, const weir_graph *graph, const weir_request *base,
                           const weir_request *top) {
  WEIR_TRY(copy_feeds(own, graph, top));
  WEIR_TRY(copy_feeds(own, graph, base));
  const weir_request *fetching = top->fetch_count ? top : base;
  for (int i = 0; i < fetching->fetch_count; i++)
    WEIR_TRY(weir_request_fetch(&own->public, graph, fetching->fetches[i]));
  return top->id ? weir_arena_copy(&own->arena, top->id, strlen(top->id), &own->public.id)
                 : WEIR_OK;
}

weir_status weir_request_overlay(const weir_graph *graph, const weir_request *base,
                                 const weir_request *top, weir_request **out_request) {
  WEIR_TRY(weir_request_create(out_request));
  weir_status status = overlay((own_request *)*out_request, graph, base, top);
  if (status) {
    weir_request_destroy(*out_request);
    *out_request = nullptr;
  }
  return status;
}
