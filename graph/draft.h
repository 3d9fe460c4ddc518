/* draft.h: a graph on its way in. A reader fills a draft with plain nodes, whose inputs are names
 * and whose dtypes may be missing, and the stages in stages.h make the graph from it.
 *
 *   weir_draft_node *node;
 *   WEIR_TRY(weir_draft_add(draft, &draft->main, "sum", "AddV2", 2, &node));
 *   WEIR_TRY(weir_draft_input(draft, "x:1", &node->inputs[0]));
 *   ...
 *   int index = weir_attr_index(node->base.op, "T");
 *   if (index >= 0) weir_draft_set(node, index, (weir_attr){.dtype = WEIR_INT32});
 *
 * 1. These functions copy the strings that they are given. What an attribute points to belongs in
 *    `graph->arena`, and what only the draft needs in `arena`.
 * 2. A pointer to a node lasts until the next one is added to the same body.
 * 3. After a failure, just return: the loader frees everything. */
#ifndef WEIR_GRAPH_DRAFT_H
#define WEIR_GRAPH_DRAFT_H

#include "graph/graph.h"
#include "graph/literal.h"

enum {
  WEIR_MOST_NODES = 20000000,
  WEIR_MOST_OUTPUTS = 1000000, /* Of one node. */
  WEIR_MOST_PORTS = 100000000,
  WEIR_MOST_EDGES = 200000000,
  WEIR_DEEPEST_CALLS = 100,
};

/* A tensor in a file. Its dtype may have to wait for inference. */
typedef struct weir_literal {
  const cJSON *json;   /* nullptr if it had a dtype from the start. */
  weir_tensor *tensor; /* The latest that was made from it, which the draft holds. */
  weir_clues clues;
  bool guessed; /* Whether `tensor` was checked as one of a guessed dtype. */
  int port;     /* Of `tensor` as an immediate, or 0 until it is one. */
} weir_literal;

/* An input. Binding turns a name into `node`, an index in the same body, and `output`. */
typedef struct weir_source {
  union {
    const char *name;
    weir_literal *literal; /* When `output` is WEIR_IMMEDIATE. */
  };
  int node, output;
} weir_source;

/* An op's definition with its names looked up, once for each graph. */
typedef struct weir_signature {
  const weir_op *op;
  struct weir_parameter {
    int type, count;  /* Indices of attributes, or -1. */
    int length;       /* The attribute that says how many tensors it stands for, or -1 for one. */
    weir_dtype dtype; /* When `type` is -1. */
  } inputs[WEIR_MAX_ARGUMENTS], outputs[WEIR_MAX_ARGUMENTS];
  weir_attr defaults[WEIR_MAX_ATTRS];
  int attr_count;
  unsigned of_inputs; /* The set of attributes that the inputs' dtypes give. */
} weir_signature;

typedef struct weir_draft_node {
  weir_node base; /* Has its name, doc, op and counts. A reader sets only `doc`. */
  const weir_signature *signature;
  weir_attr *attrs;    /* As base.attrs. A dtype of WEIR_NO_DTYPE, even in a list, is inferred. */
  weir_source *inputs; /* In any order. Binding moves the control inputs last. */
  weir_literal *value; /* A Const's. Set this in place of its attribute. */
  weir_note *notes;
  const char *at;    /* Where it starts in the draft's text, for errors, or nullptr. */
  unsigned given;    /* The set of attributes that have been set. */
  bool beside_loops; /* Its body has Enters. */
} weir_draft_node;

typedef WEIR_LIST(weir_source) weir_source_list;

/* The nodes of the graph itself, or of one function. */
typedef struct weir_body {
  const char *name; /* nullptr for the graph. */
  const char *at;   /* As a node's. */
  WEIR_LIST(weir_draft_node) nodes;
  int argument_count;                /* The first nodes are the arguments. */
  weir_source_list results, effects; /* Push onto these. An effect is "n" or "^n". */
  weir_table names, arguments;       /* The rest belongs to the stages. */
  int64_t size, edges;
  int height;
  bool bound, open;
} weir_body;

typedef struct weir_draft {
  weir_graph *graph;  /* A reader may set its `doc`. */
  weir_json json;     /* The text, at its start. */
  const char *folder; /* What the names of files are relative to, or nullptr. */
  /* Set it before adding nodes. A bare Switch is then output 0, an op may be a function's name, and
   * an op or a dtype that weir lacks is an error only when a run needs it. A call runs as one node
   * unless it has TensorFlow's note to lower it: pass the notes on. */
  bool imported;
  weir_body main;
  weir_source_list init, fetches; /* Names. With no fetches, the graph gets the default ones. */
  const cJSON *feed;              /* The sample feed as a native file has it, kept in `arena`. */
  weir_arena arena;

  WEIR_LIST(weir_body *) functions; /* The rest is filled by the functions below. */
  WEIR_LIST(weir_signature *) signatures;
  WEIR_LIST(weir_literal *) literals;
  weir_table function_names, signature_names, numbers;
} weir_draft;

void weir_draft_free(weir_draft *draft); /* All but its graph. */

/* ---- For readers ---- */

/* Adds a node with room for `input_count` inputs, data and control together. An unknown op is no
 * error yet: the node gets one that weir_op_is_lacking, and takes no attributes. */
weir_status weir_draft_add(weir_draft *draft, weir_body *body, const char *name, const char *op,
                           int input_count, weir_draft_node **node);
/* Gives a node another op, with no attributes set. */
weir_status weir_draft_set_op(weir_draft *draft, weir_draft_node *node, const char *op);
/* Makes it a node that cannot run, because of `what`: "complex64" gives "Add on complex64". */
weir_status weir_draft_lack(weir_draft *draft, weir_draft_node *node, const char *what);

weir_status weir_draft_function(weir_draft *draft, const char *name, weir_body **function);
/* Arguments come before a function's nodes. `dtype` may be WEIR_NO_DTYPE. */
weir_status weir_draft_argument(weir_draft *draft, weir_body *function, const char *name,
                                weir_dtype dtype);

/* `name` is "n", "n:1", "n:output:1" or "^n". */
weir_status weir_draft_input(weir_draft *draft, const char *name, weir_source *source);
/* Takes your reference to the tensor, even if it fails. */
weir_status weir_draft_tensor(weir_draft *draft, weir_tensor *tensor, weir_literal **literal);
/* A tensor in the native spelling. `dtype` is the one that it must have, if that is known. */
weir_status weir_draft_literal(weir_draft *draft, const cJSON *value, weir_dtype dtype,
                               weir_literal **literal);

int weir_attr_index(const weir_op *op, const char *name); /* -1 if it has none of that name. */
/* A function is its name, in `text`. */
static inline void weir_draft_set(weir_draft_node *node, int index, weir_attr value) {
  node->attrs[index] = value;
  node->given |= 1U << index;
}
/* Reads an attribute in the native spelling. */
weir_status weir_draft_attr(weir_draft *draft, const weir_attr_definition *definition,
                            const cJSON *value, weir_attr *attr);
/* Keeps an attribute whose name starts with "_". */
weir_status weir_draft_note(weir_draft *draft, weir_draft_node *node, const char *name,
                            const char *json);

/* Makes an error name the node, and its place in the text. */
weir_status weir_draft_blame(const weir_draft *draft, const weir_draft_node *node,
                             weir_status status);

/* The readers. */
weir_status weir_read_native(weir_draft *draft);

#endif
