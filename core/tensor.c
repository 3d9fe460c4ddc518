/* tensor.c: making, sharing and freeing tensors. A tensor and its elements are one block. */
#include "core/tensor.h"

#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#endif

enum { SMALLEST = 16, LARGEST_SMALL = SMALLEST << (WEIR_SMALL_CLASSES - 1), MOST_SPARE = 64 };
enum { ALIGNMENT = 64 };

typedef struct {
  atomic_size_t references;
  size_t length;
  char bytes[];
} string;

static int small_class(size_t bytes) {
  return bytes <= SMALLEST ? 0 : 64 - __builtin_clzll((bytes - 1) / SMALLEST);
}

static size_t block_size(size_t capacity) {
  return sizeof(weir_tensor) + capacity + (capacity > SMALLEST ? ALIGNMENT : 0);
}

/* A header with room for `bytes` after it. Larger sizes go up in eighths of a power of two, so
 * that a tensor that grows slowly can reuse blocks. */
static inline weir_status obtain(weir_recycler *recycler, size_t bytes, weir_tensor **out_tensor) {
  weir_tensor *tensor = nullptr;
  size_t capacity;
  if (bytes <= LARGEST_SMALL) {
    const int size_class = small_class(bytes);
    capacity = (size_t)SMALLEST << size_class;
    if (recycler && (tensor = recycler->spare[size_class])) {
      recycler->spare[size_class] = tensor->context;
      recycler->counts[size_class]--;
    }
  } else {
    const size_t step = (size_t)1 << (60 - __builtin_clzll(bytes));
    capacity = (bytes + step - 1) / step * step;
  }
  if (!tensor) WEIR_TRY(weir_block_allocate(block_size(capacity), &tensor));
  char *storage = (char *)(tensor + 1);
  atomic_init(&tensor->references, 1);
  tensor->data = storage + (capacity > SMALLEST ? -(uintptr_t)storage % ALIGNMENT : 0);
#if __has_feature(address_sanitizer)
  ASAN_POISON_MEMORY_REGION(storage, block_size(capacity) - sizeof *tensor);
  ASAN_UNPOISON_MEMORY_REGION(tensor->data, bytes);
#endif
  tensor->capacity = capacity;
  tensor->release = nullptr;
  tensor->provenance = nullptr;
  tensor->holds_strings = tensor->is_reference = false;
  *out_tensor = tensor;
  return WEIR_OK;
}

static inline weir_status make(weir_recycler *recycler, weir_dtype dtype, const weir_shape *shape,
                               bool with_storage, weir_tensor **out_tensor) {
  *out_tensor = nullptr;
  if (!shape) shape = &weir_scalar_shape;
  const int64_t count = shape->rank ? weir_shape_count(shape) : 1;
  if (count < 0) return WEIR_INVALID("a tensor cannot have the shape %s", WEIR_SHAPE_TEXT(shape));
  if (count > INT64_MAX / 16)
    return weir_fail(WEIR_RESOURCE_EXHAUSTED, "a tensor of shape %s is too large for any memory",
                     WEIR_SHAPE_TEXT(shape));
  WEIR_TRY(obtain(recycler, with_storage ? count * weir_dtypes[dtype].size : 0, out_tensor));
  (*out_tensor)->dtype = dtype;
  (*out_tensor)->count = count;
  weir_shape_copy(&(*out_tensor)->shape, shape);
  return WEIR_OK;
}

weir_status weir_tensor_allocate(weir_recycler *recycler, weir_dtype dtype, const weir_shape *shape,
                                 weir_tensor **out_tensor) {
  return make(recycler, dtype, shape, true, out_tensor);
}

static weir_status check_arguments(weir_dtype dtype, const weir_shape *shape,
                                   weir_tensor **out_tensor) {
  *out_tensor = nullptr;
  if (dtype <= WEIR_NO_DTYPE || dtype >= WEIR_DTYPE_COUNT)
    return WEIR_INVALID("%d is not a dtype", (int)dtype);
  if (shape && shape->rank > WEIR_MAX_RANK)
    return WEIR_INVALID("rank %d is past the limit of %d dimensions", shape->rank, WEIR_MAX_RANK);
  return WEIR_OK;
}

weir_status weir_tensor_create(weir_dtype dtype, const weir_shape *shape,
                               weir_tensor **out_tensor) {
  WEIR_TRY(check_arguments(dtype, shape, out_tensor));
  if (weir_dtype_in(dtype, WEIR_OPAQUE))
    return WEIR_INVALID("only an op can make a %s tensor", weir_dtype_name(dtype));
  WEIR_TRY(make(nullptr, dtype, shape, true, out_tensor));
  memset((*out_tensor)->data, 0, weir_tensor_bytes(*out_tensor));
  (*out_tensor)->holds_strings = dtype == WEIR_STRING;
  return WEIR_OK;
}

static void release_nothing(void *) {}
static void release_base(void *base) { weir_tensor_release(base); }

static void borrow(weir_tensor *tensor, const void *data, void (*release)(void *), void *context) {
  tensor->data = (void *)data;
  tensor->release = release;
  tensor->context = context;
}

weir_status weir_tensor_wrap(weir_dtype dtype, const weir_shape *shape, const void *data,
                             void (*release)(void *), void *context, weir_tensor **out_tensor) {
  WEIR_TRY(check_arguments(dtype, shape, out_tensor));
  if (dtype == WEIR_STRING)
    return WEIR_INVALID("strings cannot be wrapped; use weir_tensor_set_string");
  if (!data && (!shape || weir_shape_count(shape)))
    return WEIR_INVALID("the data is NULL, but the tensor is not empty");
  WEIR_TRY(make(nullptr, dtype, shape, false, out_tensor));
  /* Kernels may hand an empty tensor's data to memcpy, and nullptr means unknown to shape
   * functions.
   */
  static const max_align_t nothing;
  borrow(*out_tensor, data ? data : &nothing, release ? release : release_nothing, context);
  return WEIR_OK;
}

weir_status weir_tensor_view(weir_recycler *recycler, weir_tensor *base, int64_t first,
                             const weir_shape *shape, weir_tensor **out_tensor) {
  WEIR_TRY(make(recycler, base->dtype, shape, false, out_tensor));
  /* Views never form a chain, which would take a recursion to free. */
  weir_tensor *owner = base->release == release_base ? base->context : base;
  borrow(*out_tensor, (char *)base->data + first * weir_dtypes[base->dtype].size, release_base,
         weir_tensor_retain(owner));
  return WEIR_OK;
}

weir_tensor *weir_tensor_retain(weir_tensor *tensor) {
  if (tensor) atomic_fetch_add_explicit(&tensor->references, 1, memory_order_relaxed);
  return tensor;
}

static void string_release(string *text) {
  if (text && atomic_fetch_sub(&text->references, 1) == 1) weir_free(text);
}

void weir_tensor_recycle(weir_recycler *recycler, weir_tensor *tensor) {
  if (!tensor) return;
  /* The only holder needs no atomic write. */
  if (atomic_load_explicit(&tensor->references, memory_order_acquire) != 1 &&
      atomic_fetch_sub_explicit(&tensor->references, 1, memory_order_acq_rel) != 1)
    return;
  if (tensor->release) tensor->release(tensor->context);
  if (tensor->provenance) weir_provenance_free(tensor->provenance);
  if (tensor->holds_strings)
    for (int64_t i = 0; i < tensor->count; i++) string_release(((string **)tensor->data)[i]);
  const int size_class = small_class(tensor->capacity);
  if (recycler && size_class < WEIR_SMALL_CLASSES && recycler->counts[size_class] < MOST_SPARE) {
    tensor->context = recycler->spare[size_class];
    recycler->spare[size_class] = tensor;
    recycler->counts[size_class]++;
  } else {
    weir_block_free(tensor, block_size(tensor->capacity));
  }
}

void weir_tensor_release(weir_tensor *tensor) { weir_tensor_recycle(nullptr, tensor); }

void weir_recycler_empty(weir_recycler *recycler) {
  for (int size_class = 0; size_class < WEIR_SMALL_CLASSES; size_class++) {
    for (weir_tensor *tensor = recycler->spare[size_class], *next; tensor; tensor = next) {
      next = tensor->context;
      weir_block_free(tensor, block_size(tensor->capacity));
    }
  }
  *recycler = (weir_recycler){};
}

void weir_tensor_hold_strings(weir_tensor *tensor) {
  if (tensor->dtype != WEIR_STRING || tensor->holds_strings || tensor->release) return;
  string **elements = tensor->data;
  for (int64_t i = 0; i < tensor->count; i++)
    if (elements[i]) atomic_fetch_add(&elements[i]->references, 1);
  tensor->holds_strings = true;
}

weir_dtype weir_tensor_dtype(const weir_tensor *tensor) { return tensor->dtype; }
const weir_shape *weir_tensor_shape(const weir_tensor *tensor) { return &tensor->shape; }
int64_t weir_tensor_count(const weir_tensor *tensor) { return tensor->count; }
void *weir_tensor_data(const weir_tensor *tensor) { return tensor->data; }

double weir_tensor_number(const weir_tensor *tensor, int64_t index) {
  return weir_load_number(tensor->dtype, tensor->data, index);
}

const char *weir_tensor_string(const weir_tensor *tensor, int64_t index, size_t *length) {
  const string *text = ((string **)tensor->data)[index];
  if (length) *length = text ? text->length : 0;
  return text ? text->bytes : "";
}

weir_status weir_tensor_set_string(weir_tensor *tensor, int64_t index, const char *bytes,
                                   size_t length) {
  if (!tensor->holds_strings || index < 0 || index >= tensor->count)
    return WEIR_INVALID("only an element of a string tensor from weir_tensor_create can be set");
  string *text = nullptr, **element = (string **)tensor->data + index;
  if (length) {
    WEIR_TRY(weir_allocate(1, sizeof *text + length + 1, &text));
    atomic_init(&text->references, 1);
    text->length = length;
    memcpy(text->bytes, bytes, length);
  }
  string_release(*element);
  *element = text;
  return WEIR_OK;
}
