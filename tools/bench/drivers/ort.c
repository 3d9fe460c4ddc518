/* ONNX Runtime through its C API, writing into the outputs of the run before.
 *
 * Options: intra and inter (thread counts; inter above 1 selects parallel execution), optimize,
 * pattern (memory planning) and arena.
 * ONNX cannot raise an error, so a model with guards has one more output: the sum of
 * everything that it checked, which is tested here. */
#include <math.h>
#include <onnxruntime_c_api.h>

#include "harness.h"

static const OrtApi *api;
static OrtSession *session;
static const char *input_names[MAX_TENSORS], *output_names[MAX_TENSORS];
static OrtValue *inputs[MAX_TENSORS], *outputs[MAX_TENSORS];
static size_t output_count;

static void check(OrtStatus *status) {
  if (status) die("ONNX Runtime", api->GetErrorMessage(status));
}

static bool run(Job *job) {
  check(api->Run(session, nullptr, input_names, (const OrtValue *const *)inputs, job->input_count,
                 output_names, output_count, outputs));
  for (size_t i = 0; i < output_count; i++)
    check(api->GetTensorMutableData(outputs[i], &job->outputs[i].data));
  return output_count == (size_t)job->output_count ||
         isfinite(*(float *)job->outputs[job->output_count].data);
}

int main(int argc, char **argv) {
  static const ONNXTensorElementDataType dtypes[] = {
      [FLOAT32] = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
      [INT64] = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64,
      [BOOL] = ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL};
  Job *job = job_open(argc, argv);
  api = OrtGetApiBase()->GetApi(ORT_API_VERSION);

  OrtEnv *env;
  OrtSessionOptions *config;
  int inter = option("inter", 1);
  check(api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "bench", &env));
  check(api->DisableTelemetryEvents(env));
  check(api->CreateSessionOptions(&config));
  check(api->SetIntraOpNumThreads(config, option("intra", 1)));
  check(api->SetInterOpNumThreads(config, inter));
  check(api->SetSessionExecutionMode(config, inter > 1 ? ORT_PARALLEL : ORT_SEQUENTIAL));
  check(api->SetSessionGraphOptimizationLevel(
      config, option("optimize", 1) ? ORT_ENABLE_ALL : ORT_DISABLE_ALL));
  if (!option("pattern", 1)) check(api->DisableMemPattern(config));
  if (!option("arena", 1)) check(api->DisableCpuMemArena(config));
  check(api->CreateSession(env, job->model, config, &session));

  OrtMemoryInfo *memory;
  check(api->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory));
  for (int i = 0; i < job->input_count; i++) {
    Tensor *t = &job->inputs[i];
    input_names[i] = t->name;
    check(api->CreateTensorWithDataAsOrtValue(memory, t->data, t->bytes, t->dims, t->rank,
                                              dtypes[t->dtype], &inputs[i]));
  }
  for (int i = 0; i < job->output_count; i++) output_names[i] = job->outputs[i].name;
  output_names[job->output_count] = "checked_sum";
  check(api->SessionGetOutputCount(session, &output_count));
  serve(job, run);
}
