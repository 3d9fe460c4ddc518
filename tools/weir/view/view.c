/* view.c: `weir view`: a page that plays a graph's runs, or a folder of linked pages. */
#include "view.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { USUAL_SHUFFLES = 3, MOST_STEPS_SHUFFLED = 200 };

static int64_t most_steps = 20000, shuffles = -1;

/* A graph and its cases. */
typedef struct {
  struct job job;
  weir_cases *cases;
  char *file;          /* The name of its page. */
  weir_status outcome; /* Of the run that the command line asked for. */
} lesson;

typedef struct {
  lesson *lessons;
  int count;
} course;

static weir_status open_lesson(lesson *one, const char *path) {
  const char *name = basename(path), *extension = strrchr(name, '.');
  const int length = extension ? (int)(extension - name) : (int)strlen(name);
  if (asprintf(&one->file, "%.*s.html", length, name) < 0) {
    one->file = nullptr;
    return out_of_memory();
  }
  struct stat file;
  const mode_t kind = strcmp(path, "-") != 0 && !stat(path, &file) ? file.st_mode : 0;
  if (S_ISDIR(kind))
    return weir_fail(WEIR_INVALID_ARGUMENT,
                     "'%s' is a folder; to make a course of its graphs, name them: %s%s*.json",
                     path, path, *name ? "/" : "");
  /* A pipe can be read only once, so it gives its graph and no cases. */
  if (S_ISREG(kind)) WEIR_TRY(weir_cases_load(path, &one->cases));
  if (!one->cases || !one->cases->graph)
    return job_open(&one->job,
                    one->cases && one->cases->load_error ? one->cases->graph_path : path);
  WEIR_TRY(protect_input(path));
  weir_graph *graph = one->cases->graph;
  one->cases->graph = nullptr;
  return job_adopt(&one->job, one->cases->graph_path, graph);
}

/* ---- The runs ---- */

/* Runs that share their variables. */
typedef struct {
  const char *name, *doc;
  const weir_case_step *steps;
  int step_count;
} scene;

static weir_status put_run(recorder *notes, drawing *picture, struct job *job,
                           const weir_request *asked, weir_status *outcome) {
  const weir_request narrowing = {.fetch_count = job->given->fetch_count,
                                  .fetches = job->given->fetches};
  weir_request *request;
  WEIR_TRY(weir_request_overlay(job->graph, asked, &narrowing, &request));
  weir_status status = job_prepare(job, request);
  if (status && status->code != WEIR_RESOURCE_EXHAUSTED) {
    weir_status_free(status); /* The run fails in the same way, on the page. */
    status = WEIR_OK;
  }
  drawing_show_plan(picture, job);
  if (!status) status = check_size(picture);
  if (!status) status = record_run(notes, job, request, outcome);
  weir_request_destroy(request);
  return status;
}

/* Writes an Order, as tools/viewer/story.js has it. `outcome` may be nullptr. */
static weir_status put_order(recorder *notes, drawing *picture, struct job *job, scene played,
                             weir_status *outcome) {
  fputc('[', notes->stream);
  for (int i = 0; i < played.step_count; i++) {
    weir_status ended = WEIR_OK;
    fputs(i ? ",{" : "{", notes->stream);
    weir_status status = put_run(notes, picture, job, played.steps[i].request, &ended);
    fputc('}', notes->stream);
    if (outcome)
      *outcome = ended;
    else
      weir_status_free(ended);
    WEIR_TRY(status);
  }
  fputc(']', notes->stream);
  return WEIR_OK;
}

/* An option such as --replay is about one run, and would fit neither the cases nor other orders. */
static bool is_steered(const struct job *job) {
  for (int i = 0; i < job->watcher_count; i++)
    if (job->watchers[i].choose) return true;
  return false;
}

/* `steps` are those of the usual order. */
static int64_t count_shuffles(const struct job *job, int64_t steps) {
  if (is_steered(job)) return 0;
  if (shuffles >= 0) return shuffles;
  return steps > 1 && steps <= MOST_STEPS_SHUFFLED ? USUAL_SHUFFLES : 0;
}

static weir_status put_scene(recorder *notes, drawing *picture, struct job *job, scene played,
                             weir_status *outcome) {
  fputc('{', notes->stream);
  put_member(notes->stream, "name", played.name);
  put_member(notes->stream, "doc", played.doc);
  fputs("\"orders\":[", notes->stream);
  for (int64_t order = 0, last = 0; order <= last; order++) {
    job_reset(job);
    job->options.schedule = order ? WEIR_SCHEDULE_RANDOM : settings.session.schedule;
    job->options.seed = settings.session.seed + order;
    if (order) fputc(',', notes->stream);
    WEIR_TRY(put_order(notes, picture, job, played, order ? nullptr : outcome));
    if (!order) last = count_shuffles(job, notes->steps);
  }
  fputs("]}", notes->stream);
  return WEIR_OK;
}

static bool can_be_played(const weir_case *one) {
  for (int i = 0; i < one->step_count; i++)
    if (one->steps[i].refusal) return false;
  if (one->fault) {
    fputs("weir: leaving out the case '", stderr);
    put_text(stderr, one->name);
    fputs("': ", stderr);
    put_error(stderr, one->fault);
  }
  return !one->fault;
}

/* The fed values that a case leaves alone are the file's own tensors, in the file's order. */
static bool keeps_feed(const weir_case *one, const weir_request *file) {
  if (!one->step_count || one->steps->refusal) return false;
  const weir_request *request = one->steps->request;
  int kept = 0;
  for (int i = 0; i < request->feed_count && kept < file->feed_count; i++)
    kept += request->feeds[i] == file->feeds[kept] &&
            !strcmp(request->feed_names[i], file->feed_names[kept]);
  return kept == file->feed_count;
}

static weir_status put_scenes(recorder *notes, drawing *picture, lesson *one) {
  struct job *job = &one->job;
  const int count = one->cases && !is_steered(job) ? one->cases->count : 0;
  const scene own = {"as given", nullptr, &(weir_case_step){job->standard}, 1};
  bool is_covered = false;
  for (int i = 0; i < count; i++)
    is_covered |= keeps_feed(&one->cases->items[i], weir_graph_request(job->graph));
  const bool is_asked_for = settings.feeds.count || !count;
  int written = is_asked_for || (!is_covered && job->standard->feed_count);
  if (written)
    WEIR_TRY(put_scene(notes, picture, job, own, is_asked_for ? &one->outcome : nullptr));
  for (int i = 0; i < count; i++) {
    const weir_case *item = &one->cases->items[i];
    if (!can_be_played(item)) continue;
    if (written++) fputs(",\n", notes->stream);
    const scene played = {item->name, item->doc, item->steps, item->step_count};
    WEIR_TRY(put_scene(notes, picture, job, played, nullptr));
  }
  return written ? WEIR_OK : put_scene(notes, picture, job, own, &one->outcome);
}

static weir_status put_lesson(FILE *stream, lesson *one) {
  drawing picture;
  recorder notes = {};
  weir_status status = drawing_open(&picture, one->job.graph);
  if (!status) status = recorder_open(&notes, &picture, most_steps, stream);
  if (!status) {
    if (!settings.fetches.count && all_can_be_drawn(&picture)) drawing_show_all(&picture);
    one->job.mute = true;
    job_watch(&one->job, (watcher){.observe = recorder_observe, .context = &notes});
    fputs(",\"scenes\":[", stream);
    status = put_scenes(&notes, &picture, one);
    fputs("],\n", stream);
  }
  if (!status) status = put_graph(&notes);
  recorder_close(&notes);
  drawing_close(&picture);
  return status;
}

/* ---- The pages ---- */

/* JSON has '<' only in strings, where an escape keeps it from ending the page's script. */
static ssize_t write_data(void *page, const char *bytes, size_t size) {
  for (size_t i = 0; i < size; i++)
    if (bytes[i] == '<')
      fputs_unlocked("\\u003c", page);
    else
      fputc_unlocked(bytes[i], page);
  return (ssize_t)size;
}

/* `place` is which lesson, or NO_PLACE for the contents. */
static weir_status put_data(FILE *stream, const course *all, int place) {
  fputs("{\"course\":[", stream);
  for (int i = 0; i < all->count; i++) {
    fputs(i ? ",{" : "{", stream);
    put_member(stream, "doc", weir_graph_doc(all->lessons[i].job.graph));
    fputs("\"file\":", stream);
    put_json_string(stream, all->lessons[i].file);
    fputc('}', stream);
  }
  fprintf(stream, "],\"place\":%d", place);
  if (place != NO_PLACE) WEIR_TRY(put_lesson(stream, &all->lessons[place]));
  fputc('}', stream);
  return WEIR_OK;
}

static weir_status write_page(const char *path, const course *all, int place) {
  output_file page;
  WEIR_TRY(output_open(&page, path));
  FILE *data = fopencookie(page.stream, "w", (cookie_io_functions_t){.write = write_data});
  if (!data) return output_close(&page, out_of_memory());
  put_page_start(page.stream);
  weir_status status = put_data(data, all, place);
  fclose(data);
  put_page_end(page.stream);
  return output_close(&page, status);
}

static const char contents_file[] = "index.html";

static weir_status write_course(const char *folder, const course *all) {
  for (int i = 0; i < all->count; i++)
    for (int other = NO_PLACE; other < i; other++)
      if (!strcmp(all->lessons[i].file, other < 0 ? contents_file : all->lessons[other].file))
        return weir_fail(WEIR_INVALID_ARGUMENT, "two pages would be called '%s'; rename '%s'",
                         all->lessons[i].file, all->lessons[i].job.path);
  WEIR_TRY(make_folder(folder));
  for (int i = all->count - 1; i >= NO_PLACE; i--) {
    char *path;
    if (asprintf(&path, "%s/%s", folder, i < 0 ? contents_file : all->lessons[i].file) < 0)
      return out_of_memory();
    weir_status status = write_page(path, all, i);
    status = weir_status_prefix(status, "%s: ", path);
    free(path);
    WEIR_TRY(status);
  }
  return WEIR_OK;
}

static weir_status write_pages(course *all, char **paths) {
  const bool has_path = settings.output && strcmp(settings.output, "-") != 0;
  if (all->count > 1 && !has_path)
    return weir_fail(WEIR_INVALID_ARGUMENT, "several graphs need a folder; add -o DIR");
  if (all->count > 1 && !fnmatch("*.htm?(l)", settings.output, FNM_EXTMATCH | FNM_CASEFOLD))
    return weir_fail(WEIR_INVALID_ARGUMENT,
                     "several graphs make a folder of pages, but '%s' names one page; use -o DIR",
                     settings.output);
  if (!settings.output && isatty(STDOUT_FILENO))
    return weir_fail(WEIR_INVALID_ARGUMENT, "a page is for a browser; add -o PAGE.html");
  for (int i = 0; i < all->count; i++) WEIR_TRY(open_lesson(&all->lessons[i], paths[i]));
  return all->count > 1 ? write_course(settings.output, all) : write_page(settings.output, all, 0);
}

static int view(char **arguments) {
  course all = {};
  do all.count++;
  while (arguments[all.count]);
  if (!(all.lessons = calloc(all.count, sizeof *all.lessons)))
    return report(out_of_memory(), EXIT_FAILED);
  weir_status status = write_pages(&all, arguments);
  const int exit_status = status && !interrupted && !output_was_lost ? EXIT_USAGE : EXIT_FAILED;
  for (lesson *one = all.lessons; one < all.lessons + all.count; one++) {
    weir_status outcome = weir_status_suffix(one->outcome, " (the page shows that run)");
    status = job_close(&one->job, weir_status_first(status, outcome));
    weir_cases_destroy(one->cases);
    free(one->file);
  }
  free(all.lessons);
  return report(status, exit_status);
}

VERB(
    view, .arguments = "GRAPH...", .summary = "Make a web page that plays a run, step by step",
    .details =
        "The page is one file that works offline. It offers the file's feed and cases; --feed adds "
        "a run of your own, and --fetch narrows every run, and the picture, to what that needs. "
        "Graphviz must be installed.\n\n"
        "With several graphs, -o names a folder, which gets linked pages and an index.html.",
    .takes = TAKES_RUN | TAKES_OUTPUT, .main = view,
    .options = OPTIONS({"steps", "N",
                        "Keep the first and last steps of a run, N in all "
                        "(default: 20000)",
                        .integer = &most_steps, .minimum = 2, .maximum = 1000000},
                       {"shuffles", "N",
                        "Also offer each run in N random orders (default: 3 if it is short)",
                        .integer = &shuffles, .maximum = 20}))
