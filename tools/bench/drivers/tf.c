/* TensorFlow through its C API.
 *
 * Options: inter and intra (thread counts; inter=-1 runs on the caller's thread), grappler,
 * single (SINGLE_THREADED_EXECUTOR), and extend, which hands the GraphDef straight to the
 * session (TF_ExtendGraph, TF_Run) and so loads faster than building a TF_Graph first. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tensorflow/c/c_api.h>

#include "harness.h"

static TF_Status *status;
static TF_Session *session;
static TF_DeprecatedSession *extended;
static TF_Output feeds[MAX_TENSORS], fetches[MAX_TENSORS];
static const char *feed_names[MAX_TENSORS], *fetch_names[MAX_TENSORS];
static TF_Tensor *inputs[MAX_TENSORS], *outputs[MAX_TENSORS];

static void check() {
  if (TF_GetCode(status) != TF_OK) die("TensorFlow", TF_Message(status));
}

static void keep(void *, size_t, void *) {}

static bool run(Job *job) {
  for (int i = 0; i < job->output_count; i++) TF_DeleteTensor(outputs[i]);
  if (extended)
    TF_Run(extended, nullptr, feed_names, inputs, job->input_count, fetch_names, outputs,
           job->output_count, nullptr, 0, nullptr, status);
  else
    TF_SessionRun(session, nullptr, feeds, inputs, job->input_count, fetches, outputs,
                  job->output_count, nullptr, 0, nullptr, status);
  if (TF_GetCode(status) != TF_OK) {
    fprintf(stderr, "%s\n", TF_Message(status));
    return false;
  }
  for (int i = 0; i < job->output_count; i++) job->outputs[i].data = TF_TensorData(outputs[i]);
  return true;
}

/* Spells the options as a serialised ConfigProto. */
static TF_SessionOptions *configure() {
  int inter = option("inter", 1);
  unsigned char proto[128], *p = proto;
#define PUT(text) (p = (unsigned char *)memcpy(p, text, sizeof text - 1) + sizeof text - 1)
  PUT("\x10"), *p++ = (unsigned char)option("intra", 1); /* intra_op_parallelism_threads */
  if (inter < 0)                                         /* inter_op_parallelism_threads */
    PUT("\x28\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01");
  else
    PUT("\x28"), *p++ = (unsigned char)inter;
  if (!option("grappler", 1)) {
    PUT("\x52\x05\x52\x03\x98\x01\x01"); /* graph_options.rewrite_options.disable_meta_optimizer */
    /* graph_options.optimizer_options.opt_level = L0 */
    PUT("\x52\x0d\x1a\x0b\x18\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01");
  }
  if (option("single", 0)) /* experimental.executor_type */
    PUT("\x82\x01\x1a\x1a\x18"
        "SINGLE_THREADED_EXECUTOR");
  PUT("\x82\x01\x02\x70\x01"); /* experimental.disable_output_partition_graphs */
  TF_SessionOptions *config = TF_NewSessionOptions();
  TF_SetConfig(config, proto, (size_t)(p - proto), status);
  check();
  return config;
}

static void import(Job *job, const TF_Buffer *model, const TF_SessionOptions *config) {
  TF_Graph *graph = TF_NewGraph();
  TF_GraphImportGraphDef(graph, model, TF_NewImportGraphDefOptions(), status);
  check();
  for (int i = 0; i < job->input_count; i++)
    feeds[i].oper = TF_GraphOperationByName(graph, feed_names[i]);
  for (int i = 0; i < job->output_count; i++)
    fetches[i].oper = TF_GraphOperationByName(graph, fetch_names[i]);
  session = TF_NewSession(graph, config, status);
}

int main(int argc, char **argv) {
  static const TF_DataType dtypes[] = {[FLOAT32] = TF_FLOAT, [INT64] = TF_INT64, [BOOL] = TF_BOOL};
  Job *job = job_open(argc, argv);
  status = TF_NewStatus();

  for (int i = 0; i < job->input_count; i++) {
    Tensor *t = &job->inputs[i];
    feed_names[i] = t->name;
    inputs[i] = TF_NewTensor(dtypes[t->dtype], t->dims, t->rank, t->data, t->bytes, keep, nullptr);
  }
  for (int i = 0; i < job->output_count; i++) fetch_names[i] = job->outputs[i].name;

  TF_SessionOptions *config = configure();
  TF_Buffer model = {};
  model.data = read_file(job->model, &model.length);
  if (option("extend", 0)) {
    extended = TF_NewDeprecatedSession(config, status);
    check();
    TF_ExtendGraph(extended, model.data, model.length, status);
  } else {
    import(job, &model, config);
  }
  check();
  free((void *)model.data);
  serve(job, run);
}
