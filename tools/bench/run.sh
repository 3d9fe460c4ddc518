#!/usr/bin/env bash
# run.sh WEIR [sweep|models] [OPTION...], which is what `tools/dev bench` calls.
# Installs the peers and builds their drivers, if that is still to do, and runs the benchmark.
set -euo pipefail

peers=$(realpath -m "${WEIR_PEERS:-$HOME/.cache/weir-peers}")
bench=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
src=$bench/drivers
bin="$peers/bench/bin"

# conda_env NAME FILE PACKAGE...: fills the environment NAME unless it already holds FILE.
conda_env() {
  local prefix="$peers/$1" file="$2" verb=create
  shift 2
  [[ -e "$prefix/$file" ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "Debian lacks the peers, so the benchmark needs micromamba on the PATH." >&2
    exit 1
  fi
  echo "installing $* in $prefix" >&2
  [[ -d "$prefix/conda-meta" ]] && verb=install
  micromamba "$verb" -y -q -p "$prefix" --override-channels -c conda-forge "$@" >&2
}

# build OUTPUT SOURCE COMPILER ARGUMENT...: compiles unless OUTPUT is newer than its sources.
build() {
  local output="$bin/$1" source="$src/$2" compiler="$3"
  shift 3
  local sources=("$source" "$src"/*.h "$src/harness.c")
  [[ -e "$output" && -z "$(find "${sources[@]}" -newer "$output")" ]] && return
  echo "building $(basename "$output")" >&2
  "$compiler" -O3 -march=native -Wall -Wextra -o "$output" "$source" "$@"
}

mkdir -p "$bin"
conda_env tf include/tensorflow/c/c_api.h python=3.11 \
  tensorflow-cpu=2.19.1 'libtensorflow=2.19.1=cpu*'
conda_env ort include/taskflow/taskflow.hpp python=3.11 \
  'onnxruntime=1.26.0=*cpu*' onnx taskflow=4 numpy
# Headers only: the library that runs is the newer one inside the Python package.
conda_env ort-headers include/onnxruntime 'onnxruntime-cpp=1.24.2=*cpu*'

ort_package=$peers/ort/lib/python3.11/site-packages/onnxruntime
ort_library=$(echo "$ort_package"/capi/libonnxruntime.so.1.*)
ort_header="$(find "$peers/ort-headers/include" -name onnxruntime_c_api.h -print -quit)"
ln -sf "$ort_library" "$bin/libonnxruntime.so.1"

build measure measure.c gcc
build harness.o harness.c gcc -c
build tf tf.c gcc "$bin/harness.o" -isystem "$peers/tf/include" -L"$peers/tf/lib" \
  -ltensorflow -ltensorflow_framework \
  -Wl,--allow-shlib-undefined,--disable-new-dtags,-rpath,"$peers/tf/lib"
build ort ort.c gcc "$bin/harness.o" -isystem "$(dirname "$ort_header")" "$ort_library" \
  -Wl,--allow-shlib-undefined,--disable-new-dtags,-rpath,"$bin:$peers/ort/lib"
build taskflow taskflow.cpp g++ -std=c++23 -DNDEBUG "$bin/harness.o" \
  -idirafter "$peers/ort/include" -pthread
build tbb tbb.cpp g++ -std=c++23 -DNDEBUG "$bin/harness.o" -ltbb

export WEIR_PEERS=$peers
case ${2:-} in
  sweep)
    # Lets each session have its own number of threads, and stops idle ones from spinning.
    export TF_OVERRIDE_GLOBAL_THREADPOOL=1 OPENBLAS_THREAD_TIMEOUT=18 TF_CPP_MIN_LOG_LEVEL=2
    exec "$peers/tf/bin/python" -B "$bench/sweep.py" --weir "$1" "${@:3}"
    ;;
  models) exec "$peers/ort/bin/python" -B "$bench/models.py" "${@:3}" ;;
  *) OPENBLAS_NUM_THREADS=1 exec "$peers/ort/bin/python" -B "$bench/compare.py" --weir "$@" ;;
esac
