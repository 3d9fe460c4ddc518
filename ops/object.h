/* object.h: what an opaque tensor stands for, and the work that the families of such ops share.
 *
 * 1. An object belongs to its one tensor, and ends with that tensor's last reference.
 * 2. A variant never changes once it is shared. A resource changes only on the run's own thread. */
#ifndef WEIR_OPS_OBJECT_H
#define WEIR_OPS_OBJECT_H

#include "ops/op.h"
#include "ops/sequence.h"

typedef struct weir_object weir_object;

typedef struct weir_object_kind {
  const char *name; /* With its article: "a list". */
  weir_dtype dtype;
  size_t size;                        /* Of a struct whose first member is a weir_object. */
  void (*clear)(weir_object *object); /* Releases what it holds beyond `items`. May be nullptr. */
} weir_object_kind;

struct weir_object {
  const weir_object_kind *kind;
  weir_dtype dtype; /* Of the items. */
  weir_sequence items;
  weir_object *next; /* Among those that wait to be freed. */
};

/* Makes an object that is all zeros. It is the tensor's `data`. */
weir_status weir_object_create(const weir_object_kind *kind, weir_tensor **out_tensor);
/* Makes a variant like `object`, which may be changed without disturbing it. */
weir_status weir_object_copy(const weir_object *object, weir_tensor **out_tensor);
/* Sets the pointer at `object` to the tensor's object, if that is of this kind. nullptr takes any.
 */
weir_status weir_object_of(const weir_tensor *tensor, const weir_object_kind *kind, void *object);
/* Releases all that the object holds, which leaves it empty. */
void weir_object_clear(weir_object *object);
/* Fails unless the object's items have this dtype. */
weir_status weir_object_expect(const weir_object *object, weir_dtype dtype);

/* An int32 input that must be a scalar. */
weir_status weir_call_integer(const weir_call *call, int input, int64_t *value);
/* Makes a scalar output of an integer or a bool. */
weir_status weir_call_give_integer(weir_call *call, int output, int64_t value);

/* What an item that was never set reads as. */
weir_status weir_zeros(weir_dtype dtype, const weir_shape *shape, weir_tensor **out_tensor);
/* The shape of `tensor[0]`. */
weir_status weir_row_shape(const weir_tensor *tensor, weir_shape *shape);
/* Makes the first output by stacking items of the shape `row`. The unset ones are zeros. */
weir_status weir_call_stack(weir_call *call, const weir_sequence *items, const weir_shape *row);

/* Adds or subtracts a tensor of the same dtype and shape, in place if `*total` is not shared. After
 * a failure `*total` is as it was. */
weir_status weir_accumulate(const weir_call *call, weir_tensor **total, weir_tensor *change,
                            bool subtract);

/* Shape functions for ops whose outputs are scalars if opaque and otherwise unknown, and for those
 * whose output is like the input after the handle. */
weir_status weir_shape_of_handle(const weir_call *call, int output, weir_shape *shape);
weir_status weir_shape_of_second(const weir_call *call, int output, weir_shape *shape);

#endif
