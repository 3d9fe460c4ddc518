/* inspect.c: `weir inspect`: a tensor's values, summary and histogram, or where some numbers are.
 */
#include "inspect.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "element.h"
#include "job.h"

enum { MOST_BINS = 10, LONGEST_BAR = 40, MOST_MATCHES = 20 };

weir_status inspect_part(weir_tensor *tensor, const char *position, weir_tensor **out_part) {
  int64_t coordinates[WEIR_MAX_RANK + 1];
  int length = 0;
  const char *at = position ? position + strspn(position, "[( ") : "";
  *out_part = nullptr;
  while (at[strspn(at, "]) ")] && length <= WEIR_MAX_RANK) {
    char *end;
    errno = 0;
    coordinates[length++] = strtoll(at, &end, 10);
    if (end == at || errno || !strchr(", ])", *end))
      return weir_fail(WEIR_INVALID_ARGUMENT,
                       "expected a position of whole numbers, such as 1,2, but got '%s'", position);
    at = end + strspn(end, " ");
    at += *at == ',';
  }
  return weir_tensor_at(tensor, coordinates, length, out_part);
}

/* ---- The summary ---- */

typedef struct survey {
  weir_summary summary;
  weir_dtype dtype;
  long double minimum, maximum; /* Which hold any int64. */
  int bin_count;                /* 0 when no element is finite. */
  long double width;            /* Of a bin; whole for integers. */
  int64_t counts[MOST_BINS];
} survey;

static bool is_float(weir_dtype dtype) { return WEIR_TYPE(dtype) & WEIR_FLOATS; }

/* Where a bin begins. The last one of floats also holds its end, the maximum. */
static long double edge_of(const survey *seen, int bin) {
  if (!is_float(seen->dtype)) return seen->minimum + seen->width * bin;
  return bin == seen->bin_count ? seen->maximum : (double)(seen->minimum + seen->width * bin);
}

static void fill_bins(const weir_tensor *tensor, survey *seen) {
  const float *floats = seen->dtype == WEIR_FLOAT32 ? weir_tensor_data(tensor) : nullptr;
  const int64_t *wide = seen->dtype == WEIR_INT64 ? weir_tensor_data(tensor) : nullptr;
  const int64_t count = weir_tensor_count(tensor);
  for (int64_t i = 0; wide && i < count; i++)
    seen->counts[((uint64_t)wide[i] - (int64_t)seen->minimum) / (uint64_t)seen->width]++;
  double edges[MOST_BINS];
  for (int bin = 0; bin < MOST_BINS; bin++)
    edges[bin] = bin < seen->bin_count ? (double)edge_of(seen, bin) : INFINITY;
  for (int64_t i = 0; !wide && i < count; i++) {
    const double value = floats ? floats[i] : weir_tensor_number(tensor, i);
    int bin = 0;
    for (int next = 1; next < MOST_BINS; next++) bin += value >= edges[next];
    seen->counts[bin % MOST_BINS] += isfinite(value) != 0;
  }
}

static void find_extremes(const weir_tensor *tensor, survey *seen) {
  seen->minimum = seen->summary.minimum;
  seen->maximum = seen->summary.maximum;
  if (seen->dtype != WEIR_INT64 || !weir_tensor_count(tensor)) return;
  const int64_t *values = weir_tensor_data(tensor);
  int64_t least = *values, most = *values;
  for (int64_t i = 0, count = weir_tensor_count(tensor); i < count; i++) {
    if (values[i] < least) least = values[i];
    if (values[i] > most) most = values[i];
  }
  seen->minimum = least;
  seen->maximum = most;
}

/* Between numbers that are very close, there may be too few others to serve as edges. */
static bool edges_rise(const survey *seen) {
  for (int bin = 0; bin < seen->bin_count; bin++)
    if (edge_of(seen, bin) >= edge_of(seen, bin + 1)) return false;
  return true;
}

static weir_status take_survey(const weir_tensor *tensor, survey *seen) {
  *seen = (survey){.dtype = weir_tensor_dtype(tensor)};
  WEIR_TRY(weir_tensor_summarize(tensor, &seen->summary));
  find_extremes(tensor, seen);
  const long double range = seen->maximum - seen->minimum;
  if (isnan(range)) return WEIR_OK;
  if (is_float(seen->dtype)) {
    seen->bin_count = MOST_BINS + 1;
    do seen->width = range / --seen->bin_count;
    while (seen->bin_count > 1 && !edges_rise(seen));
  } else {
    const uint64_t width = (uint64_t)range / MOST_BINS + 1;
    seen->width = width;
    seen->bin_count = (int)((uint64_t)range / width) + 1;
  }
  fill_bins(tensor, seen);
  return WEIR_OK;
}

/* With the digits that the dtype needs. */
static void put_number(long double exact, weir_dtype dtype) {
  const double value = (double)exact;
  const float narrow = dtype == WEIR_FLOAT64 ? 0 : (float)value;
  weir_tensor *scalar = nullptr;
  if (is_float(dtype) && !isnan(value))
    weir_status_free(
        dtype == WEIR_FLOAT64
            ? weir_tensor_wrap(dtype, nullptr, &value, nullptr, nullptr, &scalar)
            : weir_tensor_wrap(WEIR_FLOAT32, nullptr, &narrow, nullptr, nullptr, &scalar));
  if (scalar)
    put_element(stdout, scalar, 0);
  else if (isnan(value))
    fputs(settings.json ? "null" : "none", stdout);
  else
    printf(is_float(dtype) ? "%.17Lg" : "%.0Lf", exact);
  weir_tensor_release(scalar);
}

static void put_figures(const survey *seen) {
  const weir_summary *summary = &seen->summary;
  const struct {
    const char *label, *key;
    long double value;
    weir_dtype dtype;
  } figures[] = {
      {"minimum ", "minimum", seen->minimum, seen->dtype},
      {", maximum ", "maximum", seen->maximum, seen->dtype},
      {", mean ", "mean", summary->mean,
       is_float(seen->dtype) && !settings.json ? seen->dtype : WEIR_FLOAT64},
      {"\nNaN ", "nans", (double)summary->nans, WEIR_INT64},
      {", -Inf ", "negative_infinities", (double)summary->negative_infinities, WEIR_INT64},
      {", +Inf ", "positive_infinities", (double)summary->positive_infinities, WEIR_INT64},
      {", zero ", "zeros", (double)summary->zeros, WEIR_INT64},
  };
  for (size_t i = 0; i < sizeof figures / sizeof *figures; i++) {
    printf(settings.json ? ", \"%s\": " : "%s", settings.json ? figures[i].key : figures[i].label);
    put_number(figures[i].value, figures[i].dtype);
  }
}

static void put_histogram(const survey *seen) {
  const double size = fmax(fabs(seen->summary.minimum), fabs(seen->summary.maximum));
  /* Enough to tell one edge from the next. */
  const int digits =
      is_float(seen->dtype) ? (int)fmin(3 + log10(size / (double)seen->width), 17) : 20;
  char edges[MOST_BINS + 1][32];
  int64_t most = 1;
  int width = 0;
  for (int bin = 0; bin <= seen->bin_count; bin++) {
    const bool is_noise = fabsl(edge_of(seen, bin)) < seen->width * 1e-9 && is_float(seen->dtype);
    const int length =
        snprintf(edges[bin], sizeof *edges, "%.*Lg", digits, is_noise ? 0 : edge_of(seen, bin));
    if (length > width) width = length;
    if (bin < seen->bin_count && seen->counts[bin] > most) most = seen->counts[bin];
  }
  const int count_width = snprintf(nullptr, 0, "%" PRId64, most);
  for (int bin = 0; bin < seen->bin_count; bin++) {
    const bool closed = is_float(seen->dtype) && bin == seen->bin_count - 1;
    printf("[%*s, %*s%c  %*" PRId64 "%s", width, edges[bin], width, edges[bin + 1],
           closed ? ']' : ')', count_width, seen->counts[bin], seen->counts[bin] ? " " : "");
    for (int64_t i = 0; i * most < seen->counts[bin] * LONGEST_BAR; i++) putchar('#');
    putchar('\n');
  }
}

weir_status inspect_summary(const weir_tensor *tensor) {
  survey seen;
  if (weir_tensor_dtype(tensor) >= WEIR_STRING) return WEIR_OK;
  WEIR_TRY(take_survey(tensor, &seen));
  put_figures(&seen);
  putchar('\n');
  if (seen.bin_count > 1) put_histogram(&seen);
  return WEIR_OK;
}

static void put_json_survey(const survey *seen) {
  put_figures(seen);
  fputs(", \"histogram\": {\"edges\": [", stdout);
  for (int bin = 0; seen->bin_count && bin <= seen->bin_count; bin++) {
    if (bin) fputs(", ", stdout);
    put_number(edge_of(seen, bin), is_float(seen->dtype) ? WEIR_FLOAT64 : WEIR_INT64);
  }
  fputs("], \"counts\": [", stdout);
  for (int bin = 0; bin < seen->bin_count; bin++)
    printf("%s%" PRId64, bin ? ", " : "", seen->counts[bin]);
  fputs("]}", stdout);
}

void inspect_open_json(const weir_tensor *tensor) {
  const weir_shape *shape = weir_tensor_shape(tensor);
  printf("{\"dtype\": \"%s\", \"shape\": [", weir_dtype_name(weir_tensor_dtype(tensor)));
  for (int i = 0; i < shape->rank; i++) printf("%s%" PRId64, i ? ", " : "", shape->dims[i]);
  putchar(']');
}

static weir_status put_json_summary(const weir_tensor *tensor, bool with_values) {
  const weir_dtype dtype = weir_tensor_dtype(tensor);
  survey seen;
  if (dtype < WEIR_STRING) WEIR_TRY(take_survey(tensor, &seen));
  inspect_open_json(tensor);
  if (dtype < WEIR_STRING) put_json_survey(&seen);
  if (with_values) {
    fputs(", \"values\": ", stdout);
    weir_tensor_format(tensor, WEIR_STYLE_PLAIN, stdout);
  }
  puts("}");
  return WEIR_OK;
}

/* ---- Finding ---- */

static void put_matches(const weir_tensor *tensor, const int64_t *coordinates, int64_t count) {
  const weir_shape *shape = weir_tensor_shape(tensor);
  printf("%" PRId64 " of %" PRId64 " match%s\n", count, weir_tensor_count(tensor),
         count == 1 ? "es" : "");
  for (int64_t i = 0; i < count && i < MOST_MATCHES; i++) {
    int64_t element = 0;
    for (int axis = 0; axis < shape->rank; axis++)
      element = element * shape->dims[axis] + *coordinates++;
    put_position(stdout, tensor, element);
    fputs(" = ", stdout);
    put_element(stdout, tensor, element);
    putchar('\n');
  }
  if (count > MOST_MATCHES)
    printf("and %" PRId64 " more; weir inspect --json lists them all\n", count - MOST_MATCHES);
}

weir_status inspect_matches(const weir_tensor *tensor, weir_checker checker) {
  weir_tensor *coordinates;
  WEIR_TRY(weir_tensor_find(tensor, checker, &coordinates));
  const int64_t count = weir_tensor_shape(coordinates)->dims[0];
  if (settings.json) {
    printf("{\"count\": %" PRId64 ", \"coordinates\": ", count);
    weir_tensor_format(coordinates, WEIR_STYLE_PLAIN, stdout);
    puts("}");
  } else {
    put_matches(tensor, weir_tensor_data(coordinates), count);
  }
  weir_tensor_release(coordinates);
  return WEIR_OK;
}

/* ---- The verb ---- */

static const char *position_given;
static weir_checker wanted; /* 0 without --find. */

static weir_status parse_checker(const char *name) { return weir_checker_parse(name, &wanted); }

static weir_status show(const char *path, weir_tensor *part) {
  if (wanted) return inspect_matches(part, wanted);
  if (settings.json) return put_json_summary(part, position_given);
  put_text(stdout, path);
  if (position_given) fputs(" at ", stdout);
  put_result(stdout, position_given ? position_given : "", &(weir_token){part, WEIR_LIVE});
  return weir_tensor_shape(part)->rank ? inspect_summary(part) : WEIR_OK;
}

static int inspect(char **arguments) {
  weir_tensor *whole, *part = nullptr;
  weir_status status = weir_tensor_map_npy(arguments[0], &whole);
  if (!status) status = weir_status_prefix(inspect_part(whole, position_given, &part), "--at: ");
  if (!status && weir_tensor_provenance(whole)->widened_from)
    fprintf(stderr, "weir: the file holds %s, which weir lacks, so it is read as %s\n",
            weir_tensor_provenance(whole)->widened_from, weir_dtype_name(weir_tensor_dtype(whole)));
  if (!status) status = show(arguments[0], part);
  weir_tensor_release(part);
  weir_tensor_release(whole);
  return report(status, EXIT_USAGE);
}

VERB(inspect, .arguments = "FILE.npy", .summary = "Look into a saved tensor",
     .details =
         "Shows the values, shortened when many, then a summary and a histogram. The "
         "minimum, maximum, mean and histogram are of the finite elements.\n\n"
         "The checkers are negative, positive, zero, nan, inf, positive-inf, negative-inf, "
         "finite, normal (the same as finite) and abnormal (NaN or infinite).",
     .takes = TAKES_JSON | TAKES_MEMORY, .main = inspect,
     .options = OPTIONS({"at", "POSITION",
                         "Look only at the part at these leading coordinates, such as 1,2",
                         .text = &position_given},
                        {"find", "CHECKER", "List the coordinates of the elements that match",
                         .parse = parse_checker}))
