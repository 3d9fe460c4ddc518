/* page.c: holds the files of tools/viewer/, and joins them into one page. */
#include <string.h>

#include "view.h"

static const unsigned char html[] = {
#embed "../../viewer/page.html" suffix(, 0)
};

static const unsigned char style[] = {
#embed "../../viewer/page.css"
};

static const unsigned char script[] = {
#embed "../../viewer/story.js" suffix(, )
#embed "../../viewer/picture.js" suffix(, )
#embed "../../viewer/page.js"
};

/* Writes the markup up to a mark, and returns what follows the mark. */
static const char *put_until(FILE *stream, const char *from, const char *mark) {
  const char *found = strstr(from, mark);
  fwrite(from, 1, found - from, stream);
  return found + strlen(mark);
}

static const char data_mark[] = "@data@";

void put_page_start(FILE *stream) {
  const char *rest = put_until(stream, (const char *)html, "@style@");
  fwrite(style, 1, sizeof style, stream);
  put_until(stream, rest, data_mark);
}

void put_page_end(FILE *stream) {
  const char *rest = strstr((const char *)html, data_mark) + strlen(data_mark);
  rest = put_until(stream, rest, "@script@");
  fwrite(script, 1, sizeof script, stream);
  fputs(rest, stream);
}
