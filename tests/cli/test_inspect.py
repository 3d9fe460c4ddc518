"""weir inspect, against NumPy."""

import numpy as np
from support import WeirTest

VALUES = [[1, np.nan, -2], [np.inf, 0, -np.inf]]
CHECKERS = {
    "negative": lambda x: x < 0, "positive": lambda x: x > 0, "zero": lambda x: x == 0,
    "nan": np.isnan, "inf": np.isinf, "positive-inf": np.isposinf, "negative-inf": np.isneginf,
    "finite": np.isfinite, "normal": np.isfinite, "abnormal": lambda x: ~np.isfinite(x),
}


class Inspect(WeirTest):
    def save(self, values, dtype=None):
        np.save(self.folder / "t.npy", np.asanyarray(values, dtype))
        return "t.npy"

    def test_each_checker_finds_what_numpy_does(self):
        for array in (np.float16(VALUES), np.float32(VALUES), np.asfortranarray(VALUES),
                      np.int8([[[-1, 0], [2, 0]]]), np.float32(np.nan), np.zeros((0, 2))):
            for name, checker in CHECKERS.items():
                wanted = np.argwhere(checker(array)).tolist()
                self.assertEqual(self.weir_json("inspect", self.save(array), "--find", name),
                                 {"count": len(wanted), "coordinates": wanted}, (name, array))

    def test_the_summary_is_of_the_finite_elements(self):
        found = self.weir_json("inspect", self.save(VALUES, "float32"))
        self.assertAlmostEqual(found.pop("mean"), -1 / 3)
        self.assertEqual(sum(found.pop("histogram")["counts"]), 3)
        self.assertEqual(found, {
            "dtype": "float32", "shape": [2, 3], "minimum": -2, "maximum": 1, "nans": 1,
            "negative_infinities": 1, "positive_infinities": 1, "zeros": 1})

    def test_the_histogram_is_numpys(self):
        array = np.random.default_rng(1).normal(size=5000)
        found = self.weir_json("inspect", self.save(array))["histogram"]
        counts, edges = np.histogram(array)
        self.assertEqual(found["counts"], counts.tolist())
        np.testing.assert_allclose(found["edges"], edges, atol=1e-12)

    def test_extreme_ranges_have_a_histogram(self):
        for array in (np.array([-1.7e308, 0, 1.7e308]), np.array([0, 5e-324]), np.ones(3),
                      np.int64([-2**63, 2**63 - 1]), np.int64([2**62, 2**62 + 1]),
                      np.array([True, False, True]), np.array([1, 1 + 2**-52])):
            counts = self.weir_json("inspect", self.save(array))["histogram"]["counts"]
            self.assertEqual(sum(counts), array.size, array)
            self.assertNotIn("nan", self.weir("inspect", "t.npy").stdout)

    def test_edges_rise_and_hold_what_is_counted(self):
        for values in ([2**53 + 1, 2**63 - 1, 2**63 - 2], [-2**63, 2**63 - 1], [1, 1 + 2**-51]):
            found = self.weir_json("inspect", self.save(values))
            self.assertEqual((found["minimum"], found["maximum"]), (min(values), max(values)))
            edges = found["histogram"]["edges"]
            self.assertEqual(edges, sorted(set(edges)))
            edges[-1] += isinstance(values[1], float)  # The last bin of floats is closed.
            self.assertEqual(found["histogram"]["counts"], [
                sum(low <= x < high for x in values) for low, high in zip(edges, edges[1:])])

    def test_a_type_that_is_widened_is_named(self):
        self.assertIn("holds uint16", self.weir("inspect", self.save([1], "uint16")).stderr)
        self.assertEqual(self.weir("inspect", self.save([1], "uint8")).stderr, "")

    def test_integers_have_whole_bins(self):
        self.assertEqual(self.weir("inspect", self.save([0, 0, 2, 0], "int32")).stdout,
                         "t.npy: int32[4] = [0 0 2 0]\n"
                         "minimum 0, maximum 2, mean 0.5\n"
                         "NaN 0, -Inf 0, +Inf 0, zero 3\n"
                         f"[0, 1)  3 {'#' * 40}\n[1, 2)  0\n[2, 3)  1 {'#' * 14}\n")

    def test_without_a_finite_element_there_is_no_minimum(self):
        for array in ([np.nan], []):
            self.assertIsNone(self.weir_json("inspect", self.save(array))["minimum"])
            self.assertIn("minimum none", self.weir("inspect", "t.npy").stdout)

    def test_at_takes_a_part(self):
        self.save(VALUES, "float32")
        for position in ("0,2", "[0, 2]", "(-2, -1)", "0 2"):
            self.assertEqual(self.weir_json("inspect", "t.npy", "--at", position)["values"], -2)
        self.assertEqual(self.weir_json("inspect", "t.npy", "--at", "1", "--find", "inf"),
                         {"count": 2, "coordinates": [[0], [2]]})

    def test_people_see_the_first_matches(self):
        lines = self.weir("inspect", self.save(np.zeros((5, 5))), "--find", "zero").stdout
        self.assertRegex(lines, r"^25 of 25 match\n\[0, 0\] = 0\n(.*\n){19}and 5 more")

    def test_strings_are_shown_but_not_searched(self):
        self.assertIn("hello", self.weir("inspect", self.save([b"hello"])).stdout)
        self.assertIn("string", self.weir("inspect", "t.npy", "--find", "nan", status=2).stderr)

    def test_mistakes_are_named(self):
        self.save(VALUES)
        for arguments, cause in (
                (("t.npy", "--at", "2"), "index 2 is outside dimension 0"),
                (("t.npy", "--at", "0,0,0"), "at most 2 coordinates"),
                (("t.npy", "--at", "1.5"), "whole numbers"),
                (("t.npy", "--at", "0,,1"), "whole numbers"),
                (("t.npy", "--find", "nans"), "did you mean 'nan'"),
                (("absent.npy",), "absent.npy")):
            self.assertIn(cause, self.weir("inspect", *arguments, status=2).stderr)
