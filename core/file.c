#include "core/file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "core/memory.h"
#include "core/npy.h"

enum { LARGEST_FILE = 1 << 30 };

static weir_status cannot_read(const char *name) {
  if (errno == EISDIR)
    return WEIR_INVALID(
        "%s is a folder; name the JSON file in it, such as model.json. A SavedModel must first be "
        "frozen, and saved as a GraphDef in JSON",
        name);
  return weir_status_prefix(weir_system_error(), "cannot read %s: ", name);
}

static weir_status read_stream(FILE *stream, const char *name, char **out_text, size_t *length) {
  struct stat file;
  size_t room = !fstat(fileno(stream), &file) && file.st_size > 0 ? file.st_size : 1 << 16;
  for (*length = 0; room <= LARGEST_FILE; room *= 4) {
    char *larger;
    WEIR_TRY(WEIR_NEW(&larger, room + 2));
    if (*length) memcpy(larger, *out_text, *length);
    weir_free(*out_text);
    *out_text = larger;
    *length += fread(larger + *length, 1, room + 1 - *length, stream);
    if (ferror(stream)) return cannot_read(name);
    if (feof(stream)) return WEIR_OK;
  }
  return weir_fail(WEIR_RESOURCE_EXHAUSTED,
                   "%s is past the limit of 1 GiB for a file; put large tensors in .npy files",
                   name);
}

weir_status weir_read_text(FILE *stream, const char *name, char **out_text, size_t *length) {
  FILE *from = stream ? stream : fopen(name, "rbe");
  *out_text = nullptr;
  if (!from) return cannot_read(name);
  weir_status status = read_stream(from, name, out_text, length);
  if (!stream) fclose(from);
  if (status) {
    weir_free(*out_text);
    *out_text = nullptr;
  }
  return status;
}
