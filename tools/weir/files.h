/* files.h: the files that the program writes. Each appears whole or not at all, and none replaces
 * a file that was read. */
#ifndef WEIR_TOOLS_FILES_H
#define WEIR_TOOLS_FILES_H

#include "weir.h"

/* Remembers that a file was read. "-" is standard input. */
weir_status protect_input(const char *path);

/* It must not move between opening and closing. */
typedef struct output_file {
  FILE *stream;
  const char *path;
  char *target, *temporary; /* nullptr when the stream is written in place, as a pipe is. */
  struct output_file *next;
} output_file;

/* A `path` of nullptr or "-" is standard output. After a failure there is nothing to close. */
weir_status output_open(output_file *file, const char *path);
/* The same, for a file that is meant to be replaced although it was read. */
weir_status output_open_over_input(output_file *file, const char *path);
/* Puts the file in place if `status` is WEIR_OK, and drops it if not. Returns its own error in
 * writing, or else `status`. */
weir_status output_close(output_file *file, weir_status status);
extern bool output_was_lost; /* Whether one has failed to be written. */
/* Drops every open file. A signal handler may call it. */
void output_abandon_all();

/* Saves a tensor as NAME.npy in `folder`, which it makes if need be, or as NAME_NUMBER.npy if
 * `number` is above 0. Whatever the name holds, the file lies in the folder, and no other call gets
 * the same one. `*path`, if wanted, lasts as long as the program. A nullptr `tensor` removes the
 * file, so that an earlier run's does not pass for this one's. */
weir_status save_tensor(const weir_tensor *tensor, const char *folder, const char *name,
                        int64_t number, const char **path);
weir_status go_to_start(FILE *stream);
/* Makes a folder, and its parents. */
weir_status make_folder(const char *path);

#endif
