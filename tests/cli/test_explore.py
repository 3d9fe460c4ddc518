from support import ROOT, WeirTest, counting_loop, node

MERGE_RACE = (node("a", "Neg", 1), node("b", "Abs", 2), node("m", "Merge", "a", "b"))


class Explore(WeirTest):
    def test_a_race_gives_each_outcome_with_a_token_that_replays(self):
        graph = self.graph(*MERGE_RACE, fetch=["m"])
        found = self.weir_json("explore", graph, status=1)
        self.assertTrue(found["complete"])
        self.assertCountEqual([o["outputs"]["m"]["values"] for o in found["outcomes"]], [[-1], [2]])
        self.assertEqual(found["outcomes"][1]["order"], ["b", "m", "a"])
        for outcome in found["outcomes"]:
            again = self.weir_json("run", graph, "--replay", outcome["replay"])
            self.assertEqual(again["outputs"], outcome["outputs"])
        self.assertIn("'m' takes 'b' before 'a' has come",
                      self.weir("explore", graph, status=1).stdout)

    def test_a_race_that_cannot_change_the_answer_is_one_outcome(self):
        graph = self.graph(*MERGE_RACE, node("zero", "Less", "m", 5), fetch=["zero"])
        self.assertEqual(len(self.weir_json("explore", graph)["outcomes"]), 1)

    def test_each_of_two_independent_failures_can_come_first(self):
        graph = self.graph(node("a", "Assert", False, 1), node("b", "Assert", False, 2))
        found = self.weir_json("explore", graph, status=1)
        self.assertEqual([o["error"]["node"] for o in found["outcomes"]], ["a", "b"])
        again = self.weir_json("run", graph, "--replay", found["outcomes"][1]["replay"], status=1)
        self.assertEqual(again["error"]["node"], "b")

    def test_a_search_that_is_cut_short_says_so(self):
        found = self.weir_json("explore", self.graph(*MERGE_RACE, fetch=["m"]), "--budget", 1)
        self.assertEqual((found["complete"], found["schedules"]), (False, 1))
        endless = self.graph(*counting_loop(10**15))
        said = self.weir("explore", endless, "--timeout", 0.05, status=1).stdout
        self.assertIn("Incomplete, so there may be others", said)
        self.assertRegex(said, r"frame 'loop', iteration \d+\); that run's replay token is")

    def test_a_token_for_other_fetches_is_refused(self):
        graph = self.graph(*MERGE_RACE, fetch=["m"])
        token = self.weir_json("explore", graph, status=1)["outcomes"][1]["replay"]
        said = self.weir("run", graph, "--fetch", "a", "--replay", token, status=1).stderr
        self.assertIn("does not fit", said)
        self.assertIn("not a replay token",
                      self.weir("run", graph, "--replay", "zz", status=2).stderr)

    def test_a_missing_feed_is_one_error_and_no_race(self):
        graph = self.graph(node("a", "Placeholder"), node("b", "Placeholder"))
        self.assertEqual(self.weir_json("explore", graph, status=1)["error"]["node"], "a")

    def test_a_race_in_a_loop_names_its_iterations(self):
        said = self.weir("explore", ROOT / "examples/edge-cases/iterations_overlap.json", status=1)
        self.assertRegex(said.stdout, r"iteration 2\) runs before .* iteration 1\)")
