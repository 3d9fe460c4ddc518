#include "runtime/replay.h"

#include <stdlib.h>
#include <string.h>

enum { FINGERPRINT_DIGITS = 4, MOVE_TEXT_SIZE = 24 };

unsigned weir_fingerprint(unsigned so_far, const weir_node *node) {
  for (const char *letter = node->name; *letter; letter++)
    so_far = (so_far * 257 + (unsigned char)*letter) % 65521;
  return (so_far * 257 + node->input_count % 256) % 65521;
}

static bool is_same(weir_move a, weir_move b) {
  return a.choice == b.choice && a.sets_aside == b.sets_aside;
}

weir_status weir_replay_write(weir_arena *arena, unsigned fingerprint, const weir_move *moves,
                              int count, const char **out_token) {
  while (count && is_same(moves[count - 1], (weir_move){})) count--;
  int stretches = 0;
  for (int i = 0; i < count; i++) stretches += !i || !is_same(moves[i], moves[i - 1]);
  char *text;
  WEIR_TRY(weir_allocate(stretches + 1, MOVE_TEXT_SIZE, &text));
  char *end = text + sprintf(text, "%04x", fingerprint);
  for (int i = 0, next = 0; i < count; i = next) {
    while (next < count && is_same(moves[next], moves[i])) next++;
    end += sprintf(end, ".%d%s", moves[i].choice, moves[i].sets_aside ? "s" : "");
    if (next - i > 1) end += sprintf(end, "x%d", next - i);
  }
  weir_status status = weir_arena_copy(arena, text, end - text, out_token);
  weir_free(text);
  return status;
}

weir_status weir_replay_mismatch() {
  return WEIR_INVALID(
      "the replay token does not fit this run: give the graph, feeds and fetches "
      "that were explored");
}

/* Reads a count of up to nine digits, or returns -1. */
static long read_count(const char **text) {
  const size_t digits = strspn(*text, "0123456789");
  const long count = digits && digits < 10 ? strtol(*text, nullptr, 10) : -1;
  *text += digits;
  return count;
}

static bool skip(const char **text, char letter) { return **text == letter && ++*text; }

static bool read_move(weir_replay *replay) {
  if (!skip(&replay->rest, '.')) return false;
  replay->move.choice = (int)read_count(&replay->rest);
  replay->move.sets_aside = skip(&replay->rest, 's');
  replay->repeats = skip(&replay->rest, 'x') ? read_count(&replay->rest) : 1;
  return replay->move.choice >= 0 && replay->repeats > 0;
}

weir_status weir_replay_check(const char *token) {
  bool whole = strspn(token, "0123456789abcdef") == FINGERPRINT_DIGITS;
  for (weir_replay trial = {token + (whole ? FINGERPRINT_DIGITS : 0)}; whole && *trial.rest;)
    whole = read_move(&trial);
  return whole ? WEIR_OK : WEIR_INVALID("'%.60s' is not a replay token; explore gives them", token);
}

weir_status weir_replay_begin(weir_replay *replay, const char *token, unsigned fingerprint) {
  WEIR_TRY(weir_replay_check(token));
  *replay = (weir_replay){token + FINGERPRINT_DIGITS};
  return strtoul(token, nullptr, 16) == fingerprint ? WEIR_OK : weir_replay_mismatch();
}

weir_status weir_replay_next(weir_replay *replay, int ready_count, weir_move *move) {
  *move = (weir_move){};
  if (!replay->repeats && !read_move(replay)) return WEIR_OK;
  replay->repeats--;
  *move = replay->move;
  return move->choice < ready_count ? WEIR_OK : weir_replay_mismatch();
}
