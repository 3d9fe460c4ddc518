/* files.c: a file is written under a temporary name beside its target, and then renamed. */
#include "files.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "terminal.h"

static void *inputs; /* A tree of the `struct stat` of each file that was read. */
static void *saved;  /* A tree of the paths that save_tensor gave, in any letter case. */
static output_file *volatile open_files;
bool output_was_lost;

static int compare_files(const void *left, const void *right) {
  const struct stat *a = left, *b = right;
  if (a->st_dev != b->st_dev) return a->st_dev < b->st_dev ? -1 : 1;
  return (a->st_ino > b->st_ino) - (a->st_ino < b->st_ino);
}

weir_status protect_input(const char *path) {
  struct stat file;
  if (strcmp(path, "-") != 0 ? stat(path, &file) : fstat(STDIN_FILENO, &file)) return WEIR_OK;
  if (tfind(&file, &inputs, compare_files)) return WEIR_OK;
  struct stat *kept = malloc(sizeof *kept);
  if (kept && tsearch(memcpy(kept, &file, sizeof file), &inputs, compare_files)) return WEIR_OK;
  free(kept);
  return out_of_memory();
}

static weir_status refuse_input(const char *path) {
  struct stat file;
  if (stat(path, &file) || !S_ISREG(file.st_mode) || !tfind(&file, &inputs, compare_files))
    return WEIR_OK;
  return weir_fail(WEIR_FAILED_PRECONDITION,
                   "'%s' is an input, and will not be overwritten; write somewhere else", path);
}

static mode_t new_file_mode() {
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

/* Sets errno and leaves `stream` nullptr if it fails. */
static void open_temporary(output_file *file, const struct stat *old) {
  /* A link stays one: the file that it leads to is replaced. */
  file->target = old ? realpath(file->path, nullptr) : strdup(file->path);
  if (!file->target || (old && access(file->target, W_OK))) return;
  const int folder_length = (int)(basename(file->target) - file->target);
  if (asprintf(&file->temporary, "%.*s.weir-XXXXXX", folder_length, file->target) < 0) {
    file->temporary = nullptr;
    return;
  }
  const int descriptor = mkstemp(file->temporary);
  if (descriptor < 0) return;
  fchmod(descriptor, old ? old->st_mode & 0777 : new_file_mode()); /* FAT has no modes. */
  if ((file->stream = fdopen(descriptor, "w"))) return;
  close(descriptor);
  unlink(file->temporary);
}

weir_status output_open_over_input(output_file *file, const char *path) {
  *file = (output_file){.path = path, .next = open_files};
  struct stat old;
  if (!path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout")) {
    file->stream = stdout;
  } else if (stat(path, &old)) {
    open_temporary(file, nullptr);
  } else if (S_ISREG(old.st_mode)) {
    open_temporary(file, &old);
  } else {
    file->stream = fopen(path, "we");
  }
  if (file->stream) {
    if (file->temporary) open_files = file;
    return WEIR_OK;
  }
  weir_status status = system_failure("cannot write '%s'", path);
  free(file->target);
  free(file->temporary);
  *file = (output_file){};
  return status;
}

weir_status output_open(output_file *file, const char *path) {
  *file = (output_file){};
  if (path) WEIR_TRY(refuse_input(path));
  return output_open_over_input(file, path);
}

weir_status output_close(output_file *file, weir_status status) {
  if (!file->stream || file->stream == stdout) return status; /* That is checked at exit. */
  const bool damaged = ferror(file->stream);
  if (fclose(file->stream) || damaged ||
      (!status && file->temporary && rename(file->temporary, file->target))) {
    /* Whatever else failed most likely failed of this. */
    status = weir_status_first(system_failure("cannot write '%s'", file->path), status);
    output_was_lost = true;
  }
  if (file->temporary) {
    if (status) unlink(file->temporary);
    output_file *volatile *link = &open_files;
    while (*link != file) link = &(*link)->next;
    *link = file->next;
  }
  free(file->target);
  free(file->temporary);
  *file = (output_file){};
  return status;
}

void output_abandon_all() {
  for (const output_file *file = open_files; file; file = file->next) unlink(file->temporary);
}

weir_status go_to_start(FILE *stream) {
  return fseek(stream, 0, SEEK_SET) ? system_failure("cannot go back in a file") : WEIR_OK;
}

weir_status make_folder(const char *path) {
  struct stat folder;
  if (!stat(path, &folder) && S_ISDIR(folder.st_mode)) return WEIR_OK;
  char *copy = strdup(path);
  if (!copy) return out_of_memory();
  for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = 0;
    mkdir(copy, 0777); /* If this matters, the last one fails too. */
  }
  free(copy);
  if (!mkdir(path, 0777) || (errno == EEXIST && !stat(path, &folder) && S_ISDIR(folder.st_mode)))
    return WEIR_OK;
  return system_failure("cannot make the folder '%s'", path);
}

enum { LONGEST_STEM = 160, STEM_SIZE = LONGEST_STEM + 48 };

/* Escapes a name as in a URL. One that is too long for a file ends in a hash of the whole. */
static void make_stem(const char *name, int64_t number, char stem[STEM_SIZE]) {
  uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
  int length = 0;
  bool cut = false;
  for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
    hash = (hash ^ *at) * 0x100000001b3;
    const bool safe = isalnum(*at) || *at == '_' || (length && (*at == '.' || *at == '-'));
    if (!(cut = length >= LONGEST_STEM))
      length += sprintf(stem + length, safe ? "%c" : "%%%02X", *at);
  }
  if (cut) length += sprintf(stem + length, "~%016" PRIx64, hash);
  if (number > 0) length += sprintf(stem + length, "_%" PRId64, number);
  stem[length] = 0;
}

static int compare_paths(const void *a, const void *b) { return strcasecmp(a, b); }

/* The first of STEM.npy, STEM~2.npy... that is not taken, or nullptr when memory runs out. */
static const char *claim_path(const char *folder, const char *stem) {
  const char *slash = *folder && folder[strlen(folder) - 1] == '/' ? "" : "/";
  for (int attempt = 1;; attempt++) {
    char *path, mark[16] = "";
    if (attempt > 1) sprintf(mark, "~%d", attempt);
    if (asprintf(&path, "%s%s%s%s.npy", folder, slash, stem, mark) < 0) return nullptr;
    char **found = tsearch(path, &saved, compare_paths);
    if (found && *found == path) return path;
    free(path);
    if (!found) return nullptr;
  }
}

weir_status save_tensor(const weir_tensor *tensor, const char *folder, const char *name,
                        int64_t number, const char **path) {
  char stem[STEM_SIZE];
  make_stem(name, number, stem);
  WEIR_TRY(make_folder(folder));
  const char *claimed = claim_path(folder, stem);
  if (!claimed) return out_of_memory();
  if (path) *path = claimed;
  WEIR_TRY(refuse_input(claimed));
  if (!tensor)
    return unlink(claimed) && errno != ENOENT ? system_failure("cannot remove '%s'", claimed)
                                              : WEIR_OK;
  interruptible++; /* Ctrl-C waits, so that the library's temporary file is not left behind. */
  weir_status status = weir_tensor_write_npy(tensor, claimed);
  interruptible--;
  return status;
}
