/* story.c: an event as one sentence. It says only what the event holds. */
#include "narrate.h"

enum { MOST_LISTED = 4 }; /* Of a node's inputs or outputs, in one sentence. */

static void say_values(const voice *told, const weir_token *tokens, int count) {
  for (int i = 0; i < count && i < MOST_LISTED; i++) say(told, i ? ", $V" : "$V", &tokens[i]);
  if (count > MOST_LISTED) say(told, " and $n more", (int64_t)count - MOST_LISTED);
}

/* The first of the tokens from `from` on that is in this state, or `count`. */
static int find_state(const weir_token *tokens, int from, int count, weir_state state) {
  while (from < count && tokens[from].state != state) from++;
  return from;
}

static void say_dead(const voice *told) {
  const weir_event *event = told->event;
  const weir_node *node = event->node;
  if (node->op->role == WEIR_ROLE_MERGE) {
    say(told, "is dead, because every input that could bring it a value is dead.");
    return;
  }
  const int cause =
      find_state(event->inputs, 0, node->input_count + node->control_count, WEIR_DEAD);
  say(told, "is dead, because its $tinput $i is dead", cause < node->input_count ? "" : "control ",
      cause);
  switch (node->op->role) {
    case WEIR_ROLE_NEXT_ITERATION:
      say(told, ", so it sends nothing to iteration $n.", event->iteration->index + 1);
      break;
    case WEIR_ROLE_EXIT: say(told, "; an Exit holds that back until its loop is over."); break;
    case WEIR_ROLE_ENTER:
      say(told, "; it enters frame '$t' all the same.", frame_entered(node));
      break;
    case WEIR_ROLE_SWITCH: say(told, ", so all its outputs are dead."); break;
    case WEIR_ROLE_COMPUTE: say(told, ", so its $t never runs.", node->op->name); break;
    default: say(told, ".");
  }
}

static void say_switch(const voice *told) {
  const weir_event *event = told->event;
  const int chosen = find_state(event->outputs, 0, event->node->output_count, WEIR_LIVE);
  const char *side = switch_side(event->node, chosen);
  if (side)
    say(told, "sends $V to its $t output and dead to the other", event->inputs, side);
  else
    say(told, "sends $V to output $n and dead to the rest", event->inputs, (int64_t)chosen);
  if (event->node->inputs[1].output == WEIR_IMMEDIATE)
    say(told, ", because its predicate is $V.", &event->inputs[1]);
  else
    say(told, ", because $i is $V.", 1, &event->inputs[1]);
}

static void say_merge(const voice *told) {
  const weir_token *inputs = told->event->inputs;
  const int count = told->event->node->input_count, won = find_state(inputs, 0, count, WEIR_LIVE);
  const int rival = find_state(inputs, won + 1, count, WEIR_LIVE);
  say(told, "takes $V from $i", &inputs[won], won);
  if (rival < count)
    say(told, ": $i is live too, but the lower index wins.", rival);
  else if (find_state(inputs, 0, count, WEIR_ABSENT) < count)
    say(told, ", because a Merge needs just one live input.");
  else
    say(told, ", its only live input.");
}

static void say_computed(const voice *told) {
  const weir_node *node = told->event->node;
  say(told, "runs $t(", node->op->name);
  say_values(told, told->event->inputs, node->input_count);
  say(told, node->output_count ? ") = " : ")");
  say_values(told, told->event->outputs, node->output_count);
  say(told, node->input_count + node->control_count ? ", because all its inputs are live."
                                                    : ", because it has nothing to wait for.");
}

static void say_fired(const voice *told) {
  const weir_event *event = told->event;
  const weir_node *node = event->node;
  switch (node->op->role) {
    case WEIR_ROLE_SWITCH: say_switch(told); break;
    case WEIR_ROLE_MERGE: say_merge(told); break;
    case WEIR_ROLE_CONST:
      say(told, "gives its constant $V, because $t.", event->outputs,
          node->control_count ? "its control inputs are live" : "it has nothing to wait for");
      break;
    case WEIR_ROLE_TRIGGER:
      say(told, "fires, because a ControlTrigger waits for its inputs but ignores their death.");
      break;
    case WEIR_ROLE_ENTER:
      say(told, "carries $V into frame '$t', for $t.", event->outputs, frame_entered(node),
          weir_node_attr(node, "is_constant")->flag ? "every iteration" : "iteration 0 only");
      break;
    case WEIR_ROLE_EXIT:
      say(told, "carries $V out of frame '$t', because $i is live.", event->outputs,
          event->iteration->frame, 0);
      break;
    case WEIR_ROLE_NEXT_ITERATION:
      say(told, "carries $V on to iteration $n, because $i is live.", event->outputs,
          event->iteration->index + 1, 0);
      break;
    case WEIR_ROLE_FORWARD:
      say(told, node->output_count ? "passes on " : "fires");
      say_values(told, event->outputs, node->output_count);
      say(told, ", because none of its inputs is dead.");
      break;
    default: say_computed(told);
  }
}

static void say_stalled(const voice *told) {
  const weir_node *node = told->event->node;
  int awaited = 0;
  while (told->event->inputs[awaited].state != WEIR_ABSENT ||
         node->inputs[awaited].output == WEIR_IMMEDIATE)
    awaited++;
  say(told, "stalls, neither live nor dead, because $i never came", awaited);
  say(told, told->event->iteration->parent ? " in iteration $n." : ".",
      told->event->iteration->index);
}

void put_story(FILE *stream, const weir_event *event, char quote) {
  const voice told = {stream, quote, .event = event};
  say(&told, "$N ", event->node);
  switch (event->kind) {
    case WEIR_EVENT_DEAD: say_dead(&told); break;
    case WEIR_EVENT_FAILED:
      say(&told, "fails, which ends the run: $t", event->error->message);
      break;
    case WEIR_EVENT_STALLED: say_stalled(&told); break;
    default: say_fired(&told);
  }
}
