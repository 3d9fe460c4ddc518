/* weir.h: the whole public interface of weir, a miniature dataflow graph executor.
 *
 *   text -> graph (checked, immutable) -> plan (one set of feeds and fetches) -> run -> tokens
 *
 * Ownership. A plain parameter or result is borrowed. An `out_` parameter is yours to destroy or
 * release, and is NULL after a failure. Every destroy, release and free takes NULL.
 *
 * Threads. Graphs and filled tensors may be shared freely. A session, with its plans and runs,
 * belongs to one thread at a time.
 *
 * The library is C23, but this header leaves the choice of C or C++ standard to your program. */
#ifndef WEIR_H
#define WEIR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define WEIR_VERSION "0.1.0"

struct uv_loop_s;

/* ---- Errors ---- */

typedef enum weir_code {
  WEIR_INVALID_ARGUMENT = 1,
  WEIR_NOT_FOUND,
  WEIR_FAILED_PRECONDITION,
  WEIR_OUT_OF_RANGE,
  WEIR_UNIMPLEMENTED,
  WEIR_RESOURCE_EXHAUSTED,
  WEIR_DEADLINE_EXCEEDED,
  WEIR_CANCELLED,
  WEIR_INTERNAL
} weir_code;

typedef struct weir_error {
  weir_code code;
  const char *node; /* The node to blame, or NULL. */
  const char *message;
} weir_error;

/* WEIR_OK, or an error that you must return or free. */
typedef const weir_error *weir_status;
#define WEIR_OK ((weir_status)NULL)
#define WEIR_TRY(call)                 \
  do {                                 \
    weir_status weir_tried = (call);   \
    if (weir_tried) return weir_tried; \
  } while (0)

__attribute__((format(printf, 2, 3), returns_nonnull,
               cold)) weir_status weir_fail(weir_code code, const char *format, ...);
void weir_status_free(weir_status status);
const char *weir_code_name(weir_code code); /* "InvalidArgument", as TensorFlow spells it. */

/* These add to an error on its way up. They take it over, and pass WEIR_OK through. */
weir_status weir_status_at(weir_status status, const char *node); /* Unless it blames one. */
__attribute__((format(printf, 2, 3))) weir_status weir_status_prefix(weir_status status,
                                                                     const char *format, ...);
__attribute__((format(printf, 2, 3))) weir_status weir_status_suffix(weir_status status,
                                                                     const char *format, ...);
weir_status weir_status_first(weir_status first, weir_status second); /* Frees the other. */

/* Caps what weir allocates in this process; past it, calls give ResourceExhausted. 0 restores the
 * default, three quarters of the memory that the machine or its container has. */
void weir_set_memory_limit(size_t bytes);

/* ---- Tensors ---- */

typedef enum weir_dtype {
  WEIR_NO_DTYPE,
  WEIR_BOOL,
  WEIR_INT8,
  WEIR_INT16,
  WEIR_INT32,
  WEIR_INT64,
  WEIR_UINT8,
  WEIR_FLOAT16,
  WEIR_BFLOAT16,
  WEIR_FLOAT32,
  WEIR_FLOAT64,
  WEIR_STRING,
  WEIR_RESOURCE,
  WEIR_VARIANT,
  WEIR_DTYPE_COUNT
} weir_dtype;

const char *weir_dtype_name(weir_dtype dtype);
size_t weir_dtype_size(weir_dtype dtype);

enum { WEIR_MAX_RANK = 16, WEIR_UNKNOWN = -1 };

/* Outside a tensor, the rank or a dimension may be WEIR_UNKNOWN. */
typedef struct weir_shape {
  int rank;
  int64_t dims[WEIR_MAX_RANK];
} weir_shape;

typedef struct weir_tensor weir_tensor; /* Row-major. Never written once it is shared. */

/* Makes a tensor of zeros. A NULL shape means a scalar, here and below. */
weir_status weir_tensor_create(weir_dtype dtype, const weir_shape *shape, weir_tensor **out_tensor);
/* Makes a tensor over your memory, which weir only reads. `release`, if given, is called with
 * `context` when the last reference goes, on any thread; it is not called after a failure. */
weir_status weir_tensor_wrap(weir_dtype dtype, const weir_shape *shape, const void *data,
                             void (*release)(void *), void *context, weir_tensor **out_tensor);
weir_tensor *weir_tensor_retain(weir_tensor *tensor);
void weir_tensor_release(weir_tensor *tensor);

weir_dtype weir_tensor_dtype(const weir_tensor *tensor);
const weir_shape *weir_tensor_shape(const weir_tensor *tensor);
int64_t weir_tensor_count(const weir_tensor *tensor);
void *weir_tensor_data(const weir_tensor *tensor);
double weir_tensor_number(const weir_tensor *tensor, int64_t index); /* Any number or bool. */
const char *weir_tensor_string(const weir_tensor *tensor, int64_t index, size_t *length);
weir_status weir_tensor_set_string(weir_tensor *tensor, int64_t index, const char *bytes,
                                   size_t length);

/* Reads a tensor as a graph file spells it. With a `dtype`, the result has it: floats round, and
 * an integer that does not fit is an error. {"file": ...} is relative to the working directory. */
weir_status weir_tensor_parse(const char *json, weir_dtype dtype, weir_tensor **out_tensor);
weir_status weir_tensor_read_npy(const char *path, weir_dtype dtype, weir_tensor **out_tensor);
weir_status weir_tensor_write_npy(const weir_tensor *tensor, const char *path);

/* Like weir_tensor_read_npy, but maps the file where it can, which saves the copy. Only for a quick
 * look: if the file is rewritten in place while the tensor lives, the process may get SIGBUS. */
weir_status weir_tensor_map_npy(const char *path, weir_tensor **out_tensor);

/* Where a tensor was read from, and what reading changed. A member that does not apply is NULL. */
typedef struct weir_provenance {
  const char *path;
  const char *widened_from; /* The file's dtype, such as "uint16", if weir lacks it. */
  const double *overflows;  /* By element: the finite number that became infinite, or else 0. */
} weir_provenance;

const weir_provenance *weir_tensor_provenance(const weir_tensor *tensor);

/* ---- The inspector ---- */

typedef enum weir_style {
  WEIR_STYLE_ROWS,  /* Laid out as NumPy does, and shortened when large. */
  WEIR_STYLE_BRIEF, /* On one short line. */
  WEIR_STYLE_JSON,  /* {"dtype": ..., "shape": ..., "values": ...}, exact and whole. */
  WEIR_STYLE_PLAIN  /* Nested JSON arrays, exact and whole. */
} weir_style;

void weir_tensor_format(const weir_tensor *tensor, weir_style style, FILE *stream);
/* Writes any bytes as a valid JSON string, with its quotes and with no raw control character. */
void weir_format_string(const char *bytes, size_t length, FILE *stream);
/* The part at `length` leading coordinates, without a copy. Negative ones count from the end. */
weir_status weir_tensor_at(weir_tensor *tensor, const int64_t *position, int length,
                           weir_tensor **out_part);

typedef struct weir_summary {
  double minimum, maximum, mean; /* Of the finite elements; NaN when there are none. */
  int64_t nans, negative_infinities, positive_infinities, zeros;
} weir_summary;

weir_status weir_tensor_summarize(const weir_tensor *tensor, weir_summary *summary);

/* A checker is a set of kinds of number. */
typedef enum weir_checker {
  WEIR_CHECK_ZERO = 4,
  WEIR_CHECK_NAN = 8,
  WEIR_CHECK_NEGATIVE_INF = 16,
  WEIR_CHECK_POSITIVE_INF = 32,
  WEIR_CHECK_NEGATIVE = 1 | WEIR_CHECK_NEGATIVE_INF,
  WEIR_CHECK_POSITIVE = 2 | WEIR_CHECK_POSITIVE_INF,
  WEIR_CHECK_FINITE = 1 | 2 | WEIR_CHECK_ZERO,
  WEIR_CHECK_NORMAL = WEIR_CHECK_FINITE,
  WEIR_CHECK_INF = WEIR_CHECK_NEGATIVE_INF | WEIR_CHECK_POSITIVE_INF,
  WEIR_CHECK_ABNORMAL = WEIR_CHECK_INF | WEIR_CHECK_NAN
} weir_checker;

weir_status weir_checker_parse(const char *name, weir_checker *checker); /* "positive-inf" */
/* Both give the coordinates of the elements that match, as an int64 [count, rank] tensor. */
weir_status weir_tensor_find(const weir_tensor *tensor, weir_checker checker,
                             weir_tensor **out_coordinates);
weir_status weir_tensor_find_if(const weir_tensor *tensor, bool (*matches)(double, void *),
                                void *context, weir_tensor **out_coordinates);
/* The row-major index of the first element that matches, or -1. */
int64_t weir_tensor_find_first(const weir_tensor *tensor, weir_checker checker);

/* ---- Graphs ---- */

typedef struct weir_graph weir_graph;
typedef struct weir_op weir_op;

/* The value of an attribute. Its op's definition says which member holds it. */
typedef struct weir_attr {
  union {
    bool flag;
    int64_t integer;
    double real;
    const char *text;
    weir_dtype dtype;
    const weir_shape *shape;
    weir_tensor *tensor;
    const struct weir_attr *items;
  };
  int count; /* Of a list's items. */
} weir_attr;

enum { WEIR_NODE_ITSELF = -1, WEIR_IMMEDIATE = -2 };

/* Where an input comes from. */
typedef struct weir_edge {
  union {
    const struct weir_node *node;
    weir_tensor *immediate;
  };
  int output; /* Which of the node's outputs, or WEIR_NODE_ITSELF for "^node", or WEIR_IMMEDIATE. */
  int port;   /* One number for each distinct source in the graph, counting from 0. */
} weir_edge;

typedef struct weir_node {
  const char *name, *doc; /* `doc` may be NULL. */
  const weir_op *op;
  const weir_attr *attrs;   /* In the order of op->attrs. */
  const weir_edge *inputs;  /* The data inputs, then the control inputs. */
  const weir_dtype *dtypes; /* Of the outputs. */
  int input_count, control_count, output_count;
  int index;
  int port; /* Of "^node". Output n is at port + 1 + n. */
  /* Lowering adds it whether or not anything needs it, so it is no fault if nothing does. */
  bool spare;
} weir_node;

/* What to feed and what to fetch, spelled as in a graph file. */
typedef struct weir_request {
  int feed_count;
  const char *const *feed_names;
  weir_tensor *const *feeds; /* A NULL entry feeds "dead". A NULL array says that none does. */
  int fetch_count;
  const char *const *fetches;
  const char *id; /* A batch line's `id` as JSON text, or NULL. */
} weir_request;

/* Both take a native graph, a GraphDef in JSON or a TensorFlow.js model. The path "-" is standard
 * input. Files that `text` names are relative to `folder`, or to the working directory if NULL. */
weir_status weir_graph_load(const char *path, weir_graph **out_graph);
weir_status weir_graph_parse(const char *text, const char *folder, weir_graph **out_graph);
void weir_graph_destroy(weir_graph *graph); /* After its sessions. */

const char *weir_graph_doc(const weir_graph *graph); /* May be NULL. */
/* The other files that it was read from, such as weights. */
const char *const *weir_graph_files(const weir_graph *graph, int *count);
const weir_node *weir_graph_nodes(const weir_graph *graph, int *count);
/* Resolves "n", "n:1", "n:value_index" or "^n". */
weir_status weir_graph_find(const weir_graph *graph, const char *name, weir_edge *edge);
const weir_attr *weir_node_attr(const weir_node *node, const char *name); /* NULL if it has none. */
/* The name of an output's argument in the op's definition, such as "output_true". */
const char *weir_node_output_name(const weir_node *node, int output);

typedef enum weir_form { WEIR_FORM_NATIVE, WEIR_FORM_GRAPHDEF } weir_form;
weir_status weir_graph_write(const weir_graph *graph, weir_form form, FILE *stream);

/* The file's sample feed and its default fetches. */
const weir_request *weir_graph_request(const weir_graph *graph);
/* The nodes under "init", which run once, unobserved, before a session's first run. */
const weir_edge *weir_graph_init(const weir_graph *graph, int *count);
/* Reads {"feed": {...}, "fetch": [...], "id": ...}. On failure, `*out_request` is still set, to a
 * request with only the `id`, if that much could be read. */
weir_status weir_request_parse(const weir_graph *graph, const char *json,
                               weir_request **out_request);
/* Lays the feed of `top` over that of `base`, output by output, and takes the fetches of `top`
 * unless it has none. The result keeps copies of both. */
weir_status weir_request_overlay(const weir_graph *graph, const weir_request *base,
                                 const weir_request *top, weir_request **out_request);
void weir_request_destroy(weir_request *request); /* One that weir made. */

/* ---- Observing a run ---- */

typedef enum weir_state { WEIR_ABSENT, WEIR_LIVE, WEIR_DEAD } weir_state;

/* What an edge carries. A live token has no tensor on a control edge. */
typedef struct weir_token {
  weir_tensor *tensor;
  weir_state state;
  uint64_t source; /* The `serial` of the firing that sent it; 0 for a feed or an immediate. */
} weir_token;

/* One iteration of one instance of a frame. The root has no parent, and its frame is "". */
typedef struct weir_iteration {
  const struct weir_iteration *parent;
  const char *frame;
  int64_t index;
  uint64_t serial; /* Tells it from every other iteration in the run. */
} weir_iteration;

typedef enum weir_event_kind {
  WEIR_EVENT_READY,    /* The node has what it needs to run or to die. */
  WEIR_EVENT_STARTING, /* It is live, and about to run. */
  WEIR_EVENT_FIRED,
  WEIR_EVENT_DEAD,
  WEIR_EVENT_FAILED,
  WEIR_EVENT_STALLED, /* Its iteration ended while it had some of its inputs, but not all. */
  WEIR_EVENT_ITERATION_BEGUN, /* With index 0, the frame was entered. */
  WEIR_EVENT_ITERATION_ENDED
} weir_event_kind;

/* All of it is borrowed until the observer returns. Retain a tensor to keep it. */
typedef struct weir_event {
  weir_event_kind kind;
  const weir_iteration *iteration; /* Where the node takes its inputs. */
  const weir_node *node;           /* NULL for an iteration's events. */
  const weir_token *inputs;        /* As node->inputs. */
  const weir_token *outputs;       /* For FIRED and DEAD. */
  weir_status error;               /* For FAILED. */
  uint64_t serial;                 /* Numbers the firings of a run from 1, from STARTING on. */
  uint64_t started_ns, ended_ns;   /* Of the kernel, by uv_hrtime(). */
  uint64_t thread;                 /* 0 for the run's own thread, else which of the pool's. */
} weir_event;

typedef struct weir_run weir_run;

/* Called on the run's own thread. An error ends the run with that error. */
typedef weir_status weir_observer(weir_run *run, const weir_event *event, void *context);
/* From an observer: shows `visit` each node that is READY, and as STALLED each that so far has
 * only some of its inputs. */
weir_status weir_run_visit(weir_run *run, weir_observer *visit, void *context);
/* From an observer: the present value behind a reference or a variable's handle. NULL for any other
 * tensor, and for a variable that is not set. */
weir_tensor *weir_tensor_variable(const weir_tensor *tensor);
/* From an observer: whether any element matches. The run's idle threads share the work. */
weir_status weir_run_scan(weir_run *run, const weir_tensor *tensor, weir_checker checker,
                          bool *any);

/* ---- Sessions and runs ---- */

typedef enum weir_schedule {
  WEIR_SCHEDULE_AUTO,  /* Cheap nodes run in place, costly ones on the pool. */
  WEIR_SCHEDULE_POOL,  /* Every pure kernel runs on the pool. */
  WEIR_SCHEDULE_RANDOM /* One node at a time, picked among the ready ones by `seed`. */
} weir_schedule;

/* All zeros gives the defaults. Each callback gets `context`, on the run's own thread. */
typedef struct weir_options {
  weir_schedule schedule;
  uint64_t seed;
  int threads;    /* How many may compute at once; by default, one for each processor. */
  double timeout; /* Seconds for each run; 0 for no limit. */
  bool count;     /* Keeps the figures of weir_plan_fired. */
  weir_observer *observe;
  /* Replaces the schedule: picks which of `count` READY nodes, the earliest first, goes next. */
  weir_status (*choose)(const weir_event *ready, int count, int *choice, void *context);
  const char *replay; /* Replaces the schedule: a token from weir_explore. Not copied. */
  /* Called about every 20 ms of a long run. An error, such as Cancelled, ends the run. */
  weir_status (*heartbeat)(const weir_node *node, const weir_iteration *where, void *context);
  void (*print)(const char *line, void *context); /* Gets the lines of Print. */
  void *context;
} weir_options;

typedef struct weir_session weir_session; /* Holds the variables. */
typedef struct weir_plan weir_plan;

weir_status weir_session_create(const weir_graph *graph, const weir_options *options,
                                weir_session **out_session);
void weir_session_destroy(weir_session *session); /* After its plans. */

/* Resolves the names of `request`, and prunes and compiles the graph for them. A session remembers
 * its latest plans, so asking again is cheap. */
weir_status weir_session_prepare(weir_session *session, const weir_request *request,
                                 weir_plan **out_plan);
void weir_plan_release(weir_plan *plan); /* After its runs have ended. */

/* Runs with one tensor for each feed, or NULL where it was prepared dead, and fills one token for
 * each fetch. Release their tensors. A fetch of "^node" or of an opaque value has no tensor. */
weir_status weir_plan_run(weir_plan *plan, weir_tensor *const *feeds, weir_token *out_results);

/* Gets a status to free and, if that is WEIR_OK, results that are borrowed until it returns. */
typedef void weir_callback(weir_status status, const weir_token *results, void *context);
/* Starts a run on your libuv loop. Unless this fails, `done` is called once, from that loop, and
 * `*run` is valid until then. `timeout` is in seconds; 0 takes the session's. */
weir_status weir_plan_start(weir_plan *plan, struct uv_loop_s *loop, weir_tensor *const *feeds,
                            double timeout, weir_callback *done, void *context, weir_run **run);
void weir_run_cancel(weir_run *run);

/* The frame of a node in this plan: "" for the root, NULL for a node that was pruned. An Enter is
 * in the frame that it leaves, and so is an Exit. */
const char *weir_plan_frame(const weir_plan *plan, const weir_node *node);
/* The frame that encloses `frame`, or NULL for the root. */
const char *weir_plan_parent_frame(const weir_plan *plan, const char *frame);
/* What is known of an output's shape before the run. */
weir_status weir_plan_shape(weir_plan *plan, const weir_node *node, int output, weir_shape *shape);
/* With options.count: how often the node ran live in the plan's latest run. */
int64_t weir_plan_fired(const weir_plan *plan, const weir_node *node);

/* ---- Finding faults ---- */

typedef struct weir_finding {
  const char *kind; /* Such as "merge-race" or "never-live". */
  const weir_node *node;
  const char *message; /* What goes wrong, when, and how to mend it. */
} weir_finding;

typedef struct weir_findings {
  const weir_finding *items; /* In the order of their nodes. */
  int count;
  const char *unfinished; /* NULL, or why there may be more. */
} weir_findings;

/* Checks every node, for any values of the file's feeds. `given` may be NULL; its feeds are taken
 * as they are, and its fetches limit the check to what they need. Fails where a plan would. */
weir_status weir_graph_check(const weir_graph *graph, const weir_request *given,
                             weir_findings **out_findings);
void weir_findings_destroy(weir_findings *findings);

/* One way in which a run can end. */
typedef struct weir_outcome {
  weir_status error;
  const weir_token *results; /* Without an error: one for each fetch. */
  const char *replay;
  /* What set it apart, if known: `first` ran before `second`, and a Merge so took `winner`. */
  const weir_node *first, *second, *winner;
  const weir_iteration *first_in, *second_in; /* Where those two ran. */
} weir_outcome;

typedef struct weir_exploration {
  const weir_outcome *outcomes;
  int count;
  int64_t schedules;      /* How many runs it took. */
  weir_status incomplete; /* Why there may be other outcomes; WEIR_OK if there are none. */
} weir_exploration;

/* Runs from fresh state under every order that can matter, `budget` times at most. Of the options
 * it uses `heartbeat`, and `timeout` as a limit for the whole. A missing feed fails the call. */
weir_status weir_explore(const weir_graph *graph, const weir_options *options,
                         const weir_request *request, int64_t budget,
                         weir_exploration **out_exploration);
void weir_exploration_destroy(weir_exploration *exploration);
/* Fails if a text is not in the form of a replay token. Only a run can tell whether it fits. */
weir_status weir_replay_check(const char *token);

/* ---- Ops ---- */

#define WEIR_TYPE(dtype) (1u << (dtype)) /* These make sets of dtypes. */
#define WEIR_INDICES (WEIR_TYPE(WEIR_INT32) | WEIR_TYPE(WEIR_INT64))
#define WEIR_SIGNED (WEIR_TYPE(WEIR_INT8) | WEIR_TYPE(WEIR_INT16) | WEIR_INDICES)
#define WEIR_INTEGERS (WEIR_SIGNED | WEIR_TYPE(WEIR_UINT8))
#define WEIR_FLOATS                                                               \
  (WEIR_TYPE(WEIR_FLOAT16) | WEIR_TYPE(WEIR_BFLOAT16) | WEIR_TYPE(WEIR_FLOAT32) | \
   WEIR_TYPE(WEIR_FLOAT64))
#define WEIR_NUMBERS (WEIR_INTEGERS | WEIR_FLOATS)

/* An input or an output. */
typedef struct weir_argument {
  const char *name;
  const char *type;  /* A dtype, a type attribute, or a list-of-types attribute for several. */
  const char *count; /* An integer attribute, for that many tensors of one type. */
  bool reference;    /* A reference to a variable, and not its value. */
  bool optional;     /* For the last input only. */
} weir_argument;

typedef enum weir_attr_kind {
  WEIR_ATTR_BOOL,
  WEIR_ATTR_INT,
  WEIR_ATTR_FLOAT,
  WEIR_ATTR_STRING,
  WEIR_ATTR_TYPE,
  WEIR_ATTR_SHAPE,
  WEIR_ATTR_TENSOR,
  WEIR_ATTR_FUNCTION
} weir_attr_kind;

typedef struct weir_attr_definition {
  const char *name;
  weir_attr_kind kind;
  const char *fallback; /* The default, as JSON text. Without one it is required or inferred. */
  unsigned allowed;     /* The set that a type is from; 0 for any. */
  bool list;
} weir_attr_definition;

/* One execution of a kernel. The call owns its outputs, even if the kernel fails. */
typedef struct weir_call {
  const weir_node *node;
  weir_tensor **inputs;
  weir_tensor **outputs; /* Put a reference in each, or use weir_call_output. */
  /* An asynchronous kernel may set these, to be told once that its run is being stopped. */
  void (*stop)(struct weir_call *call);
  void *data;
  const struct weir_services *services; /* weir's own, like the next. */
  uint64_t spare_inputs;
} weir_call;

enum {
  WEIR_OP_STATEFUL = 1,   /* Has effects, so it runs on the run's own thread, in order. */
  WEIR_OP_CHEAP = 2,      /* Takes no longer for larger tensors. */
  WEIR_OP_ASYNC = 4,      /* Returns WEIR_OK at once, and calls weir_call_finish later. */
  WEIR_OP_ANY_RANK = 8,   /* Its shape function takes inputs of unknown rank. */
  WEIR_OP_ONLY_READS = 16 /* Is stateful, but leaves its resource as it was. */
};

/* What the scheduler does with a node. Ops of your own compute. */
typedef enum weir_role {
  WEIR_ROLE_COMPUTE,
  WEIR_ROLE_FORWARD, /* Output n is input n. */
  WEIR_ROLE_CONST,
  WEIR_ROLE_SWITCH,
  WEIR_ROLE_MERGE,
  WEIR_ROLE_TRIGGER,
  WEIR_ROLE_ENTER,
  WEIR_ROLE_EXIT,
  WEIR_ROLE_NEXT_ITERATION,
  WEIR_ROLE_CALL /* Replaced by its functions when the graph loads. */
} weir_role;

enum { WEIR_MAX_ARGUMENTS = 6, WEIR_MAX_ATTRS = 12 };

/* Each array ends at its first entry without a name, and must have one. */
struct weir_op {
  const char *name, *doc;
  weir_argument inputs[WEIR_MAX_ARGUMENTS], outputs[WEIR_MAX_ARGUMENTS];
  weir_attr_definition attrs[WEIR_MAX_ATTRS];
  /* Checks the inputs' shapes and gives that of one output; `shape` comes in unknown. It is also
   * called ahead of a run, when dimensions may be unknown and an input's data may be NULL. */
  weir_status (*shape)(const weir_call *call, int output, weir_shape *shape);
  weir_status (*kernel)(weir_call *call);
  /* Roughly the kernel's nanoseconds. By default, an eighth of the inputs' elements. */
  int64_t (*cost)(const weir_call *call);
  unsigned flags;
  weir_role role;
  const char *alias;
  const struct weir_elementwise *elementwise; /* weir's own. */
};

/* Adds an op to every graph that is loaded afterwards. `op` must outlive them. */
weir_status weir_op_register(const weir_op *op);
weir_status weir_op_find(const char *name, const weir_op **op);
/* Lists the ops: NULL past the last. */
const weir_op *weir_op_at(int index, const char **family);

/* Makes an output, not yet filled, in the shape that the op's shape function gives. */
weir_status weir_call_output(weir_call *call, int output);
/* For an asynchronous kernel: the loop to use, and the end of the call, from that loop. */
struct uv_loop_s *weir_call_loop(const weir_call *call);
void weir_call_finish(weir_call *call, weir_status status);
/* Runs the kernel of a node that computes, and is neither stateful nor asynchronous, on inputs of
 * the node's dtypes. Fills one tensor for each output. */
weir_status weir_node_compute(const weir_node *node, weir_tensor **inputs,
                              weir_tensor **out_outputs);

/* ---- Case files, for programs that run them. docs/testing.md says what they mean. ---- */

/* One member of "expect", "history" or "fired". */
typedef struct weir_claim {
  enum { WEIR_CLAIM_EXPECT, WEIR_CLAIM_HISTORY, WEIR_CLAIM_FIRED } kind;
  const char *name;
  weir_edge edge;
  const weir_token *tokens; /* One of these, or each in turn. A live one may have no tensor. */
  int64_t count;            /* Of the tokens, or of the firings. */
  weir_status fault;        /* Why the value could not be read, if so. */
  bool typed, in_file;      /* Whether a tensor was given with a dtype, or by a file. */
  bool has_choices;         /* It is a "one_of". */
} weir_claim;

/* An error as JSON has it. What was left out is NULL. */
typedef struct weir_error_text {
  const char *code, *node, *message;
} weir_error_text;

/* One run of a case. */
typedef struct weir_case_step {
  const weir_request *request; /* With every default laid in. Empty if the graph does not load. */
  weir_status refusal;         /* Why a fed value could not be read, which is the run's error. */
  const weir_claim *claims; /* Those of "expect" come first, one for each of the first fetches. */
  int claim_count;
  enum { WEIR_TO_SUCCEED, WEIR_TO_FAIL, WEIR_NOT_TO_LOAD } ending;
  weir_error_text error; /* Its message is the "contains". */
  double rtol, atol;     /* Negative when not given. */
} weir_case_step;

typedef struct weir_case {
  const char *name, *doc; /* `doc` may be NULL. */
  int line;
  weir_status fault; /* Why it is malformed, in which case it has no steps. */
  const weir_case_step *steps;
  int step_count;
} weir_case;

typedef struct weir_cases {
  const weir_case *items;
  int count;
  const char *graph_path;
  weir_graph *graph; /* To take it over, set this to NULL. */
  weir_status load_error;
} weir_cases;

/* A file without "cases" gives none, and its graph is not loaded. */
weir_status weir_cases_load(const char *path, weir_cases **out_cases);
void weir_cases_destroy(weir_cases *cases);

/* Sets `key` of a step, or with a `name` that member of it, to a JSON text; NULL removes it. Only
 * weir_cases_write shows the change, with the rest of the file as it was. */
weir_status weir_cases_set(weir_cases *cases, const weir_case_step *step, const char *key,
                           const char *name, const char *json);
void weir_cases_write(const weir_cases *cases, FILE *stream);

/* How a step's run ended. */
typedef struct weir_answer {
  weir_error_text error;     /* There is one if it has a code. */
  const weir_token *outputs; /* Or else one for each fetch. */
  const int64_t *fired;      /* One for each claim, of which those of "fired" mean something. */
} weir_answer;

/* Reads the line that `weir run --batch --stats`, or another runtime, gave for a step. */
weir_status weir_answer_parse(const weir_case_step *step, const char *json,
                              weir_answer **out_answer);
void weir_answer_destroy(weir_answer *answer);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
